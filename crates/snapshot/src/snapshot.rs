use std::io;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::disk::Disk;
use crate::past::Past;
use crate::reads::{Question, Reads};
use crate::store::{ContentId, EntryKind, Store};
use crate::tree::Tree;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}: no such file or folder")]
    Missing(String),
    #[error("{0} is a folder, not a file")]
    NotAFile(String),
    #[error("{0} is a file, not a folder")]
    NotAFolder(String),
    #[error("{0} leads outside the repository")]
    Outside(String),
    #[error("{0}: too many levels of symbolic links")]
    LinkLoop(String),
    #[error("{path}:{line}: not UTF-8 text; save the file as UTF-8")]
    NotText { path: String, line: usize },
    #[error("cannot read {path}: {cause}")]
    Unreadable { path: String, cause: io::Error },
}

/// What a path names, once links are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    File,
    Folder,
}

/// A file that exists. Its content is loaded only on request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// With every link and `..` resolved.
    pub path: String,
    pub id: ContentId,
}

/// One name in a folder. A link is listed as a link, not followed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Child {
    pub name: String,
    pub kind: EntryKind,
}

pub(crate) struct Node {
    pub path: String,
    pub kind: Kind,
    pub id: ContentId,
}

pub(crate) trait Files: Send + Sync {
    fn find(&self, path: &str) -> Result<Node, Error>;
    fn children(&self, folder: &Node) -> io::Result<Vec<Child>>;
    fn content(&self, file: &File) -> io::Result<Bytes>;
    fn store(&self) -> Option<(Arc<dyn Store>, ContentId)>;
}

/// A tree of files, and the record of what was asked of it. Clones share one record.
///
/// In a stored tree, paths start at its root (the empty path); absolute paths, and links or `..` that climb past the
/// root, are [`Error::Outside`]. On [disk](Self::disk), paths mean what they mean to the operating system.
#[derive(Clone)]
pub struct Snapshot {
    files: Arc<dyn Files>,
    reads: Arc<Mutex<Reads>>,
}

impl Snapshot {
    pub fn new(store: Arc<dyn Store>, root: ContentId) -> Self {
        Self { files: Arc::new(Tree { store, root }), reads: Arc::default() }
    }

    /// The whole local disk, for commands that a user runs on their own files.
    pub fn disk() -> Self {
        Self { files: Arc::new(Disk), reads: Arc::default() }
    }

    /// The disk, with the canonical `folder`, which holds the tree `now`, holding `then` instead.
    pub fn disk_as_of(folder: std::path::PathBuf, then: &Self, now: &Self) -> Self {
        Self {
            files: Arc::new(Past { folder, then: then.files.clone(), now: now.files.clone() }),
            reads: Arc::default(),
        }
    }

    /// The same files with an empty record of their own.
    pub fn unread(&self) -> Self {
        Self { files: self.files.clone(), reads: Arc::default() }
    }

    /// The storage and root folder behind this tree, unless it is the disk.
    pub fn store(&self) -> Option<(Arc<dyn Store>, ContentId)> {
        self.files.store()
    }

    /// Everything asked so far.
    pub fn reads(&self) -> Reads {
        self.reads.lock().clone()
    }

    /// Looks at the record without copying it. `look` must not use this snapshot.
    pub fn with_reads<T>(&self, look: impl FnOnce(&Reads) -> T) -> T {
        look(&self.reads.lock())
    }

    /// Whether this tree answers as `reads` recorded. If so they are recorded here too, since the caller is about to
    /// reuse a result that depends on them.
    pub fn adopt(&self, reads: &Reads) -> bool {
        let same = reads.hold_in(self);
        if same {
            self.reads.lock().extend(reads);
        }
        same
    }

    /// Records what was just asked of these same files through [`Self::unread`], a failure of storage included.
    pub fn absorb(&self, reads: &Reads) {
        self.reads.lock().extend(reads);
    }

    /// What is at `path`, or `None`. Does not make a render depend on the content.
    pub fn kind(&self, path: &str) -> Result<Option<Kind>, Error> {
        match self.find(Question::Kind, path) {
            Ok(node) => Ok(Some(node.kind)),
            Err(Error::Missing(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// `path` with every link and `..` resolved. On disk the result is absolute.
    pub fn canonical(&self, path: &str) -> Result<String, Error> {
        Ok(self.find(Question::Kind, path)?.path)
    }

    /// Identifies a file without loading it. A render depends on its content from here on.
    pub fn file(&self, path: &str) -> Result<File, Error> {
        match self.find(Question::Content, path)? {
            Node { path, kind: Kind::File, id } => Ok(File { path, id }),
            _ => Err(Error::NotAFile(path.into())),
        }
    }

    pub fn load(&self, file: &File) -> Result<Bytes, Error> {
        self.files.content(file).map_err(|cause| self.unreadable(&file.path, cause))
    }

    pub fn read(&self, path: &str) -> Result<Bytes, Error> {
        self.load(&self.file(path)?)
    }

    pub fn read_text(&self, path: &str) -> Result<String, Error> {
        as_text(path, &self.read(path)?).map(String::from)
    }

    /// A folder's children, sorted bytewise by name.
    pub fn list(&self, path: &str) -> Result<Vec<Child>, Error> {
        let listed = self.children(path);
        self.reads.lock().note(Question::Children, path, Reads::answer_of_listing(&listed));
        listed
    }

    fn find(&self, question: Question, path: &str) -> Result<Node, Error> {
        let found = self.files.find(path);
        self.reads.lock().note(question, path, Reads::answer_of_node(question, &found));
        found
    }

    fn children(&self, path: &str) -> Result<Vec<Child>, Error> {
        let node = self.files.find(path)?;
        if node.kind != Kind::Folder {
            return Err(Error::NotAFolder(path.into()));
        }
        self.files.children(&node).map_err(|cause| Error::Unreadable { path: path.into(), cause })
    }

    fn unreadable(&self, path: &str, cause: io::Error) -> Error {
        self.reads.lock().spoil();
        Error::Unreadable { path: path.into(), cause }
    }

    /// The answer to a recorded question, without recording it again.
    pub(crate) fn answer(&self, question: Question, path: &str) -> Option<ContentId> {
        match question {
            Question::Children => Reads::answer_of_listing(&self.children(path)),
            _ => Reads::answer_of_node(question, &self.files.find(path)),
        }
    }
}

/// The `content` of the file at `path`, as text.
pub fn as_text<'a>(path: &str, content: &'a [u8]) -> Result<&'a str, Error> {
    str::from_utf8(content).map_err(|error| {
        let line = content[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
        Error::NotText { path: path.into(), line }
    })
}
