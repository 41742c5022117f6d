//! Go's quoted strings.

use bstr::ByteSlice;
use unicode_general_category::{GeneralCategory, get_general_category};

/// Letters, marks, numbers, punctuation, symbols and the ASCII space.
pub fn is_printable(c: char) -> bool {
    use GeneralCategory::*;
    if c.is_ascii() {
        return !c.is_ascii_control();
    }
    !matches!(
        get_general_category(c),
        Control | Format | Surrogate | PrivateUse | Unassigned | SpaceSeparator | LineSeparator | ParagraphSeparator
    )
}

/// Appends `text` as `%q` prints it.
pub fn quote(text: &[u8], out: &mut Vec<u8>) {
    quote_with(text, b'"', false, out);
}

pub(super) fn quote_with(text: &[u8], mark: u8, ascii_only: bool, out: &mut Vec<u8>) {
    out.reserve(text.len() + 2);
    out.push(mark);
    for chunk in ByteSlice::utf8_chunks(text) {
        for c in chunk.valid().chars() {
            match u32::from(c) {
                _ if c == char::from(mark) || c == '\\' => out.extend([b'\\', c as u8]),
                0x20..0x7f => out.push(c as u8),
                code @ 7..=13 => out.extend([b'\\', b"abtnvfr"[code as usize - 7]]),
                code @ ..0x80 => out.extend(format!("\\x{code:02x}").bytes()),
                _ if !ascii_only && is_printable(c) => out.extend(c.encode_utf8(&mut [0; 4]).bytes()),
                code @ ..0x10000 => out.extend(format!("\\u{code:04x}").bytes()),
                code => out.extend(format!("\\U{code:08x}").bytes()),
            }
        }
        chunk.invalid().iter().for_each(|byte| out.extend(format!("\\x{byte:02x}").bytes()));
    }
    out.push(mark);
}

pub(super) fn fits_in_backquotes(text: &[u8]) -> bool {
    text.to_str()
        .is_ok_and(|text| !text.contains(|c: char| matches!(c, '`' | '\u{feff}') || c.is_ascii_control() && c != '\t'))
}
