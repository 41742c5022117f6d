//! What a program reaches outside itself: files and native functions.

use serde_json::Value;
use tiphys_snapshot::{self as snapshot, ContentId, Snapshot, path};

/// A file that an import led to.
#[derive(Clone, Debug)]
pub struct Found {
    /// Its `std.thisFile`, its name in errors, and the `from` of its own imports. One path is evaluated once.
    pub path: String,
    /// Equal ids promise equal content, which is then parsed once for all evaluations that share a cache.
    pub id: ContentId,
}

/// Answers `import`, `importstr` and `importbin`. Errors are messages for the user.
pub trait Importer {
    /// Finds `path` as written in the file `from`. For code that is in no file, `from` is empty.
    fn find(&self, from: &str, path: &str) -> Result<Found, String>;

    fn load(&self, file: &Found) -> Result<Vec<u8>, String>;
}

/// Answers `std.native`.
pub trait Natives {
    /// The parameter names of the function `name`, if there is one.
    fn parameters(&self, name: &str) -> Option<&[&str]>;

    /// Calls it with one argument for each parameter.
    fn call(&self, name: &str, arguments: Vec<Value>) -> Result<Value, String>;
}

/// Imports from a [`Snapshot`]: beside the importing file first, then from each library folder in order.
pub struct SnapshotImporter {
    pub files: Snapshot,
    pub libraries: Vec<String>,
}

impl Importer for SnapshotImporter {
    fn find(&self, from: &str, wanted: &str) -> Result<Found, String> {
        let folders = || std::iter::once(path::parent(from)).chain(self.libraries.iter().map(String::as_str));
        let mut refusal = None;
        for folder in folders() {
            let path = path::join(folder, wanted);
            match self.files.file(&path) {
                Ok(file) => return Ok(Found { path, id: file.id }),
                Err(snapshot::Error::Missing(_)) => {}
                // `../x` may climb out of the tree from one folder and still be found from a deeper one.
                Err(outside @ snapshot::Error::Outside(_)) => refusal = refusal.or(Some(outside.to_string())),
                Err(error) => return Err(error.to_string()),
            }
        }
        let searched: Vec<_> = folders().map(|folder| if folder.is_empty() { "." } else { folder }).collect();
        Err(refusal.unwrap_or_else(|| format!("no such file in {}", searched.join(", "))))
    }

    fn load(&self, file: &Found) -> Result<Vec<u8>, String> {
        self.files.read(&file.path).map(Vec::from).map_err(|error| error.to_string())
    }
}
