//! A scalar's spelling, and the value that it comes out as.

use serde_json::Value;
use smol_str::SmolStr;
pub(crate) use tiphys_yaml::Style;
use tiphys_yaml::{Scalar as Meaning, float_value, is_timestamp, resolve_v3, rfc_3339};

use super::twins::Twin;
use crate::error::{Result, refuse};

/// The type that a scalar was given. It stays when a replacement changes the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tag {
    /// Whatever the text spells in the end.
    Open,
    Text,
    Null,
    Bool,
    Int,
    Float,
    Time,
}

#[derive(Clone, Debug)]
pub(crate) struct Scalar {
    pub text: SmolStr,
    pub tag: Tag,
    pub style: Style,
    pub line: u32,
    pub twin: Twin,
}

impl Tag {
    /// The type that unquoted `text` spells.
    pub fn of(text: &str) -> Self {
        match resolve_v3(text) {
            Meaning::Null => Self::Null,
            Meaning::Bool(_) => Self::Bool,
            Meaning::Int(_) | Meaning::Unsigned(_) => Self::Int,
            Meaning::Float(_) => Self::Float,
            Meaning::Text if is_timestamp(text) => Self::Time,
            Meaning::Text => Self::Text,
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Open | Self::Text => "text",
            Self::Null => "null",
            Self::Bool => "true or false",
            Self::Int => "a whole number",
            Self::Float => "a number",
            Self::Time => "a timestamp",
        }
    }
}

pub(super) fn value_of(meaning: Meaning, text: &str) -> Result<Value> {
    Ok(match meaning {
        Meaning::Null => Value::Null,
        Meaning::Bool(truth) => truth.into(),
        Meaning::Int(integer) => integer.into(),
        Meaning::Unsigned(integer) => integer.into(),
        Meaning::Float(float) => float_value(float).ok_or("JSON has no .inf or .nan; quote it if text is meant")?,
        Meaning::Text => text.into(),
    })
}

impl Scalar {
    pub fn new(text: impl Into<SmolStr>, tag: Tag) -> Self {
        Self { text: text.into(), tag, style: Style::Plain, line: 0, twin: Twin::default() }
    }

    /// Text in the style that a YAML writer would choose for it.
    pub fn written(text: &str) -> Self {
        let style = if text.contains('\n') {
            Style::Literal
        } else if tiphys_yaml::resolve(text) != Meaning::Text || is_timestamp(text) {
            Style::Double
        } else {
            Style::Plain
        };
        Self { style, ..Self::new(text, Tag::Text) }
    }

    pub fn is_text(&self) -> bool {
        matches!(self.tag, Tag::Text | Tag::Open)
    }

    /// Whether this comes out as a string, as JSON needs of a key.
    pub fn is_string_key(&self) -> bool {
        self.tag == Tag::Text || self.style != Style::Plain || Tag::of(&self.text) == Tag::Text
    }

    /// Kustomize prints each object and reads it back. Within `{ }` or `[ ]`, that puts quotes around an omitted
    /// value and around a time of day.
    pub fn value(&self, in_flow: bool) -> Result<Value> {
        let text = self.text.as_str();
        let spelled = if self.tag == Tag::Text { Tag::Text } else { Tag::of(text) };
        if ![Tag::Open, spelled].contains(&self.tag) {
            return match (self.tag, spelled) {
                (Tag::Float, Tag::Int) => value_of(resolve_v3(text), text),
                _ => refuse!("this field holds {}, but was given {}", self.tag.noun(), spelled.noun()),
            };
        }
        match self.style {
            Style::Folded if !in_flow => Ok(refolded(text).into()),
            Style::Plain if spelled == Tag::Text || in_flow && (text.is_empty() || text.contains(':')) => {
                Ok(text.into())
            }
            Style::Plain if spelled == Tag::Time => Ok(rfc_3339(text).into()),
            Style::Plain => value_of(resolve_v3(text), text),
            _ => Ok(text.into()),
        }
    }
}

/// What a `>` block holds once Kustomize has printed and read it. Its printer doubles the line break after every
/// unindented line, or after none if the first line is indented, whatever the next line needs.
fn refolded(text: &str) -> String {
    let is_indented = |line: &str| line.starts_with([' ', '\t']);
    let printed_in_quotes = text.ends_with(' ')
        || text.contains(" \n")
        || text.contains(|c: char| c > '\u{fffd}' || c.is_control() && !matches!(c, '\n' | '\t'));
    if printed_in_quotes {
        return text.into();
    }
    let doubles = !is_indented(text.trim_start_matches('\n'));
    let mut out = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((line, after)) = rest.split_once('\n') {
        let next = after.trim_start_matches('\n');
        let mut breaks = 1 + after.len() - next.len();
        if !line.is_empty() && !is_indented(line) {
            let clipped = next.is_empty() && breaks == 1;
            breaks += usize::from(doubles && !clipped);
            breaks -= usize::from(!next.is_empty() && !is_indented(next));
        }
        out.push_str(line);
        match breaks {
            0 => out.push(' '),
            _ => out.extend(std::iter::repeat_n('\n', breaks)),
        }
        rest = next;
    }
    out + rest
}
