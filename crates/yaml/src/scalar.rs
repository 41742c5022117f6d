//! What the text of an unquoted scalar means.

use std::borrow::Cow;

/// The meaning of an unquoted, untagged scalar.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Null,
    Bool(bool),
    Int(i64),
    /// Only above `i64::MAX`.
    Unsigned(u64),
    /// May be infinite or not a number.
    Float(f64),
    /// The text itself. Timestamps are text, too.
    Text,
}

/// Reads an unquoted scalar as Kubernetes does: `yes` is true, `0644` is 420, `1_000` is 1000 and `089` is 89.0.
pub fn resolve(text: &str) -> Scalar {
    match text.as_bytes().first() {
        None => Scalar::Null,
        Some(b'0'..=b'9' | b'+' | b'-' | b'.') => number(text).unwrap_or(Scalar::Text),
        Some(_) if text.len() > "false".len() => Scalar::Text,
        Some(_) => match text {
            "~" | "null" | "Null" | "NULL" => Scalar::Null,
            "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "y" | "Y" => Scalar::Bool(true),
            "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "n" | "N" => Scalar::Bool(false),
            _ => Scalar::Text,
        },
    }
}

/// As [`resolve`], but as in Go's YAML version 3 only `true` and `false` are booleans.
pub fn resolve_v3(text: &str) -> Scalar {
    match resolve(text) {
        Scalar::Bool(_) if text.len() < "true".len() => Scalar::Text,
        meaning => meaning,
    }
}

fn number(text: &str) -> Option<Scalar> {
    if !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.' | b'_')) {
        return None;
    }
    match split_sign(text) {
        (sign, ".inf" | ".Inf" | ".INF") => {
            return Some(Scalar::Float(if sign == Some('-') { f64::NEG_INFINITY } else { f64::INFINITY }));
        }
        (None, ".nan" | ".NaN" | ".NAN") => return Some(Scalar::Float(f64::NAN)),
        _ => {}
    }
    if text.starts_with('.') && !underscores_join_digits(text) {
        return None;
    }
    let bare = if text.contains('_') { Cow::Owned(text.replace('_', "")) } else { Cow::Borrowed(text) };
    // Rust also reads `inf` and `nan`, and rounds a huge exponent to infinity; all of those are text here.
    integer(&bare).or_else(|| bare.parse().ok().filter(|float: &f64| float.is_finite()).map(Scalar::Float))
}

fn underscores_join_digits(text: &str) -> bool {
    let is_digit = |character: char| character.is_ascii_digit();
    text.match_indices('_').all(|(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit))
}

fn integer(text: &str) -> Option<Scalar> {
    let (sign, unsigned) = split_sign(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with(['+', '-']) {
        // Go takes a sign after `0b`, and nowhere else.
        return i64::from_str_radix(text.strip_prefix("0b")?, 2).ok().map(Scalar::Int);
    }
    let size = u64::from_str_radix(digits, radix).ok()?;
    match sign {
        Some('-') => 0_i64.checked_sub_unsigned(size).map(Scalar::Int),
        Some(_) => i64::try_from(size).ok().map(Scalar::Int),
        None => Some(i64::try_from(size).map_or(Scalar::Unsigned(size), Scalar::Int)),
    }
}

pub(crate) fn split_sign(text: &str) -> (Option<char>, &str) {
    match text.strip_prefix(['+', '-']) {
        Some(rest) => (text.chars().next(), rest),
        None => (None, text),
    }
}
