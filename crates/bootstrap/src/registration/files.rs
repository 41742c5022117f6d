//! Which files of a cluster's folder count.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io;

use super::outline::{self, Node};
use super::section::{Refusal, Section};

pub const CLUSTER_FILE: &str = "cluster.yaml";
pub const SECRETS_FILE: &str = "secrets.yaml";

pub(super) struct Files {
    /// Each file's name and its top mapping.
    pub roots: Vec<(String, Node)>,
    /// `include` lists the files, and so any key may be in any of them.
    pub are_included: bool,
    /// Every file could be read, so a key that is not found is truly absent.
    pub are_whole: bool,
}

impl Files {
    pub fn load(read: impl Fn(&str) -> io::Result<String>, refusals: &RefCell<Vec<Refusal>>) -> Self {
        let mut files = Self { roots: Vec::new(), are_included: false, are_whole: true };
        files.add(CLUSTER_FILE, read(CLUSTER_FILE), refusals);
        let secrets =
            Some(read(SECRETS_FILE)).filter(|it| !it.as_ref().is_err_and(|it| it.kind() == io::ErrorKind::NotFound));
        let include = files.top(refusals).get("include");
        if !include.is_present() {
            secrets.into_iter().for_each(|text| files.add(SECRETS_FILE, text, refusals));
            return files;
        }
        let names: BTreeSet<String> = include.words().iter().map(|name| name.trim_start_matches("./").into()).collect();
        if secrets.is_some() && !names.contains(SECRETS_FILE) {
            include.refuse(&format!("must list {SECRETS_FILE}, which would otherwise be ignored"));
        }
        files.are_included = true;
        names.iter().filter(|name| *name != CLUSTER_FILE).for_each(|name| files.add(name, read(name), refusals));
        files
    }

    pub fn top<'a>(&'a self, refusals: &'a RefCell<Vec<Refusal>>) -> Section<'a> {
        Section::top(self.roots.iter().map(|(name, root)| (name.as_str(), root)).collect(), refusals)
    }

    fn add(&mut self, name: &str, text: io::Result<String>, refusals: &RefCell<Vec<Refusal>>) {
        match root(text) {
            Ok(root) => self.roots.extend(root.map(|root| (name.into(), root))),
            Err((line, cause)) => {
                self.are_whole = false;
                refusals.borrow_mut().push(Refusal { file: name.into(), line, cause });
            }
        }
    }
}

fn root(text: io::Result<String>) -> Result<Option<Node>, (usize, String)> {
    let text = text.map_err(|error| (0, format!("cannot be read: {error}")))?;
    let mut documents = outline::read(&text).map_err(|error| (error.line, error.cause))?.into_iter();
    match (documents.next(), documents.next()) {
        (_, Some(second)) => Err((second.line, "a second document starts here, and the file may hold only one".into())),
        (Some(root), _) if root.entries().is_none() => {
            Err((root.line, format!("the file must be a mapping, and is {}", root.description())))
        }
        (root, _) => Ok(root),
    }
}
