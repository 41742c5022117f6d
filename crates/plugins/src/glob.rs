//! Discovery by file name. Only the folders that a pattern passes through are listed.

use globset::{GlobBuilder, GlobMatcher};
use tiphys_snapshot::{EntryKind, Error, Snapshot, path};

#[derive(Clone, Debug)]
pub(crate) struct Glob {
    pub text: String,
    steps: Vec<Step>,
}

#[derive(Clone, Debug)]
enum Step {
    Name(String),
    Pattern(GlobMatcher),
    /// `**`: no folder or any number of them.
    Folders,
}

impl Glob {
    /// `**` is two stars, and braces are themselves.
    pub fn flat(text: &str) -> Result<Self, String> {
        Self::new(text, |segment| step(&segment.replace('{', "[{]").replace('}', "[}]")))
    }

    pub fn deep(text: &str) -> Result<Self, String> {
        Self::new(text, |segment| if segment == "**" { Ok(Step::Folders) } else { step(segment) })
    }

    fn new(text: &str, step: impl Fn(&str) -> Result<Step, String>) -> Result<Self, String> {
        let cleaned = path::clean(text.trim_start_matches('/'));
        let mut steps = cleaned.split('/').map(step).collect::<Result<Vec<_>, _>>()?;
        steps.dedup_by(|a, b| matches!((a, b), (Step::Folders, Step::Folders)));
        Ok(Self { text: text.into(), steps })
    }

    /// Whether a file or folder below `folder` matches.
    pub fn is_found(&self, files: &Snapshot, folder: &str) -> Result<bool, Error> {
        let mut ahead = vec![(folder.to_owned(), &self.steps[..])];
        while let Some((place, steps)) = ahead.pop() {
            let Some((step, rest)) = steps.split_first() else { return Ok(true) };
            if let Step::Name(name) = step {
                let place = path::join(&place, name);
                ahead.extend(or_nothing(files.kind(&place))?.map(|_| (place, rest)));
                continue;
            }
            for child in or_nothing(files.list(&place))? {
                match step {
                    Step::Pattern(pattern) if pattern.is_match(&child.name) => {
                        ahead.push((path::join(&place, &child.name), rest));
                    }
                    Step::Folders if child.kind == EntryKind::Folder => {
                        ahead.push((path::join(&place, &child.name), steps))
                    }
                    _ => {}
                }
            }
            ahead.extend(matches!(step, Step::Folders).then_some((place, rest)));
        }
        Ok(false)
    }
}

fn step(segment: &str) -> Result<Step, String> {
    if !segment.contains(['*', '?', '[', '{', '\\']) {
        return Ok(Step::Name(segment.into()));
    }
    let glob = GlobBuilder::new(segment).backslash_escape(true).build();
    glob.map(|glob| Step::Pattern(glob.compile_matcher())).map_err(|error| error.kind().to_string())
}

/// A path that leads nowhere matches nothing. Only a failure of the storage is an error.
fn or_nothing<T: Default>(answer: Result<T, Error>) -> Result<T, Error> {
    answer.or_else(|error| if matches!(error, Error::Unreadable { .. }) { Err(error) } else { Ok(T::default()) })
}
