//! What the run itself does, to be read beside the replicas' logs.

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::Result;

pub struct Log(File);

impl Log {
    pub fn create(path: &Path) -> Result<Self> {
        Ok(Self(File::options().create_new(true).append(true).open(path)?))
    }

    pub fn note(&self, event: impl Display) -> Result<()> {
        Ok((&self.0).write_all(format!("{} {event}\n", now()).as_bytes())?)
    }
}

pub fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}
