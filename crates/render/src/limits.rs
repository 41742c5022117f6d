//! What one render may use.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Error;

/// Sizes are in bytes. The deadline and the memory cap hold only in isolated workers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Time in a worker. Waiting for a worker or a fetch does not count.
    pub deadline: Duration,
    /// A worker's resident memory.
    pub memory: usize,
    /// The rendered objects together.
    pub output: usize,
    /// Levels of mappings and lists in an object.
    pub nesting: usize,
    /// What YAML aliases may add to one file.
    pub aliases: usize,
    /// All cached renders together.
    pub cache: usize,
    /// The wait before a render that was stopped at a limit runs again on the same inputs. It doubles each time.
    pub backoff: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        let yaml = tiphys_yaml::Limits::default();
        Self {
            deadline: Duration::from_secs(60),
            memory: 1 << 30,
            output: 256 << 20,
            nesting: yaml.nesting,
            aliases: yaml.alias_bytes,
            cache: 256 << 20,
            backoff: Duration::from_secs(15 * 60),
        }
    }
}

impl Limits {
    pub(crate) fn yaml(&self) -> tiphys_yaml::Limits {
        tiphys_yaml::Limits { nesting: self.nesting, alias_bytes: self.aliases }
    }

    pub(crate) fn check_output(&self, bytes: usize) -> Result<(), Error> {
        if bytes > self.output {
            return Err(Error::new(format!("the render passed its output limit of {}", size_text(self.output))));
        }
        Ok(())
    }
}

pub(crate) fn size_text(bytes: usize) -> String {
    let unit = [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter().find(|(bits, _)| bytes.is_multiple_of(1 << bits));
    unit.map_or_else(|| format!("{bytes} bytes"), |(bits, name)| format!("{} {name}", bytes >> bits))
}
