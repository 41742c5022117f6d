//! Which of YAML's ways to write a string applies.

use crate::compose::Style;
use crate::dialect::Dialect;
use crate::scalar::{Scalar, resolve};
use crate::timestamp::{is_sexagesimal, is_timestamp};

pub(crate) fn style_of(text: &str, dialect: Dialect) -> Style {
    // Counting, unlike searching, compiles to vector instructions.
    let unusual = text.bytes().filter(|byte| !(b' '..=b'~').contains(byte)).count() > 0;
    let may_hold_tabs = dialect.is_version_3() && text.contains('\n');
    let fits = |character| is_printable(character) || character == '\n' || (character == '\t' && may_hold_tabs);
    if unusual && !text.chars().all(fits) || text == "<<" && dialect.quotes_merge_keys() {
        Style::Double
    } else if unusual && text.contains('\n') {
        // A block would hide spaces at the ends of its lines.
        if text.ends_with(' ') || text.contains(" \n") { Style::Double } else { Style::Literal }
    } else if resolve(text) != Scalar::Text || is_timestamp(text) || is_sexagesimal(text) {
        Style::Double
    } else if reads_as_syntax(text.as_bytes()) {
        Style::Single
    } else {
        Style::Plain
    }
}

/// Go's YAML escapes everything beyond the basic plane, emoji included. The two Unicode separators are escaped
/// because YAML 1.1 and 1.2 disagree on whether they end a line.
pub(crate) fn is_printable(character: char) -> bool {
    matches!(character, ' '..='~' | '\u{a0}'..='\u{fffd}') && !matches!(character, '\u{feff}' | '\u{2028}' | '\u{2029}')
}

fn reads_as_syntax(text: &[u8]) -> bool {
    match text {
        [b'-' | b'?'] | [b'-' | b'?', b' ', ..] | [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] => true,
        [b' ' | b'#' | b',' | b'[' | b']' | b'{' | b'}' | b'&' | b'*' | b'!', ..] => true,
        [b'|' | b'>' | b'\'' | b'"' | b'%' | b'@' | b'`', ..] | [.., b' ' | b':'] => true,
        _ => text.windows(2).any(|pair| matches!(pair, b": " | b" #")),
    }
}

/// Writes `character` for double quotes, as itself if it can stand there.
pub(crate) fn push_quoted(character: char, out: &mut String) {
    if is_printable(character) && !matches!(character, '"' | '\\') {
        out.push(character);
    } else {
        push_escaped(character, out);
    }
}

pub(crate) fn push_escaped(character: char, out: &mut String) {
    let short = match character {
        '"' | '\\' => character,
        '\0' => '0',
        '\x07' => 'a',
        '\x08' => 'b',
        '\t' => 't',
        '\n' => 'n',
        '\x0b' => 'v',
        '\x0c' => 'f',
        '\r' => 'r',
        '\x1b' => 'e',
        '\u{85}' => 'N',
        '\u{a0}' => '_',
        '\u{2028}' => 'L',
        '\u{2029}' => 'P',
        ..='\u{ff}' => return out.push_str(&format!("\\x{:02X}", u32::from(character))),
        '\u{100}'..='\u{ffff}' => return out.push_str(&format!("\\u{:04X}", u32::from(character))),
        _ => return out.push_str(&format!("\\U{:08X}", u32::from(character))),
    };
    out.extend(['\\', short]);
}
