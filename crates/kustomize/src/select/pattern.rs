//! Regular expressions over names. Nearly all are plain names, which are compared without compiling anything.

use regex::Regex;

use super::index::{Facet, Term};
use crate::error::Result;

const SPECIAL: &str = r"\.+*?()|[]{}^$";

/// Matches whole texts; an empty pattern matches any.
pub(crate) struct Pattern {
    source: String,
    /// `None` if no character but `.` is special.
    regex: Option<Regex>,
}

impl Pattern {
    pub fn new(source: &str) -> Result<Self> {
        let regex = if is_dotted_literal(source) { None } else { Some(go_regex(&format!("^(?:{source})$"), source)?) };
        Ok(Self { source: source.into(), regex })
    }

    pub fn is_any(&self) -> bool {
        self.source.is_empty()
    }

    pub fn matches(&self, text: &str) -> bool {
        match &self.regex {
            Some(regex) => regex.is_match(text),
            None if self.is_any() || self.source == text => true,
            None => {
                let mut given = text.chars();
                self.source.chars().all(|wanted| given.next().is_some_and(|next| wanted == '.' || wanted == next))
                    && given.next().is_none()
            }
        }
    }

    /// What every match starts with, unless the pattern does not tell.
    pub fn terms(&self, facet: Facet) -> Option<Vec<Term<'_>>> {
        let source = self.source.trim_start_matches('^');
        let inside = source.strip_prefix('(').and_then(|rest| rest.trim_end_matches('$').strip_suffix(')'));
        let source = inside.filter(|inside| !inside.contains(['(', '?'])).unwrap_or(source);
        let term = |branch| {
            let (text, is_prefix) = literal_start(branch);
            (!text.is_empty()).then(|| Term { facet, text: text.into(), is_prefix })
        };
        branches(source)?.into_iter().map(term).collect()
    }
}

/// The alternatives that are outside all groups; `None` where telling would take a full parser.
fn branches(source: &str) -> Option<Vec<&str>> {
    if source.contains('|') && (source.contains(['[', '\\']) || source.contains("(?")) {
        return None;
    }
    let mut depth = 0;
    let mut is_balanced = true;
    let ends_branch = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        is_balanced &= depth >= 0;
        character == '|' && depth == 0
    };
    let branches = source.split(ends_branch).collect();
    is_balanced.then_some(branches)
}

/// The literal text that a branch starts with, and whether more may follow.
fn literal_start(branch: &str) -> (&str, bool) {
    let Some(end) = branch.find(|c| SPECIAL.contains(c)) else { return (branch, false) };
    let mut start = branch[..end].chars();
    if branch[end..].starts_with(['?', '*', '+', '{']) {
        start.next_back();
    }
    (start.as_str(), true)
}

pub(crate) fn is_dotted_literal(source: &str) -> bool {
    !source.contains(|c| c != '.' && SPECIAL.contains(c))
}

/// Compiles an expression of Go's, in which a brace that opens no count is literal. `shown` is the user's part of it.
pub(crate) fn go_regex(source: &str, shown: &str) -> Result<Regex> {
    let mut translated = String::with_capacity(source.len());
    for (at, character) in source.char_indices() {
        if character == '{' {
            let inside = source[at + 1..].split_once('}').map_or("", |(inside, _)| inside);
            let is_count = inside.starts_with(|c: char| c.is_ascii_digit())
                && inside.bytes().all(|byte| byte.is_ascii_digit() || byte == b',');
            if !is_count && !["\\", "\\p", "\\P", "\\x"].iter().any(|escape| translated.ends_with(escape)) {
                translated.push('\\');
            }
        }
        translated.push(character);
    }
    Regex::new(&translated).map_err(|error| {
        let message = error.to_string();
        let cause = message.rsplit("error: ").next().unwrap_or_default();
        format!("{shown} is not a valid regular expression: {cause}").into()
    })
}
