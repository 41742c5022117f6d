//! What a `vendor/` holds once everything is installed.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use tiphys_snapshot::{Snapshot, path};

use super::{Dependency, Jsonnetfile};
use crate::layout::{ancestors, below};
use crate::project::Place;

/// Local packages may be links to links, and a circle of them must end.
const MOST_LINKS: usize = 40;

pub struct Vendor {
    pub(super) files: Snapshot,
    /// The path of `vendor/` itself.
    pub folder: String,
    /// By their path in it, in the order in which they were met.
    pub packages: IndexMap<String, Package>,
    /// Short names, and the packages that they lead to.
    pub legacy_links: BTreeMap<String, String>,
    pub warnings: Vec<String>,
}

pub struct Package {
    /// As the lock records it.
    pub locked: Dependency,
    pub origin: Origin,
}

pub enum Origin {
    /// It is in `vendor/` already, with the locked sum.
    Installed,
    Fetched {
        files: Snapshot,
        folder: String,
    },
    /// A link to this folder of the project, which may itself be in `vendor/`.
    Local {
        folder: String,
    },
}

impl Vendor {
    pub fn lock(&self) -> Jsonnetfile {
        Jsonnetfile::lock_of(self.packages.values().map(|package| package.locked.clone()).collect())
    }

    /// Where the project's path `wanted` really is.
    pub(crate) fn locate(&self, wanted: &str) -> Place {
        let mut wanted = wanted.to_owned();
        for _ in 0..MOST_LINKS {
            let Some(inside) = below(&self.folder, &wanted) else { break };
            let is_known = |name: &&str| self.packages.contains_key(*name) || self.legacy_links.contains_key(*name);
            let Some(name) = ancestors(inside).find(is_known) else { break };
            let rest = below(name, inside).unwrap_or_default();
            wanted = match self.packages.get(name).map(|package| &package.origin) {
                Some(Origin::Installed) => break,
                Some(Origin::Fetched { files, folder }) => {
                    return Place { files: files.clone(), path: path::join(folder, rest) };
                }
                Some(Origin::Local { folder }) => path::join(folder, rest),
                None => path::join(&path::join(&self.folder, &self.legacy_links[name]), rest),
            };
        }
        Place { files: self.files.clone(), path: wanted }
    }

    /// The first package to want a short name keeps it.
    pub(super) fn link_legacy_names(&mut self) {
        for (package, Package { locked, origin }) in &self.packages {
            if matches!(origin, Origin::Local { .. }) {
                continue;
            }
            let name = locked.legacy_name();
            let overlaps = |other: &&String| below(&name, other).or(below(other, &name)).is_some();
            match self.packages.keys().chain(self.legacy_links.keys()).find(overlaps) {
                Some(_) => self.warnings.push(format!("{package} cannot be imported as {name}, which is taken")),
                None => drop(self.legacy_links.insert(name, package.clone())),
            }
        }
    }
}
