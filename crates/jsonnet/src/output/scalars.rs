//! Numbers and quoted strings, in the spellings that go-jsonnet's formats use.

use std::fmt::Write;

use crate::runtime::{Buffer, Outcome};

/// The number as an integer, if it is one that an `f64` tells from its neighbours. Negative zero is not.
#[inline]
pub(crate) fn as_integer(number: f64) -> Option<i64> {
    let integer = number as i64;
    ((integer as f64).to_bits() == number.to_bits() && integer.unsigned_abs() <= 1 << 53).then_some(integer)
}

/// The fewest digits that read back as the same number, without an exponent.
pub(crate) fn write_shortest(out: &mut String, number: f64) {
    match as_integer(number) {
        Some(integer) => out.push_str(itoa::Buffer::new().format(integer)),
        None => out.push_str(&number.to_string()),
    }
}

/// A whole number in full, and any other as C's `%.17g`: 0.1 is `0.10000000000000001`.
pub(crate) fn write_precise(out: &mut String, number: f64) {
    if as_integer(number).is_some() {
        return write_shortest(out, number);
    }
    if number.fract() == 0.0 {
        return out.push_str(&format!("{number:.0}"));
    }
    let scientific = format!("{:.16e}", number.abs());
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let exponent: i32 = exponent.parse().unwrap_or_default();
    let mantissa = mantissa.trim_end_matches('0').trim_end_matches('.');
    let (digits, sign) = (mantissa.replace('.', ""), if number < 0.0 { "-" } else { "" });
    let _ = match exponent {
        ..-4 => write!(out, "{sign}{mantissa}e-{:02}", -exponent),
        -4..0 => write!(out, "{sign}0.{}{digits}", &"000"[..(-exponent - 1) as usize]),
        _ => {
            let (whole, fraction) = digits.split_at(digits.len().min(exponent as usize + 1));
            write!(out, "{sign}{whole}.{fraction}")
        }
    };
}

/// Which characters beyond ASCII's controls are escaped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Escapes {
    /// U+007F to U+009F.
    Jsonnet,
    /// U+2028 and U+2029, as by Go's `encoding/json`.
    Go,
}

#[inline]
fn may_need_escape(byte: u8) -> bool {
    // Without branches, so that a chunk is tested in vector registers.
    (byte < 0x20) | (byte == b'"') | (byte == b'\\') | (byte >= 0x7f)
}

/// How many bytes from the start can surely be copied as they are.
#[inline]
fn plain_length(bytes: &[u8]) -> usize {
    let is_plain = |chunk: &&[u8; 16]| !chunk.iter().fold(false, |found, byte| found | may_need_escape(*byte));
    let skipped = bytes.as_chunks().0.iter().take_while(is_plain).count() * 16;
    skipped + bytes[skipped..].iter().take_while(|byte| !may_need_escape(**byte)).count()
}

pub(crate) fn write_quoted(out: &mut Buffer<'_>, mut text: &str, escapes: Escapes) -> Outcome<()> {
    out.push('"');
    loop {
        let (plain, rest) = text.split_at(plain_length(text.as_bytes()));
        out.append(plain)?;
        let mut rest = rest.chars();
        match (rest.next(), escapes) {
            (None, _) => break,
            (Some('"'), _) => out.push_str("\\\""),
            (Some('\\'), _) => out.push_str("\\\\"),
            (Some('\n'), _) => out.push_str("\\n"),
            (Some('\t'), _) => out.push_str("\\t"),
            (Some('\r'), _) => out.push_str("\\r"),
            (Some('\u{8}'), _) => out.push_str("\\b"),
            (Some('\u{c}'), _) => out.push_str("\\f"),
            (Some(special @ '\0'..' '), _)
            | (Some(special @ '\u{7f}'..='\u{9f}'), Escapes::Jsonnet)
            | (Some(special @ ('\u{2028}' | '\u{2029}')), Escapes::Go) => {
                let _ = write!(out, "\\u{:04x}", u32::from(special));
            }
            (Some(ordinary), _) => out.push(ordinary),
        }
        text = rest.as_str();
    }
    out.push('"');
    Ok(())
}
