//! `--target`: which objects to keep.

use serde_json::Value;
use tiphys_model::ObjectExt;

use crate::sprig::regex_matches;
use crate::{Error, Result};

/// Regular expressions over `Kind/name`. The default keeps everything.
#[derive(Clone, Debug, Default)]
pub struct Targets {
    wanted: Vec<String>,
    unwanted: Vec<String>,
}

impl Targets {
    /// Each matches the whole text in any case. A leading `!` excludes.
    pub fn parse(expressions: &[String]) -> Result<Self> {
        let mut targets = Self::default();
        for given in expressions {
            let (list, expression) = match given.strip_prefix('!') {
                Some(expression) => (&mut targets.unwanted, expression),
                None => (&mut targets.wanted, given.as_str()),
            };
            let pattern = format!("(?i)^{expression}$");
            regex_matches(&pattern, "").map_err(|_| Error::at(given, "this target is not a regular expression"))?;
            list.push(pattern);
        }
        Ok(targets)
    }

    /// As in Tanka, an exclusion lets in whatever it does not exclude, whether or not that is wanted too.
    pub(crate) fn admit(&self, object: &Value) -> bool {
        let is_in = |patterns: &[String]| {
            let identity = format!("{}/{}", object["kind"].text(), object.name());
            patterns.iter().any(|pattern| regex_matches(pattern, &identity).unwrap_or(false))
        };
        if self.unwanted.is_empty() { self.wanted.is_empty() || is_in(&self.wanted) } else { !is_in(&self.unwanted) }
    }
}
