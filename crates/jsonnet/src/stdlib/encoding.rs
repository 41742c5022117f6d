//! Parsing, bytes and digests.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use sha2::Digest;

use super::{Arguments, Builtin, builtin};
use crate::runtime::{Array, Fault, Outcome, Value, Vm, fail};

const BASE64: GeneralPurpose =
    GeneralPurpose::new(&STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("parseInt", &["str"], |_, args| match args.string(0)?.parse::<i64>() {
        Ok(integer) => Ok(Value::Number(integer as f64)),
        Err(_) => fail(format!("{:?} is not a whole number of at most 64 bits", args.string(0)?)),
    }),
    builtin("parseOctal", &["str"], |_, args| parse_digits(args.string(0)?, 8)),
    builtin("parseHex", &["str"], |_, args| parse_digits(args.string(0)?, 16)),
    builtin("parseJson", &["str"], |vm, args| vm.parse_json(args.string(0)?)),
    builtin("parseYaml", &["str"], |vm, args| parse_yaml(vm, args.string(0)?)),
    builtin("encodeUTF8", &["str"], |vm, args| vm.byte_array(args.string(0)?.as_bytes())),
    builtin("decodeUTF8", &["arr"], |vm, args| decode_utf8(vm, &bytes(vm, args.array(0)?)?)),
    builtin("base64", &["input"], encode_base64),
    builtin("base64Decode", &["str"], |vm, args| decode_utf8(vm, &decode_base64(args.string(0)?)?)),
    builtin("base64DecodeBytes", &["str"], |vm, args| vm.byte_array(&decode_base64(args.string(0)?)?)),
    builtin("md5", &["s"], digest::<md5::Md5>),
    builtin("sha1", &["s"], digest::<sha1::Sha1>),
    builtin("sha256", &["s"], digest::<sha2::Sha256>),
    builtin("sha512", &["s"], digest::<sha2::Sha512>),
    builtin("sha3", &["s"], digest::<sha3::Sha3_512>),
];

impl<'a> Vm<'a> {
    pub fn byte_array(&self, bytes: &[u8]) -> Outcome<Value<'a>> {
        self.array_from(bytes.iter().map(|byte| self.ready(Value::Number((*byte).into()))))
    }
}

fn digest<'a, D: Digest>(vm: &Vm<'a>, args: &Arguments<'_, 'a>) -> Outcome<Value<'a>> {
    vm.string(&hex::encode(D::digest(args.string(0)?)))
}

fn parse_digits<'a>(text: &str, radix: u32) -> Outcome<Value<'a>> {
    let add = |sum: f64, digit: char| Some(sum * f64::from(radix) + f64::from(digit.to_digit(radix)?));
    match text.chars().try_fold(0.0, add) {
        Some(number) if !text.is_empty() => Value::finite(number),
        _ => fail(format!("{text:?} is not a number in base {radix}")),
    }
}

fn bytes<'a>(vm: &Vm<'a>, array: &Array<'a>) -> Outcome<Vec<u8>> {
    let byte = |integer: i32| u8::try_from(integer).or_else(|_| fail(format!("{integer} is not a byte")));
    array.iter().map(|element| byte(vm.force(element)?.integer()?)).collect()
}

/// As in Go, each byte that belongs to no character becomes one U+FFFD.
fn decode_utf8<'a>(vm: &Vm<'a>, bytes: &[u8]) -> Outcome<Value<'a>> {
    vm.written(|out| {
        bytes.utf8_chunks().try_for_each(|chunk| {
            out.append(chunk.valid())?;
            out.repeat("\u{fffd}", chunk.invalid().len())
        })
    })
}

fn encode_base64<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>) -> Outcome<Value<'a>> {
    let Value::Str(_) = args.value(0)? else { return vm.string(&BASE64.encode(bytes(vm, args.sequence(0)?)?)) };
    let text = args.string(0)?;
    match text.chars().find(|character| *character > '\u{ff}') {
        Some(wide) => fail(format!("{wide:?} is beyond U+00FF; use std.base64(std.encodeUTF8(text))")),
        None => vm.string(&BASE64.encode(text)),
    }
}

/// Line breaks are skipped, but count towards the length.
fn decode_base64(text: &str) -> Outcome<Vec<u8>> {
    if !text.len().is_multiple_of(4) {
        return fail(format!("not base64: the length, {}, is not a multiple of 4", text.len()));
    }
    BASE64.decode(text.replace(['\r', '\n'], "")).or_else(|error| fail(format!("not base64: {error}")))
}

/// A text with any `---` line is a stream, and gives an array. Comments before the first marker are a null document.
fn parse_yaml<'a>(vm: &Vm<'a>, text: &str) -> Outcome<Value<'a>> {
    let is_marker =
        |line: &str| line.strip_prefix("---").is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t']));
    let mut documents: Vec<(usize, String)> = Vec::new();
    for (number, line) in text.lines().enumerate() {
        match documents.last_mut() {
            Some((_, document)) if !is_marker(line) => document.extend([line, "\n"]),
            _ => documents.push((number, [line, "\n"].concat())),
        }
    }
    let mut values = documents.iter().map(|(lines_before, document)| {
        let data = tiphys_yaml::parse(document)
            .map_err(|error| Fault::new(format!("line {} of the text: {}", lines_before + error.line, error.cause)))?;
        vm.adopt(&data)
    });
    if text.lines().any(is_marker) {
        vm.array_of(values.collect::<Outcome<Vec<_>>>()?.into_iter())
    } else {
        values.next().unwrap_or(Ok(Value::Null))
    }
}
