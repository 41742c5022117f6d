//! What a program reaches outside itself: files and native functions.

use serde_json::Value;
use tiphys_snapshot::ContentId;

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
