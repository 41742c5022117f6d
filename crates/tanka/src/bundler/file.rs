//! `jsonnetfile.json` and its lock, which have one shape.

use serde::{Deserialize, Serialize};
use tiphys_snapshot::{Kind, Snapshot, path};

use super::address::{Address, is_plain_path, parse_uri};
use crate::decode::{decode, is_default, parse_json, respell};
use crate::{Error, Result};

pub const JSONNETFILE: &str = "jsonnetfile.json";
pub const LOCK_FILE: &str = "jsonnetfile.lock.json";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Jsonnetfile {
    version: u32,
    pub dependencies: Vec<Dependency>,
    /// Whether packages can also be imported by their last name alone.
    pub legacy_imports: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dependency {
    pub source: Source,
    /// A branch, tag or commit; in a lock, the commit.
    #[serde(default)]
    pub version: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub sum: String,
    /// Leaves out the package's own dependencies.
    #[serde(default, skip_serializing_if = "is_default")]
    pub single: bool,
    /// Replaces the last name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Git(GitSource),
    /// `directory` starts at the jsonnetfile that names it.
    Local {
        directory: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GitSource {
    pub remote: String,
    #[serde(default)]
    pub subdir: String,
}

impl Default for Jsonnetfile {
    fn default() -> Self {
        Self { version: 1, dependencies: Vec::new(), legacy_imports: true }
    }
}

impl Jsonnetfile {
    pub fn read(files: &Snapshot, file: &str) -> Result<Option<Self>> {
        let is_there = files.kind(file)? == Some(Kind::File);
        is_there.then(|| Self::parse(file, &files.read_text(file)?)).transpose()
    }

    /// An empty file lists nothing.
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        if text.trim_start_matches('\u{feff}').trim().is_empty() {
            return Ok(Self::default());
        }
        let mut written = parse_json(file, text)?;
        respell(&mut written, "version dependencies legacyImports");
        let mut parsed: Self = decode(file, written)?;
        if parsed.version > 1 {
            return Err(Error::at(file, format!("version {} is not supported; the newest is 1", parsed.version)));
        }
        for (index, dependency) in parsed.dependencies.iter_mut().enumerate() {
            dependency.settle().map_err(|cause| Error::at(file, format!("dependencies[{index}]: {cause}")))?;
        }
        Ok(Self { version: 1, ..parsed })
    }

    pub fn lock_of(dependencies: Vec<Dependency>) -> Self {
        Self { dependencies, legacy_imports: false, ..Self::default() }
    }

    /// As jb writes it. Files that list the same packages give the same text.
    pub fn to_text(&self) -> String {
        let mut sorted = self.clone();
        sorted.dependencies.sort_by_cached_key(Dependency::package);
        serde_json::to_string_pretty(&sorted).unwrap_or_default() + "\n"
    }

    pub fn find(&self, package: &str) -> Option<&Dependency> {
        self.dependencies.iter().rev().find(|dependency| dependency.package() == package)
    }

    pub fn remove(&mut self, package: &str) {
        self.dependencies.retain(|dependency| dependency.package() != package);
    }
}

impl Dependency {
    /// A package as `jb install` takes it: a folder of `files`, or a Git address.
    pub fn from_uri(files: &Snapshot, uri: &str) -> Result<Self> {
        let (source, version) = match parse_uri(uri) {
            Some((git, version)) => (Source::Git(git), version),
            None if !uri.is_empty() && files.kind(uri)? == Some(Kind::Folder) => {
                (Source::Local { directory: path::clean(uri) }, "")
            }
            None => {
                return Err(Error::at(uri, "neither a folder nor a package such as host/owner/repo/folder@version"));
            }
        };
        let (sum, single, name) = Default::default();
        let mut dependency = Self { source, version: version.into(), sum, single, name };
        dependency.settle().map_err(|cause| Error::at(uri, cause))?;
        Ok(dependency)
    }

    /// Brings the fields into the form in which jb writes them, and refuses those that would lead out of `vendor/`.
    pub fn settle(&mut self) -> Result<(), &'static str> {
        if let Source::Git(GitSource { remote, subdir }) = &mut self.source {
            *remote = Address::parse(remote).ok_or("remote is not a Git address, or holds credentials")?.url();
            *subdir = path::clean(subdir.trim_start_matches('/'));
        }
        if !is_plain_path(&self.package()) || !is_plain_path(&self.legacy_name()) {
            return Err("this package would lie outside vendor/, or has no name; check subdir, directory and name");
        }
        if self.name == path::name(&self.package()) {
            self.name.clear();
        }
        Ok(())
    }

    /// Its path in `vendor/`.
    pub fn package(&self) -> String {
        match &self.source {
            Source::Git(GitSource { remote, subdir }) => {
                let repository = Address::parse(remote).map(|address| address.name()).unwrap_or_default();
                if subdir.is_empty() { repository } else { format!("{repository}/{subdir}") }
            }
            Source::Local { directory } => path::name(&path::clean(directory)).into(),
        }
    }

    pub fn legacy_name(&self) -> String {
        if self.name.is_empty() { path::name(&self.package()).into() } else { self.name.clone() }
    }
}
