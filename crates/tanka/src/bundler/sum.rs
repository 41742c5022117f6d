//! jb's checksum: the contents of a package's files, depth first and by name. Names and modes are not in it.

use std::cell::RefCell;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};
use tiphys_snapshot::{ContentId, EntryKind, Snapshot, path};

use crate::Result;
use crate::layout::below;

/// The sums of the packages seen so far, so that each is read once for all projects.
#[derive(Default)]
pub struct Sums(RefCell<FxHashMap<(ContentId, String), String>>);

impl Sums {
    pub fn of(&self, files: &Snapshot, folder: &str) -> Result<String> {
        // The commit pins these files, so a render need not record each of them.
        let files = files.unread();
        let Some((_, root)) = files.store() else { return sum(&files, folder) };
        let key = (root, folder.to_owned());
        if let Some(known) = self.0.borrow().get(&key) {
            return Ok(known.clone());
        }
        sum(&files, folder).inspect(|sum| drop(self.0.borrow_mut().insert(key, sum.clone())))
    }
}

fn sum(files: &Snapshot, folder: &str) -> Result<String> {
    let (mut hash, top) = (Sha256::new(), files.canonical(folder)?);
    let mut ahead = vec![(top.clone(), EntryKind::Folder)];
    while let Some((place, kind)) = ahead.pop() {
        match kind {
            EntryKind::Folder => {
                let children = files.list(&place)?.into_iter().rev();
                ahead.extend(children.map(|child| (path::join(&place, &child.name), child.kind)));
            }
            EntryKind::File => hash.update(files.read(&place)?),
            // jb stops without a word at a link that leads to no file of the package, and locks hold that sum.
            EntryKind::Link => match files.file(&place).ok().filter(|file| below(&top, &file.path).is_some()) {
                Some(file) => hash.update(files.load(&file)?),
                None => break,
            },
        }
    }
    Ok(BASE64_STANDARD.encode(hash.finalize()))
}
