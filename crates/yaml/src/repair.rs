//! Go's readers accept some text that the specification, and so our parser, refuses. Charts rely on that, so where
//! the parser stops at such text, it is rewritten to mean the same and read again.

use std::ops::Range;

use granit_parser::{ErrorKind, ScanError};

/// A replacement within one line.
pub(crate) struct Repair {
    pub range: Range<usize>,
    pub text: String,
}

/// `flow_column` is where the outermost open bracket stands, if there is one.
pub(crate) fn repair(text: &str, error: &ScanError, flow_column: Option<usize>) -> Option<Repair> {
    let at = error.marker().byte_offset()?;
    let (before, after) = text.split_at_checked(at)?;
    let replace = |range, text: &str| Some(Repair { range, text: text.into() });
    let indentation = before.trim_end_matches([' ', '\t']).len()..at;
    match (error.kind(), after.chars().next()?) {
        // `"text"# comment`, as trimming in a template leaves it.
        (_, '#') if before.ends_with(['"', '\'', ']', '}', '[', '{', ',', '|', '>', '-', '+']) => replace(at..at, " "),
        // A comment after a block of nothing but spaces.
        (ErrorKind::InvalidBlockScalarIndent, '#') if !indentation.is_empty() => replace(indentation, ""),
        // JSON indented with tabs.
        (ErrorKind::TabInBlockIndentation, _) => replace(indentation, &" ".repeat(flow_column? + 1)),
        // `[cat, -]`
        (ErrorKind::PlainScalarStartsWithDashFlowIndicator, '-') => replace(at..at + 1, "'-'"),
        // A block's header on its own line, in line with its key.
        (ErrorKind::SimpleKeyExpected, '|' | '>') => replace(at..at, " "),
        // `*name: value`
        (ErrorKind::SimpleKeyExpected | ErrorKind::UnknownAnchor, '*') => {
            let is_name = |character: char| character.is_ascii_alphanumeric() || matches!(character, '_' | '-');
            let rest = after[1..].trim_start_matches(is_name);
            let end = text.len() - rest.len();
            replace(end..end, " ").filter(|_| rest.starts_with(':') && end > at + 1)
        }
        // `"it\'s"`
        (ErrorKind::UnknownQuotedScalarEscape, '"') => {
            escaped_apostrophe(&after[1..]).and_then(|offset| replace(at + 1 + offset..at + 2 + offset, ""))
        }
        _ => None,
    }
}

/// Where the first `\'` is, before the closing quote.
fn escaped_apostrophe(quoted: &str) -> Option<usize> {
    let mut bytes = quoted.bytes().enumerate();
    loop {
        let (at, byte) = bytes.find(|(_, byte)| matches!(byte, b'\\' | b'"'))?;
        if byte == b'"' {
            return None;
        }
        if bytes.next()?.1 == b'\'' {
            return Some(at);
        }
    }
}
