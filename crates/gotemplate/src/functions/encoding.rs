//! Base 64, base 32 and JSON. Unless its name starts with `must`, a function here hides a failure in its result.

use base64::Engine;
use base64::engine::{GeneralPurpose, general_purpose};

use crate::Param::{Any, Str};
use crate::json::{self, Style};
use crate::{Error, Function, Result, Run, Value};

pub(super) const BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, general_purpose::PAD.with_decode_allow_trailing_bits(true));

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("b64enc", &[Str], |_, a| Ok(BASE64.encode(a[0].bytes()).into())),
    Function::new("b64dec", &[Str], |_, a| {
        Ok(decode_base64(a[0].bytes()).map_or_else(|e| e.cause().into(), Value::from))
    }),
    Function::new("b32enc", &[Str], |_, a| Ok(data_encoding::BASE32.encode(a[0].bytes()).into())),
    Function::new("b32dec", &[Str], |_, a| {
        let mut lenient = data_encoding::BASE32.specification();
        lenient.check_trailing_bits = false;
        let text = without_line_breaks(a[0].bytes());
        let decoded = lenient.encoding().map_err(Error::new)?.decode(&text);
        let is_digit = |byte: u8| matches!(byte, b'A'..=b'Z' | b'2'..=b'7');
        Ok(decoded.map_or_else(|_| complaint(32, first_fault(&text, is_digit, 8)).into(), Value::from))
    }),
    Function::new("fromJson", &[Str], |_, a| Ok(json::parse(a[0].bytes()).unwrap_or_default())),
    Function::new("mustFromJson", &[Str], |_, a| json::parse(a[0].bytes())),
    Function::new("toJson", &[Any], |run, a| to_json_or_nothing(run, &a[0], Style::Compact)),
    Function::new("toPrettyJson", &[Any], |run, a| to_json_or_nothing(run, &a[0], Style::Pretty)),
    Function::new("mustToJson", &[Any], |run, a| to_json(run, &a[0], Style::Compact)),
    Function::new("mustToPrettyJson", &[Any], |run, a| to_json(run, &a[0], Style::Pretty)),
    Function::new("toRawJson mustToRawJson", &[Any], |run, a| to_json(run, &a[0], Style::Raw)),
];

fn to_json(run: &Run, value: &Value, style: Style) -> Result<Value> {
    json::to_text(value, style, &mut run.walk()).map(Value::from)
}

fn to_json_or_nothing(run: &Run, value: &Value, style: Style) -> Result<Value> {
    json::or_nothing(to_json(run, value, style))
}

fn without_line_breaks(text: &[u8]) -> Vec<u8> {
    text.iter().copied().filter(|byte| !b"\r\n".contains(byte)).collect()
}

pub(super) fn decode_base64(text: &[u8]) -> Result<Vec<u8>> {
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || b"+/".contains(&byte);
    BASE64.decode(without_line_breaks(text)).map_err(|_| Error::new(complaint(64, first_fault(text, is_digit, 4))))
}

/// The position that Go blames in text that does not decode. It ends up in the output, so it has to be the same.
fn first_fault(text: &[u8], is_digit: fn(u8) -> bool, group: usize) -> usize {
    let mut rest = text.iter().enumerate().filter(|(_, byte)| !b"\r\n".contains(byte)).peekable();
    let partial = std::iter::from_fn(|| rest.next_if(|(_, byte)| is_digit(**byte))).count() % group;
    match rest.next() {
        None => text.len() - partial,
        Some((_, b'=')) if partial >= 2 => {
            match rest.by_ref().take(group - partial - 1).find(|(_, byte)| **byte != b'=') {
                Some((not_padding, _)) => not_padding - 1,
                None => rest.next().map_or(text.len(), |(after_padding, _)| after_padding),
            }
        }
        Some((position, _)) => position,
    }
}

fn complaint(base: u8, position: usize) -> String {
    format!("illegal base{base} data at input byte {position}")
}
