//! Format strings. As in Go, a mistake in one is reported inside the result.

use bstr::ByteSlice;

use super::verb::Spec;
use crate::value::Value;
use crate::{Result, Walk};

const WIDEST: i64 = 1_000_000;

struct Printer<'a> {
    format: &'a [u8],
    arguments: &'a [Value],
    next: usize,
    /// Some verb picked its argument by `[index]`, so leftovers are not a mistake.
    reordered: bool,
    bad_index: bool,
    out: Vec<u8>,
}

pub(crate) fn sprintf(format: &[u8], arguments: &[Value], walk: &mut Walk) -> Result<Vec<u8>> {
    let out = Vec::with_capacity(format.len() + 64);
    let mut printer = Printer { format, arguments, next: 0, reordered: false, bad_index: false, out };
    while let Some(percent) = memchr::memchr(b'%', printer.format) {
        printer.out.extend_from_slice(&printer.format[..percent]);
        printer.format = &printer.format[percent + 1..];
        printer.directive(walk)?;
    }
    let Printer { format, mut out, next, reordered, .. } = printer;
    out.extend_from_slice(format);
    if !reordered && next < arguments.len() {
        for (index, extra) in arguments[next..].iter().enumerate() {
            out.extend(if index == 0 { "%!(EXTRA " } else { ", " }.bytes());
            Spec::default().write_with_type(extra, walk, &mut out)?;
        }
        out.push(b')');
    }
    Ok(out)
}

impl Printer<'_> {
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.format.first() == Some(&byte);
        self.format = &self.format[usize::from(found)..];
        found
    }

    fn directive(&mut self, walk: &mut Walk) -> Result<()> {
        self.bad_index = false;
        let spec = self.spec();
        let (verb, length) = bstr::decode_utf8(self.format);
        self.format = &self.format[length..];
        let spec = spec.with_verb(verb.unwrap_or(char::REPLACEMENT_CHARACTER));
        let complaint = match self.arguments.get(self.next) {
            _ if length == 0 => "%!(NOVERB)".into(),
            _ if spec.verb == '%' => "%".into(),
            _ if self.bad_index => format!("%!{}(BADINDEX)", spec.verb),
            None => format!("%!{}(MISSING)", spec.verb),
            Some(argument) => {
                self.next += 1;
                return spec.write(argument, walk, &mut self.out);
            }
        };
        self.out.extend(complaint.bytes());
        Ok(())
    }

    /// Everything between the `%` and the verb.
    fn spec(&mut self) -> Spec {
        let mut spec = Spec::default();
        while let Some((flag, rest)) = self.format.split_first() {
            *match flag {
                b'#' => &mut spec.sharp,
                b'0' => &mut spec.zero,
                b'+' => &mut spec.plus,
                b'-' => &mut spec.left,
                b' ' => &mut spec.space,
                _ => break,
            } = true;
            self.format = rest;
        }
        let mut indexed = self.index();
        if self.eat(b'*') {
            indexed = false;
            let width = self.number_argument();
            if width.is_none() {
                self.out.extend(b"%!(BADWIDTH)");
            }
            spec.left |= width.is_some_and(i64::is_negative);
            spec.width = width.unwrap_or(0).unsigned_abs() as usize;
        } else if let Some(width) = self.number() {
            spec.width = width;
            self.bad_index |= indexed;
        }
        if self.format.len() > 1 && self.eat(b'.') {
            self.bad_index |= indexed;
            indexed = self.index();
            if self.eat(b'*') {
                indexed = false;
                spec.precision = self.number_argument().and_then(|precision| precision.try_into().ok());
                if spec.precision.is_none() {
                    self.out.extend(b"%!(BADPREC)");
                }
            } else {
                spec.precision = Some(self.number().unwrap_or(0));
            }
        }
        if !indexed {
            self.index();
        }
        spec
    }

    fn number(&mut self) -> Option<usize> {
        let (digits, rest) = self.format.split_at(self.format.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let number = digits.to_str().ok()?.parse().ok().filter(|number| *number < 10 * WIDEST as usize);
        // Go gives up on the rest of the format after an absurd number.
        self.format = if number.is_none() && !digits.is_empty() { &[] } else { rest };
        number
    }

    fn number_argument(&mut self) -> Option<i64> {
        let argument = self.arguments.get(self.next)?;
        self.next += 1;
        matches!(argument, Value::Int(number, _) if (-WIDEST..=WIDEST).contains(number)).then(|| argument.integer())
    }

    /// Moves to the argument that `[n]` names. Returns whether there was such an index.
    fn index(&mut self) -> bool {
        if !self.eat(b'[') {
            return false;
        }
        self.reordered = true;
        let (inside, rest) = self.format.split_once_str("]").unwrap_or((b"", self.format));
        self.format = rest;
        let index =
            inside.to_str().ok().filter(|text| !text.starts_with('+')).and_then(|text| text.parse::<usize>().ok());
        match index {
            Some(index) if (1..=self.arguments.len()).contains(&index) => self.next = index - 1,
            _ => self.bad_index = true,
        }
        index.is_some()
    }
}
