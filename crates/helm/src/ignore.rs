//! `.helmignore`. It looks like `.gitignore`, but has no `**`, and `!x` ignores everything that is not `x`.

use tiphys_snapshot::{Kind, path};

use crate::{Error, Result};

/// Editors' hidden files are never templates.
const ALWAYS_IGNORED: &str = "templates/.?*";

#[derive(Default)]
pub(crate) struct Ignore(Vec<Rule>);

struct Rule {
    pattern: glob::Pattern,
    negated: bool,
    folders_only: bool,
    /// Matched against the whole path, not only its last name.
    anchored: bool,
}

impl Ignore {
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let lines = text.lines().chain([ALWAYS_IGNORED]).map(str::trim).zip(1..);
        let rules = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        let parsed =
            rules.map(|(line, number)| Rule::parse(line).map_err(|cause| Error::at(format!("{file}:{number}"), cause)));
        parsed.collect::<Result<_>>().map(Self)
    }

    /// `path` starts at the folder of the `.helmignore`.
    pub fn hides(&self, path: &str, kind: Kind) -> bool {
        let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        self.0.iter().any(|rule| {
            let matches = (kind == Kind::Folder || !rule.folders_only)
                && rule.pattern.matches_with(if rule.anchored { path } else { path::name(path) }, options);
            matches != rule.negated
        })
    }
}

impl Rule {
    fn parse(line: &str) -> Result<Self, &'static str> {
        if line.contains("**") {
            return Err("Helm does not support ** here");
        }
        let rule = line.strip_prefix('!').unwrap_or(line);
        let pattern = rule.strip_suffix('/').unwrap_or(rule);
        Ok(Self {
            pattern: glob::Pattern::new(&without_escapes(pattern.strip_prefix('/').unwrap_or(pattern)))
                .map_err(|error| error.msg)?,
            negated: rule.len() < line.len(),
            folders_only: pattern.len() < rule.len(),
            anchored: pattern.contains('/'),
        })
    }
}

/// Go writes `\*` and `[^a]` where the `glob` crate writes `[*]` and `[!a]`.
fn without_escapes(pattern: &str) -> String {
    let (mut out, mut characters) = (String::new(), pattern.chars().peekable());
    while let Some(c) = characters.next() {
        match c {
            '\\' => out.push_str(&glob::Pattern::escape(&String::from_iter(characters.next()))),
            '[' if characters.next_if_eq(&'^').is_some() => out.push_str("[!"),
            _ => out.push(c),
        }
    }
    out
}
