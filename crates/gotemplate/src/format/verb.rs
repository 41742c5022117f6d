//! One value under one verb, with its flags.

use bstr::ByteSlice;

use super::number;
use super::quote::{fits_in_backquotes, is_printable, quote_with};
use crate::structure::{Struct, Text};
use crate::value::{IntType, Value};
use crate::{Result, Walk, functions};

#[derive(Clone, Copy)]
pub(super) struct Spec {
    pub verb: char,
    /// `%#v`
    pub go_syntax: bool,
    /// `%+v`
    pub field_names: bool,
    pub sharp: bool,
    pub zero: bool,
    pub plus: bool,
    pub left: bool,
    pub space: bool,
    pub width: usize,
    pub precision: Option<usize>,
}

impl Default for Spec {
    fn default() -> Self {
        Self {
            verb: 'v',
            go_syntax: false,
            field_names: false,
            sharp: false,
            zero: false,
            plus: false,
            left: false,
            space: false,
            width: 0,
            precision: None,
        }
    }
}

impl Spec {
    /// Under `v`, the flags `#` and `+` mean something else.
    pub fn with_verb(self, verb: char) -> Self {
        match verb {
            'v' => Self { verb, go_syntax: self.sharp, field_names: self.plus, sharp: false, plus: false, ..self },
            _ => Self { verb, ..self },
        }
    }

    pub fn write(self, value: &Value, walk: &mut Walk, out: &mut Vec<u8>) -> Result<()> {
        walk.spend(value.bytes().len() + self.width + self.precision.unwrap_or(0))?;
        let applies = match value {
            _ if self.verb == 'T' => Self { verb: 's', ..self }.string(value.type_name().as_bytes(), out),
            _ if matches!(self.verb, 'p' | 'w') => false,
            Value::Str(text) => self.string(text, out),
            _ if let Some(text) = self.own_text(value) => self.string(text.as_bytes(), out),
            Value::Missing | Value::Nil => self.verb == 'v' && self.pad(b"<nil>", out),
            Value::Bool(truth) => matches!(self.verb, 'v' | 't') && self.pad(truth.to_string().as_bytes(), out),
            Value::Int(number, ty) => self.integer(*number, *ty, out),
            Value::Float(number) if walk.limits.plain_floats && self.verb == 'v' && number.fract() == 0.0 => {
                Self { verb: 'f', precision: Some(0), ..self }.float(*number, false, out)
            }
            Value::Float(number) => self.float(*number, false, out),
            Value::Complex(real, imaginary) => self.complex(*real, *imaginary, out),
            Value::Bytes(bytes) if matches!(self.verb, 's' | 'q' | 'x' | 'X') => self.string(bytes, out),
            Value::Bytes(_) | Value::List(_) | Value::Map(_) => return self.collection(value, walk, out),
            Value::Struct(structure) => return self.structure(structure, walk, out),
        };
        if !applies {
            out.extend(format!("%!{}(", self.verb).bytes());
            Self { verb: 'v', ..self }.write_with_type(value, walk, out)?;
            out.push(b')');
        }
        Ok(())
    }

    pub fn write_with_type(self, value: &Value, walk: &mut Walk, out: &mut Vec<u8>) -> Result<()> {
        if value.is_nil() {
            out.extend(b"<nil>");
            return Ok(());
        }
        out.extend(value.type_name().bytes().chain([b'=']));
        self.write(value, walk, out)
    }

    /// The result of the value's `String` method, under the verbs that use one.
    fn own_text(self, value: &Value) -> Option<String> {
        match value {
            _ if self.go_syntax || !matches!(self.verb, 'v' | 's' | 'q' | 'x' | 'X') => None,
            Value::Int(number, ty) => functions::named_integer(*number, *ty),
            Value::Struct(structure) if let Text::Method { string, .. } = structure.ty.text => Some(string(structure)),
            _ => None,
        }
    }

    /// Always true, to end a chain of conditions.
    fn pad(self, text: &[u8], out: &mut Vec<u8>) -> bool {
        let missing = if self.width == 0 { 0 } else { self.width.saturating_sub(text.chars().count()) };
        if !self.left {
            out.resize(out.len() + missing, if self.zero { b'0' } else { b' ' });
        }
        out.extend_from_slice(text);
        if self.left {
            out.resize(out.len() + missing, b' ');
        }
        true
    }

    fn pad_with_spaces(self, text: &str, out: &mut Vec<u8>) -> bool {
        Self { zero: false, ..self }.pad(text.as_bytes(), out)
    }

    fn string(self, text: &[u8], out: &mut Vec<u8>) -> bool {
        let cut = self.precision.and_then(|precision| text.char_indices().nth(precision));
        let shortened = cut.map_or(text, |(start, ..)| &text[..start]);
        match self.verb {
            'q' if self.sharp && fits_in_backquotes(shortened) => self.pad(&[b"`", shortened, b"`"].concat(), out),
            'q' => self.quoted(shortened, b'"', out),
            'v' if self.go_syntax => Self { plus: false, ..self }.quoted(shortened, b'"', out),
            'v' | 's' => self.pad(shortened, out),
            'x' | 'X' => {
                let bytes = text.iter().take(self.precision.unwrap_or(usize::MAX)).enumerate();
                let prefix = |index| if self.sharp && (self.space || index == 0) { "0x" } else { "" };
                let pairs: Vec<_> = bytes.map(|(index, byte)| format!("{}{byte:02x}", prefix(index))).collect();
                self.pad(self.cased(pairs.join(if self.space { " " } else { "" })).as_bytes(), out)
            }
            _ => false,
        }
    }

    fn quoted(self, text: &[u8], mark: u8, out: &mut Vec<u8>) -> bool {
        let mut quoted = Vec::new();
        quote_with(text, mark, self.plus, &mut quoted);
        self.pad(&quoted, out)
    }

    fn cased(self, text: String) -> String {
        if self.verb.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text }
    }

    fn sign(self, negative: bool) -> &'static str {
        match negative {
            true => "-",
            false if self.plus => "+",
            false if self.space => " ",
            false => "",
        }
    }

    /// How many digits zero padding brings a number to.
    fn padded_digits(self, sign: &str) -> usize {
        if self.zero && !self.left { self.width.saturating_sub(sign.len()) } else { 0 }
    }

    fn integer(self, number: i64, ty: IntType, out: &mut Vec<u8>) -> bool {
        let unsigned = matches!(ty, IntType::Uint8 | IntType::Uint64);
        let magnitude = if unsigned { number as u64 } else { number.unsigned_abs() };
        let character = u32::try_from(number).ok().and_then(char::from_u32);
        let glyph = || character.unwrap_or(char::REPLACEMENT_CHARACTER).to_string();
        let (prefix, digits) = match self.verb {
            'v' if self.go_syntax && unsigned => ("0x", format!("{magnitude:x}")),
            'v' | 'd' => ("", magnitude.to_string()),
            'b' => ("0b", format!("{magnitude:b}")),
            'o' => (if magnitude == 0 { "" } else { "0" }, format!("{magnitude:o}")),
            'O' => (if self.sharp { "0o0" } else { "0o" }, format!("{magnitude:o}")),
            'x' => ("0x", format!("{magnitude:x}")),
            'X' => ("0X", format!("{magnitude:X}")),
            'c' => return self.pad(glyph().as_bytes(), out),
            'q' => return self.quoted(glyph().as_bytes(), b'\'', out),
            'U' => {
                let shown = character.filter(|c| self.sharp && is_printable(*c)).map(|c| format!(" '{c}'"));
                let code = zero_padded(&format!("{number:X}"), self.precision.unwrap_or(0).max(4));
                return self.pad_with_spaces(&format!("U+{code}{}", shown.unwrap_or_default()), out);
            }
            _ => return false,
        };
        if magnitude == 0 && self.precision == Some(0) {
            return self.pad_with_spaces("", out);
        }
        let sign = self.sign(number < 0 && !unsigned);
        let digits = zero_padded(&digits, self.precision.unwrap_or(self.padded_digits(sign)));
        let prefixed = self.verb == 'O' || self.go_syntax || self.sharp && !(prefix == "0" && digits.starts_with('0'));
        self.pad_with_spaces(&[sign, if prefixed { prefix } else { "" }, &digits].concat(), out)
    }

    fn float(self, number: f64, always_signed: bool, out: &mut Vec<u8>) -> bool {
        if !"vbeEfFgGxX".contains(self.verb) {
            return false;
        }
        let negative = number.is_sign_negative() && !number.is_nan();
        let sign = if always_signed && !negative { "+" } else { self.sign(negative) };
        if number.is_nan() {
            return self.pad_with_spaces(&format!("{sign}NaN"), out);
        } else if number.is_infinite() {
            return self.pad_with_spaces(&format!("{}Inf", if sign.is_empty() { "+" } else { sign }), out);
        }
        let (magnitude, alternate) = (number.abs(), self.sharp && self.verb != 'b');
        let mut digits = match self.verb.to_ascii_lowercase() {
            'b' => number::binary(magnitude),
            'e' => number::scientific(magnitude, self.precision.unwrap_or(6)),
            'f' => number::fixed(magnitude, self.precision.unwrap_or(6)),
            'x' => number::hexadecimal(magnitude, self.precision),
            _ => number::general(magnitude, self.precision, alternate),
        };
        if alternate && !digits.contains('.') {
            digits.insert(digits.rfind(['e', 'p']).unwrap_or(digits.len()), '.');
        }
        self.pad_with_spaces(&[sign, &zero_padded(&self.cased(digits), self.padded_digits(sign))].concat(), out)
    }

    fn complex(self, real: f64, imaginary: f64, out: &mut Vec<u8>) -> bool {
        let mut parts = Vec::new();
        let applies = self.float(real, false, &mut parts) && self.float(imaginary, true, &mut parts);
        if applies {
            out.extend([b"(", &parts[..], b"i)"].concat());
        }
        applies
    }

    fn collection(self, value: &Value, walk: &mut Walk, out: &mut Vec<u8>) -> Result<()> {
        let (members, is_nil, opening): (Vec<_>, _, _) = match value {
            Value::Map(map) => {
                (map.pairs().into_iter().map(|(key, item)| (Some(key), item)).collect(), map.ty.is_nil, "map[")
            }
            _ => {
                let is_nil = matches!(value, Value::List(list) if list.ty.is_nil);
                (value.items()?.iter().map(|item| (None, item.clone())).collect(), is_nil, "[")
            }
        };
        let type_name = if matches!(value, Value::Bytes(_)) { "[]byte" } else { value.type_name() };
        let (opening, closing) = match self.go_syntax {
            true if is_nil => (format!("{type_name}(nil"), b')'),
            true => (format!("{type_name}{{"), b'}'),
            false => (opening.into(), b']'),
        };
        out.extend(opening.bytes());
        walk.inside(members.len(), |walk| {
            members.into_iter().enumerate().try_for_each(|(index, (key, item))| {
                self.separate(index, out);
                if let Some(key) = key {
                    self.write(&key.into(), walk, out)?;
                    out.push(b':');
                }
                self.member(&item, walk, out)
            })
        })?;
        out.push(closing);
        Ok(())
    }

    fn structure(self, structure: &Struct, walk: &mut Walk, out: &mut Vec<u8>) -> Result<()> {
        if structure.ty.is_pointer() {
            out.push(b'&');
        }
        if self.go_syntax {
            out.extend(structure.ty.name.trim_start_matches('*').bytes());
        }
        out.push(b'{');
        for (index, (field, value)) in structure.fields().enumerate() {
            self.separate(index, out);
            if self.go_syntax || self.field_names {
                out.extend(field.name.bytes().chain([b':']));
            }
            self.member(value, walk, out)?;
        }
        out.push(b'}');
        Ok(())
    }

    fn separate(self, index: usize, out: &mut Vec<u8>) {
        if index > 0 {
            out.extend(if self.go_syntax { ", " } else { " " }.bytes());
        }
    }

    /// Inside a container, nil prints the same under every verb.
    fn member(self, value: &Value, walk: &mut Walk, out: &mut Vec<u8>) -> Result<()> {
        if !value.is_nil() {
            return self.write(value, walk, out);
        }
        out.extend(if self.go_syntax { "interface {}(nil)" } else { "<nil>" }.bytes());
        Ok(())
    }
}

fn zero_padded(digits: &str, length: usize) -> String {
    "0".repeat(length.saturating_sub(digits.len())) + digits
}
