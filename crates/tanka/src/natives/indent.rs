//! JSON text laid out anew, with its keys, numbers and escapes left as written.

use serde::de::IgnoredAny;

use crate::{Error, Result};

const MOST_BYTES: usize = 256 << 20;

/// One member a line, `width` spaces a level, and a final line break.
pub fn indent_json(json: &str, width: usize) -> Result<String> {
    serde_json::from_str::<IgnoredAny>(json).map_err(|error| Error::at("not valid JSON", error))?;
    let (mut out, mut depth) = (String::with_capacity(json.len()), 0_usize);
    let (mut in_string, mut escaped, mut previous) = (false, false, ' ');
    for character in json.chars() {
        if in_string {
            (in_string, escaped) = (escaped || character != '"', !escaped && character == '\\');
            out.push(character);
            continue;
        }
        if character.is_ascii_whitespace() {
            continue;
        }
        let (opened, closes) = (matches!(previous, '{' | '['), matches!(character, '}' | ']'));
        depth = depth + usize::from(opened) - usize::from(closes);
        if previous == ',' || opened != closes {
            let padding = depth.saturating_mul(width);
            if padding > MOST_BYTES.saturating_sub(out.len()) {
                return Err(Error::new(format!("the indented text passes the limit of {} MiB", MOST_BYTES >> 20)));
            }
            out.push('\n');
            out.extend(std::iter::repeat_n(' ', padding));
        }
        out.push(character);
        out.extend((character == ':').then_some(' '));
        (in_string, previous) = (character == '"', character);
    }
    out.push('\n');
    Ok(out)
}
