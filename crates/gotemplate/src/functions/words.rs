//! Letter case, words and line wrapping.

use bstr::ByteSlice;
use unicode_general_category::get_general_category;

use super::strings::join;
use crate::Param::{Int, Str};
use crate::{Function, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("upper", &[Str], |_, a| Ok(map_letters(&a[0], |_, c| upper(c)))),
    Function::new("lower", &[Str], |_, a| Ok(map_letters(&a[0], |_, c| lower(c)))),
    Function::new("title", &[Str], |_, a| {
        Ok(map_letters(&a[0], |before, c| if separates(before) { upper(c) } else { c }))
    }),
    Function::new("untitle", &[Str], |_, a| {
        Ok(map_letters(&a[0], |before, c| if before.is_whitespace() { lower(c) } else { c }))
    }),
    Function::new("swapcase", &[Str], |_, a| {
        Ok(map_letters(&a[0], |_, c| if c.is_lowercase() { upper(c) } else { lower(c) }))
    }),
    Function::new("snakecase", &[Str], |_, a| Ok(connect_words(&a[0].text(), '_').into())),
    Function::new("kebabcase", &[Str], |_, a| Ok(connect_words(&a[0].text(), '-').into())),
    Function::new("camelcase", &[Str], |_, a| Ok(pascal_case(&a[0].text()).into())),
    Function::new("nospace", &[Str], |_, a| {
        let text = as_latin1(&a[0]);
        Ok(if text.contains(char::is_whitespace) { text.replace(char::is_whitespace, "").into() } else { a[0].clone() })
    }),
    Function::new("initials", &[Str], |_, a| {
        Ok(as_latin1(&a[0]).split_whitespace().filter_map(|word| word.chars().next()).collect::<String>().into())
    }),
    Function::new("abbrev", &[Int, Str], |_, a| Ok(abbreviate(a[1].bytes(), 0, a[0].integer()).into())),
    Function::new("abbrevboth", &[Int, Int, Str], |_, a| {
        Ok(abbreviate(a[2].bytes(), a[0].integer(), a[1].integer()).into())
    }),
    Function::new("wrap", &[Int, Str], |run, a| join(run, &wrap(a[1].bytes(), a[0].integer(), LongWords::Keep), b"\n")),
    Function::new("wrapWith", &[Int, Str, Str], |run, a| {
        let separator = if a[1].is_true() { a[1].bytes() } else { b"\n" };
        join(run, &wrap(a[2].bytes(), a[0].integer(), LongWords::Break), separator)
    }),
];

/// Go maps one character to one, so `ß` has no upper case.
fn upper(c: char) -> char {
    let mut mapped = c.to_uppercase();
    if mapped.len() == 1 { mapped.next().unwrap_or(c) } else { c }
}

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

/// `change` is given the character before, which is a space at the start.
fn map_letters(text: &Value, change: fn(char, char) -> char) -> Value {
    let text = text.text();
    let changed = text.chars().scan(' ', |before, c| Some(change(std::mem::replace(before, c), c)));
    changed.collect::<String>().into()
}

fn separates(c: char) -> bool {
    if c.is_ascii() { !c.is_ascii_alphanumeric() && c != '_' } else { c.is_whitespace() }
}

/// Sprig's `nospace` and `initials` take each byte for a character, and charts' output depends on it.
fn as_latin1(text: &Value) -> String {
    text.bytes().iter().copied().map(char::from).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Connector,
    Punctuation,
    Upper,
    Lower,
    Number,
    Other,
}

fn class(c: char) -> Class {
    let is_ideograph = matches!(c, '\u{3400}'..='\u{4d85}' | '\u{4e00}'..='\u{9fcc}' | '\u{20000}'..='\u{2b81d}');
    match get_general_category(c).abbreviation().as_bytes() {
        _ if c == '-' || c == '_' || c.is_whitespace() => Class::Connector,
        [b'P', _] => Class::Punctuation,
        b"Lu" => Class::Upper,
        [b'L', _] if !is_ideograph => Class::Lower,
        [b'N', _] => Class::Number,
        _ => Class::Other,
    }
}

/// Runs of one class of character. A capital goes with the small letters after it: `HTTPServer` is `HTTP`, `Server`.
fn words(text: &str) -> Vec<(Class, String)> {
    let mut words: Vec<(Class, String)> = Vec::new();
    let (mut rest, mut before) = (text.chars().peekable(), None);
    while let Some(c) = rest.next() {
        let starts_capitalized =
            class(c) == Class::Upper && rest.peek().is_some_and(|next| class(*next) == Class::Lower);
        let continues = match (before, class(c)) {
            (Some(Class::Upper), Class::Lower) => true,
            (before, this) => before == Some(this) && !starts_capitalized,
        };
        match words.last_mut() {
            // Punctuation takes in the connectors that are punctuation too.
            Some((Class::Punctuation, word)) if c == '-' || c == '_' => word.push(c),
            Some((_, word)) if continues && (before != Some(Class::Connector) || word.starts_with(is_connector)) => {
                word.push(c);
            }
            _ => words.push((class(c), c.into())),
        }
        before = Some(class(c));
    }
    words
}

fn is_connector(c: char) -> bool {
    class(c) == Class::Connector
}

/// Digits stay with the word before (`bld4_floor`), unless small letters follow them (`http_2xx`).
fn connect_words(text: &str, connector: char) -> String {
    let words = words(text);
    let (mut out, mut after_digits) = (String::new(), false);
    for (index, (this, word)) in words.iter().enumerate() {
        let follows_word = index > 0 && !matches!(words[index - 1].0, Class::Connector | Class::Punctuation);
        let starts_word = match this {
            Class::Connector | Class::Punctuation => false,
            Class::Number => !after_digits && words.get(index + 1).is_some_and(|next| next.0 == Class::Lower),
            Class::Lower => !after_digits,
            Class::Upper | Class::Other => true,
        };
        if follows_word && starts_word {
            out.push(connector);
        }
        after_digits = *this == Class::Number || after_digits && *this == Class::Lower;
        out.extend(word.chars().map(|c| if *this == Class::Connector { connector } else { lower(c) }));
    }
    out
}

/// Drops the connector before each word but the first, and capitalizes the words.
fn pascal_case(text: &str) -> String {
    let body = text.trim_start_matches(is_connector);
    let mut out = text[..text.len() - body.len()].to_owned();
    if body.is_empty() {
        out.extend(text.chars().next_back());
    }
    let (mut starts_word, mut in_capitals) = (true, false);
    for (index, c) in body.char_indices() {
        if is_connector(c) {
            out.push(c);
            starts_word = true;
        } else if std::mem::take(&mut starts_word) {
            if index > 0 {
                out.pop();
            }
            in_capitals = c.is_uppercase();
            out.push(upper(c));
        } else {
            in_capitals &= c.is_uppercase();
            out.push(if in_capitals { lower(c) } else { c });
        }
    }
    out
}

/// At most `width` bytes that show position `offset`, with `...` for what is cut off either end.
fn abbreviate(text: &[u8], offset: i64, width: i64) -> Vec<u8> {
    if width < if offset > 0 { 7 } else { 4 } || text.len() as i64 <= width {
        return text.into();
    }
    let shown = width as usize - 3;
    let last_start = text.len() - shown;
    match (offset.max(0) as usize).min(last_start) {
        ..=4 => [&text[..shown], b"..."].concat(),
        start if start == last_start => [b"...", &text[start..]].concat(),
        start => [b"...", &text[start..start + shown - 3], b"..."].concat(),
    }
}

#[derive(PartialEq)]
enum LongWords {
    Keep,
    Break,
}

fn wrap(mut text: &[u8], width: i64, long_words: LongWords) -> Vec<&[u8]> {
    let (width, mut lines) = (width.max(1) as usize, Vec::new());
    while text.len() > width {
        let space = text[..=width].rfind_byte(b' ');
        let (end, next) = match space.or_else(|| (long_words == LongWords::Keep).then(|| text.find_byte(b' '))?) {
            _ if text[0] == b' ' => (None, 1),
            Some(space) => (Some(space), space + 1),
            None if long_words == LongWords::Break => (Some(width), width),
            None => break,
        };
        lines.extend(end.map(|end| &text[..end]));
        text = &text[next..];
    }
    lines.push(text);
    lines
}
