//! Argo CD's patterns, as projects, settings and directory sources use them.

use globset::{GlobBuilder, GlobMatcher};
use regex::Regex;

#[derive(Clone, Debug)]
pub enum Pattern {
    Anything,
    Exact(String),
    Glob(GlobMatcher),
    Regex(Regex),
}

impl Pattern {
    /// A glob whose `*` matches any text.
    pub fn new(text: &str) -> Result<Self, String> {
        Self::glob(text, false)
    }

    /// A glob whose `*` stops at a slash, unless it stands alone.
    pub fn for_urls(text: &str) -> Result<Self, String> {
        Self::glob(text, true)
    }

    /// A glob, or a regular expression between slashes.
    pub fn for_namespaces(text: &str) -> Result<Self, String> {
        match text.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
            Some(expression) => Regex::new(expression).map(Self::Regex).map_err(|_| invalid(text)),
            None => Self::new(text),
        }
    }

    /// Like [`Pattern::new`], but one left empty matches everything.
    pub fn optional(text: &str) -> Result<Self, String> {
        if text.is_empty() { Ok(Self::Anything) } else { Self::new(text) }
    }

    pub fn list(texts: &[String]) -> Result<Vec<Self>, String> {
        texts.iter().map(|text| Self::new(text)).collect()
    }

    fn glob(text: &str, stop_at_slash: bool) -> Result<Self, String> {
        if text == "*" {
            return Ok(Self::Anything);
        }
        if !text.contains(['*', '?', '[', '{', '\\']) {
            return Ok(Self::Exact(text.into()));
        }
        let spelled = respelled(text, stop_at_slash);
        let glob = GlobBuilder::new(&spelled)
            .literal_separator(stop_at_slash)
            .backslash_escape(true)
            .empty_alternates(true)
            .build();
        glob.map(|glob| Self::Glob(glob.compile_matcher())).map_err(|_| invalid(text))
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Anything => true,
            Self::Exact(exact) => exact == text,
            Self::Glob(glob) => glob.is_match(text),
            Self::Regex(regex) => regex.is_match(text),
        }
    }

    pub fn any_matches(patterns: &[Self], text: &str) -> bool {
        patterns.iter().any(|pattern| pattern.matches(text))
    }
}

fn invalid(text: &str) -> String {
    format!("{text:?} is not a valid pattern")
}

/// The same pattern in globset's syntax.
fn respelled(pattern: &str, stop_at_slash: bool) -> String {
    let (mut out, mut rest, mut open_braces) = (String::new(), pattern, 0);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '*' => rest.len() - rest.trim_start_matches('*').len(),
            '\\' => rest.chars().take(2).map(char::len_utf8).sum(),
            '[' => rest.find(']').map_or(rest.len(), |end| end + 1),
            _ => first.len_utf8(),
        };
        let token;
        (token, rest) = rest.split_at(length);
        match (first, token.strip_prefix("[^").and_then(|class| class.strip_suffix(']'))) {
            // `**` crosses slashes wherever it stands, where globset wants it to be a whole segment.
            ('*', _) if stop_at_slash && length > 1 => out.push_str("{*,*/**/*}"),
            ('*', _) => out.push('*'),
            ('}', _) if open_braces == 0 => out.push_str("\\}"),
            // Only `!` negates a class.
            (_, Some("")) => out.push('^'),
            (_, Some(others)) => out.push_str(&format!("[{others}^]")),
            _ => {
                open_braces = open_braces + usize::from(first == '{') - usize::from(first == '}');
                out.push_str(token);
            }
        }
    }
    // The end of the pattern closes any brace.
    out + &"}".repeat(open_braces)
}
