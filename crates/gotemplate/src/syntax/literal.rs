//! Go's string, character and number literals.

use bstr::ByteSlice;

use super::scanner::Scanner;
use crate::value::Str;
use crate::{Error, Result, fail};

/// An untyped constant. Its spelling gives its type, unless a parameter asks for another.
#[derive(Clone, Copy)]
pub(crate) enum Number {
    Integer(i128),
    Float(f64),
    Complex(f64, f64),
}

enum Escaped {
    Byte(u8),
    Char(char),
}

pub(super) fn string(scanner: &mut Scanner) -> Result<Str> {
    if scanner.eat("`") {
        let Some(end) = scanner.rest().find_byte(b'`') else { fail!("unterminated raw string") };
        let text = scanner.take(end).replace("\r", "");
        scanner.take(1);
        return Ok(text.into());
    }
    scanner.take(1);
    let mut text = Vec::new();
    loop {
        let plain = scanner.take(memchr::memchr3(b'"', b'\\', b'\n', scanner.rest()).unwrap_or(0));
        if scanner.eat("\"") {
            return Ok(if text.is_empty() { plain.into() } else { [&text, plain].concat().into() });
        }
        if !scanner.eat("\\") {
            fail!("unterminated quoted string");
        }
        text.extend(plain);
        match escape(scanner, b'"')? {
            Escaped::Byte(byte) => text.push(byte),
            Escaped::Char(c) => text.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
}

pub(super) fn character(scanner: &mut Scanner) -> Result<Number> {
    scanner.take(1);
    let code = if scanner.eat("\\") {
        match escape(scanner, b'\'')? {
            Escaped::Byte(byte) => Some(byte.into()),
            Escaped::Char(c) => Some(c),
        }
    } else {
        let (c, length) = bstr::decode_utf8(scanner.rest());
        scanner.take(length);
        c.filter(|c| !matches!(c, '\'' | '\n'))
    };
    match code {
        Some(code) if scanner.eat("'") => Ok(Number::Integer(u32::from(code).into())),
        _ => fail!("single quotes hold one character; use double quotes for a string"),
    }
}

/// What follows a backslash.
fn escape(scanner: &mut Scanner, quote: u8) -> Result<Escaped> {
    let rest = scanner.rest();
    let code = |start: usize, end: usize, radix| {
        rest.get(start..end)?.iter().try_fold(0, |code, digit| Some(code * radix + char::from(*digit).to_digit(radix)?))
    };
    let byte = |code: u32| u8::try_from(code).ok().map(Escaped::Byte);
    let (escaped, length) = match rest.first() {
        Some(b'x') => (code(1, 3, 16).and_then(byte), 3),
        Some(b'0'..=b'7') => (code(0, 3, 8).and_then(byte), 3),
        Some(b'u') => (code(1, 5, 16).and_then(char::from_u32).map(Escaped::Char), 5),
        Some(b'U') => (code(1, 9, 16).and_then(char::from_u32).map(Escaped::Char), 9),
        Some(&same) if same == quote || same == b'\\' => (Some(Escaped::Byte(same)), 1),
        Some(&letter) => (b"abtnvfr".find_byte(letter).and_then(|index| byte(7 + index as u32)), 1),
        None => (None, 0),
    };
    let escaped = escaped.ok_or_else(|| Error::new("invalid escape in a string; write \\\\ for a backslash"))?;
    scanner.take(length);
    Ok(escaped)
}

pub(super) fn number(scanner: &mut Scanner) -> Result<Number> {
    let rest = scanner.rest();
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.+-".contains(byte);
    let text = scanner.take(rest.iter().take_while(is_part).count()).to_str_lossy();
    let float = |text: &str| parse_float(text).filter(|number| number.is_finite());
    let number = if let Some(sum) = text.strip_suffix('i') {
        let split = sum.rmatch_indices(['+', '-']).find_map(|(at, _)| float(&sum[..at]).zip(float(&sum[at..])));
        split.or_else(|| Some((0.0, float(sum)?))).map(|(real, imaginary)| Number::Complex(real, imaginary))
    } else if let Some(integer) = parse_integer(&text) {
        (i128::from(i64::MIN)..=u64::MAX.into()).contains(&integer).then_some(Number::Integer(integer))
    } else {
        float(&text).filter(|_| text.contains(['.', 'e', 'E', 'p', 'P'])).map(Number::Float)
    };
    number.ok_or_else(|| Error::new(format!("bad number syntax: {text:?}")))
}

fn split_sign(text: &str) -> (bool, &str) {
    text.strip_prefix('-').map_or((false, text.strip_prefix('+').unwrap_or(text)), |digits| (true, digits))
}

/// Drops the underscores that separate digits. Any other is an error.
fn without_separators(text: &str) -> Option<String> {
    let hexadecimal = text.contains(['x', 'X']);
    let digit = |c: char| c.is_digit(if hexadecimal { 16 } else { 10 });
    let separates = |(at, _): (usize, &str)| {
        text[..at].ends_with(|c| digit(c) || "xXoObB".contains(c)) && text[at + 1..].starts_with(digit)
    };
    text.match_indices('_').all(separates).then(|| text.replace('_', ""))
}

/// An integer whose prefix gives its base: `0x`, `0b`, and `0o` or plain `0` for octal.
pub(crate) fn parse_integer(text: &str) -> Option<i128> {
    let text = without_separators(text)?.to_ascii_lowercase();
    let (negative, digits) = split_sign(&text);
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, &digits[2..]),
        [b'0', b'b', ..] => (2, &digits[2..]),
        [b'0', b'o', ..] => (8, &digits[2..]),
        [b'0', ..] => (8, digits),
        _ => (10, digits),
    };
    let magnitude = i128::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with(['+', '-']))?;
    Some(if negative { -magnitude } else { magnitude })
}

/// A decimal or hexadecimal float, `inf` or `nan`. One too large to represent is an error.
pub(crate) fn parse_float(text: &str) -> Option<f64> {
    let text = without_separators(text)?.to_ascii_lowercase();
    let (negative, digits) = split_sign(&text);
    let Some(hexadecimal) = digits.strip_prefix("0x") else {
        return text.parse().ok().filter(|number: &f64| number.is_finite() || !text.contains(char::is_numeric));
    };
    let (mantissa, exponent) = hexadecimal.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mantissa = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()? as f64;
    let exponent = exponent.parse::<i32>().ok()?.saturating_sub(4 * fraction.len() as i32);
    // In two steps, as the power alone may be out of range.
    let magnitude = mantissa * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2);
    Some(if negative { -magnitude } else { magnitude }).filter(|number| number.is_finite())
}
