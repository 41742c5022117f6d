//! `std.format` and the `%` operator. Digits come from float arithmetic, as go-jsonnet's do, so `%.2f` of 2.675 is 2.68.

use super::elementary::{logarithm, power};
use super::strings::character;
use crate::output::json::Style;
use crate::output::scalars::write_precise;
use crate::runtime::{Buffer, Composer, Outcome, Value, Vm, fail};
use crate::text::Text;

#[derive(Clone, Copy, Default)]
struct Flags {
    alternate: bool,
    zeros: bool,
    left: bool,
    blank: bool,
    plus: bool,
}

#[derive(Clone, Copy)]
enum Size {
    Given(f64),
    /// `*`: the next value.
    FromValues,
}

/// One `%(key)-08.3f`.
struct Code<'t> {
    key: Option<&'t str>,
    flags: Flags,
    width: Size,
    precision: Option<Size>,
    conversion: char,
}

fn skip(rest: &mut &str, prefix: char) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}

fn read_size(rest: &mut &str) -> Size {
    if skip(rest, '*') {
        return Size::FromValues;
    }
    let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    *rest = after;
    Size::Given(digits.bytes().fold(0.0, |sum, digit| sum * 10.0 + f64::from(digit - b'0')))
}

/// Reads what follows a `%`.
fn read_code<'t>(rest: &mut &'t str) -> Outcome<Code<'t>> {
    let truncated = || fail("the format ends in the middle of a `%` code; write `%%` for a percent sign");
    let mut key = None;
    if skip(rest, '(') {
        let Some((name, after)) = rest.split_once(')') else { return truncated() };
        (key, *rest) = (Some(name), after);
    }
    let mut flags = Flags::default();
    loop {
        *match rest.as_bytes().first() {
            Some(b'#') => &mut flags.alternate,
            Some(b'0') => &mut flags.zeros,
            Some(b'-') => &mut flags.left,
            Some(b' ') => &mut flags.blank,
            Some(b'+') => &mut flags.plus,
            _ => break,
        } = true;
        *rest = &rest[1..];
    }
    let width = read_size(rest);
    let precision = skip(rest, '.').then(|| read_size(rest));
    let mut characters = rest.strip_prefix(['h', 'l', 'L']).unwrap_or(rest).chars();
    let Some(conversion) = characters.next() else { return truncated() };
    *rest = characters.as_str();
    match conversion {
        's' | 'd' | 'i' | 'u' | 'o' | 'x' | 'X' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' | 'c' | '%' => {
            Ok(Code { key, flags, width, precision, conversion })
        }
        _ => fail(format!("`%{conversion}` is not a format code; write `%%` for a percent sign")),
    }
}

/// The right side of `%`, and how much of it has been used.
struct Values<'v, 'a> {
    vm: &'v Vm<'a>,
    all: Value<'a>,
    used: usize,
}

impl<'a> Values<'_, 'a> {
    fn count(&self) -> usize {
        match self.all {
            Value::Array(array) => array.len(),
            Value::Object(_) => 0,
            _ => 1,
        }
    }

    fn take(&mut self, key: Option<&str>) -> Outcome<Value<'a>> {
        self.used += 1;
        match (self.all, key) {
            (Value::Object(object), Some(key)) => self.vm.field(object, &Text::new(key)),
            (Value::Object(_), None) => fail("with an object of values, each code needs a key, as in `%(name)s`"),
            _ if self.used > self.count() => {
                fail(format!("the format needs more than the {} values given", self.count()))
            }
            (Value::Array(array), _) => self.vm.force(array.at(self.used - 1)),
            (only, _) => Ok(only),
        }
    }

    fn size(&mut self, size: Size) -> Outcome<Value<'a>> {
        if let Size::Given(size) = size { Ok(Value::Number(size)) } else { self.take(None) }
    }
}

impl<'a> Vm<'a> {
    pub fn format(&self, mut template: &str, values: Value<'a>) -> Outcome<Value<'a>> {
        let mut values = Values { vm: self, all: values, used: 0 };
        let mut out = self.composer();
        while let Some(percent) = memchr::memchr(b'%', template.as_bytes()) {
            out.tail.append(&template[..percent])?;
            template = &template[percent + 1..];
            self.convert(&mut out, &read_code(&mut template)?, &mut values)?;
        }
        if values.used < values.count() {
            return fail(format!("the format uses {} of the {} values given", values.used, values.count()));
        }
        out.tail.append(template)?;
        out.finish()
    }

    fn convert(&self, whole: &mut Composer<'_, 'a>, code: &Code<'_>, values: &mut Values<'_, 'a>) -> Outcome<()> {
        let width = values.size(code.width)?.number()?;
        let precision = code.precision.map(|size| values.size(size)).transpose()?;
        let out = &mut whole.tail;
        let start = out.len();
        match code.conversion {
            '%' => out.push('%'),
            's' => match values.take(code.key)? {
                Value::Str(string) if width == 0.0 => return whole.push(string),
                Value::Str(string) => out.append(self.flat(string)?.as_str())?,
                other => self.write_json(out, other, &Style::ONE_LINE)?,
            },
            'c' => out.push(match values.take(code.key)? {
                Value::Number(code) => character(code)?,
                other => self.str_of(other)?.parse().or_else(|_| fail("`%c` takes one character"))?,
            }),
            conversion => {
                let value = values.take(code.key)?;
                let Value::Number(number) = value else {
                    return Err(value.is_not(&format!("a number for `%{conversion}`")));
                };
                let precision = precision.filter(|size| !matches!(size, Value::Null)).map(Value::number).transpose()?;
                let least_width = if code.flags.zeros && !code.flags.left { width } else { 0.0 };
                Digits { out, flags: code.flags, least_width }.number(number, conversion, precision)?;
            }
        }
        if width > 0.0 {
            let padding = (width - out[start..].chars().count() as f64).ceil() as usize;
            let moved = if code.flags.left { String::new() } else { out.split_off(start) };
            out.repeat(" ", padding)?;
            out.push_str(&moved);
        }
        Ok(())
    }
}

/// The digits of a whole number, most significant first.
fn digits_of(mut whole: f64, radix: u32) -> String {
    let mut digits = Vec::new();
    while whole > 0.0 || digits.is_empty() {
        digits.extend(char::from_digit((whole % f64::from(radix)) as u32, radix));
        whole = (whole / f64::from(radix)).floor();
    }
    digits.into_iter().rev().collect()
}

fn finite(number: f64) -> Outcome<f64> {
    Value::finite(number).map(|_| number)
}

/// Writes one number, with zeros in front up to `least_width`.
struct Digits<'o, 'b> {
    out: &'o mut Buffer<'b>,
    flags: Flags,
    least_width: f64,
}

impl Digits<'_, '_> {
    fn number(mut self, number: f64, conversion: char, precision: Option<f64>) -> Outcome<()> {
        let (start, alternate) = (self.out.len(), self.flags.alternate);
        let (least_digits, decimals) = (precision.unwrap_or(0.0), precision.unwrap_or(6.0));
        let magnitude = number.abs().floor();
        let exponent = || if number == 0.0 { 0.0 } else { logarithm(number.abs(), 10.0).floor() };
        match conversion.to_ascii_lowercase() {
            'x' => {
                let prefix = if alternate { "0x" } else { "" };
                self.whole(number < 0.0, prefix, &digits_of(number.floor().abs(), 16), least_digits)?;
            }
            'o' => {
                let prefix = if alternate && magnitude > 0.0 { "0" } else { "" };
                self.whole(number <= -1.0, "", &[prefix, &digits_of(magnitude, 8)].concat(), least_digits)?;
            }
            'f' => self.fixed(number, decimals, true)?,
            'e' => self.scientific(number, exponent(), decimals, true)?,
            'g' if exponent() < -4.0 || exponent() >= decimals => {
                self.scientific(number, exponent(), decimals - 1.0, alternate)?
            }
            'g' => self.fixed(number, decimals - (exponent() + 1.0).max(1.0), alternate)?,
            _ => self.whole(number <= -1.0, "", &digits_of(magnitude, 10), least_digits)?,
        }
        if conversion.is_ascii_uppercase() {
            self.out[start..].make_ascii_uppercase();
        }
        Ok(())
    }

    fn whole(&mut self, negative: bool, prefix: &str, digits: &str, least_digits: f64) -> Outcome<()> {
        let signs = [(negative, "-"), (self.flags.plus, "+"), (self.flags.blank, " ")];
        let sign = signs.iter().find(|(applies, _)| *applies).map_or("", |(_, sign)| sign);
        self.out.extend([sign, prefix]);
        self.zero_filled(digits, least_digits.max(self.least_width - (sign.len() + prefix.len()) as f64))
    }

    fn zero_filled(&mut self, digits: &str, width: f64) -> Outcome<()> {
        self.out.repeat("0", (width - digits.len() as f64).ceil() as usize)?;
        self.out.append(digits)
    }

    fn fixed(&mut self, number: f64, decimals: f64, keeps_zeros: bool) -> Outcome<()> {
        let scale = finite(power(10.0, decimals))?;
        let scaled = finite(number.abs() * scale + 0.5)?;
        let whole = if number == 0.0 { 0.0 } else { finite(scaled / scale)?.floor() };
        let fraction = scaled.floor() % scale;
        let has_point = decimals != 0.0 || self.flags.alternate;
        self.least_width -= decimals + f64::from(u8::from(has_point));
        self.whole(number < 0.0, "", &digits_of(whole, 10), 0.0)?;
        if decimals == 0.0 {
            self.out.push_str(if has_point { "." } else { "" });
        } else if keeps_zeros || fraction > 0.0 {
            self.out.push('.');
            let mut digits = digits_of(fraction, 10);
            // `%.0g` asks for fewer than no decimals. go-jsonnet then prints the remainder as it is, and so do we.
            if fraction.fract() != 0.0 {
                digits.clear();
                write_precise(&mut digits, fraction);
            }
            self.zero_filled(&digits, decimals)?;
            let kept = if keeps_zeros { self.out.len() } else { self.out.trim_end_matches('0').len() };
            self.out.truncate(kept);
        }
        Ok(())
    }

    fn scientific(&mut self, number: f64, exponent: f64, decimals: f64, keeps_zeros: bool) -> Outcome<()> {
        let suffix = format!("e{:+03}", exponent as i32);
        // The smallest numbers have an exponent whose power of ten is zero as an `f64`.
        let mantissa = if exponent < -323.0 {
            number * 10.0 / power(10.0, exponent + 1.0)
        } else {
            number / power(10.0, exponent)
        };
        self.least_width -= suffix.len() as f64;
        self.fixed(mantissa, decimals, keeps_zeros)?;
        self.out.append(&suffix)
    }
}
