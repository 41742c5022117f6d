//! Numbers and the three kinds of string. Each reader takes the source from the literal's first byte on, which is at
//! offset `at`, and returns the value with the number of bytes read.

use bumpalo::Bump;
use memchr::{memchr, memchr2};

use super::{Parse, fail};

pub(super) type Reader<'c> = fn(&'c str, u32, &'c Bump) -> Parse<(&'c str, usize)>;

const UNCLOSED: &str = "this string has no closing quote";

pub(super) fn number(source: &str, at: u32) -> Parse<(f64, usize)> {
    let byte = |offset: usize| source.as_bytes().get(offset).copied().unwrap_or(0);
    let digits = |mut offset: usize| loop {
        if !byte(offset).is_ascii_digit() {
            return fail(at + offset as u32, format!("a digit must follow `{}`", &source[..offset]));
        }
        while byte(offset).is_ascii_digit() {
            offset += 1;
        }
        if byte(offset) != b'_' {
            return Ok(offset);
        }
        offset += 1;
    };
    let mut end = if byte(0) == b'0' { 1 } else { digits(0)? };
    if byte(end) == b'_' || byte(end).is_ascii_digit() {
        return fail(at, "a number cannot start with an extra 0");
    }
    if byte(end) == b'.' {
        end = digits(end + 1)?;
    }
    if matches!(byte(end), b'e' | b'E') {
        end = digits(end + 1 + usize::from(matches!(byte(end + 1), b'+' | b'-')))?;
    }
    let text = &source[..end];
    match text.parse().or_else(|_| text.replace('_', "").parse()) {
        Ok(number) => Ok((number, end)),
        Err(_) => fail(at, format!("`{text}` is not a number")),
    }
}

pub(super) fn quoted<'c>(source: &'c str, at: u32, arena: &'c Bump) -> Parse<(&'c str, usize)> {
    let bytes = source.as_bytes();
    let mut unescaped = String::new();
    let mut start = 1;
    loop {
        let Some(length) = memchr2(bytes[0], b'\\', &bytes[start..]) else { return fail(at, UNCLOSED) };
        let stop = start + length;
        let closed = bytes[stop] != b'\\';
        if closed && start == 1 {
            return Ok((&source[1..stop], stop + 1));
        }
        unescaped.push_str(&source[start..stop]);
        if closed {
            return Ok((arena.alloc_str(&unescaped), stop + 1));
        }
        let (character, length) = escape(&source[stop..], at + stop as u32)?;
        unescaped.push(character);
        start = stop + length;
    }
}

fn escape(source: &str, at: u32) -> Parse<(char, usize)> {
    let character = match source[1..].chars().next() {
        Some(same @ ('"' | '\'' | '\\' | '/')) => same,
        Some('b') => '\u{8}',
        Some('f') => '\u{c}',
        Some('n') => '\n',
        Some('r') => '\r',
        Some('t') => '\t',
        Some('u') => return unicode_escape(source, at),
        Some(other) => {
            let other = other.escape_debug();
            return fail(at, format!("unknown escape `\\{other}`; write `\\\\` for a backslash"));
        }
        None => return fail(at, UNCLOSED),
    };
    Ok((character, 2))
}

fn unicode_escape(source: &str, at: u32) -> Parse<(char, usize)> {
    let unit = |offset: usize| {
        let digits = source.get(offset..offset + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
    };
    let Some(first) = unit(0) else { return fail(at, "four hexadecimal digits must follow `\\u`") };
    if let Some(character) = char::from_u32(first.into()) {
        return Ok((character, 6));
    }
    let Some(second) = unit(6) else { return fail(at, "the second half of this surrogate pair is missing") };
    let pair = char::decode_utf16([first, second]).next().and_then(Result::ok);
    Ok((pair.unwrap_or(char::REPLACEMENT_CHARACTER), 12))
}

pub(super) fn verbatim<'c>(source: &'c str, at: u32, arena: &'c Bump) -> Parse<(&'c str, usize)> {
    let bytes = source.as_bytes();
    let Some(&quote @ (b'"' | b'\'')) = bytes.get(1) else { return fail(at, "a quote must follow `@`") };
    let mut content = String::new();
    let mut start = 2;
    loop {
        let Some(length) = memchr(quote, &bytes[start..]) else { return fail(at, UNCLOSED) };
        let stop = start + length;
        content.push_str(&source[start..stop]);
        if bytes.get(stop + 1) != Some(&quote) {
            return Ok((arena.alloc_str(&content), stop + 1));
        }
        content.push(quote.into());
        start = stop + 2;
    }
}

pub(super) fn block<'c>(source: &'c str, at: u32, arena: &'c Bump) -> Parse<(&'c str, usize)> {
    const BLANKS: [char; 2] = [' ', '\t'];
    let offset = |rest: &str| source.len() - rest.len();
    let chomps = source[3..].starts_with('-');
    let header = source[3 + usize::from(chomps)..].trim_start_matches([' ', '\t', '\r']);
    let Some(mut rest) = header.strip_prefix('\n') else { return fail(at, "a new line must follow `|||`") };
    let first = rest.trim_start_matches('\n');
    let indent = &first[..first.len() - first.trim_start_matches(BLANKS).len()];
    let mut content = String::new();
    loop {
        let line = match rest.strip_prefix(indent) {
            _ if rest.starts_with('\n') => rest,
            Some(line) if !indent.is_empty() => line,
            _ => break,
        };
        let Some(length) = memchr(b'\n', line.as_bytes()) else {
            return fail(at, "this text block has no closing `|||` that is indented less than its text");
        };
        content.push_str(&line[..=length]);
        rest = &line[length + 1..];
    }
    let here = at + offset(rest) as u32;
    if rest.starts_with("\r\n") {
        return fail(here, "an empty line in a text block cannot end in CRLF; save the file with LF line endings");
    }
    if indent.is_empty() {
        return fail(here, "the first line of a text block must be indented");
    }
    let Some(after) = rest.trim_start_matches(BLANKS).strip_prefix("|||") else {
        return fail(here, "expected `|||`, or a line indented like the first of the text block");
    };
    if chomps {
        content.pop();
    }
    Ok((arena.alloc_str(&content), offset(after)))
}
