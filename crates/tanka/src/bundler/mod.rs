//! jsonnet-bundler: which packages a project gets, and where they appear in its `vendor/`.

mod address;
mod file;
mod resolve;
mod sum;
mod vendor;

pub use file::{Dependency, GitSource, JSONNETFILE, Jsonnetfile, LOCK_FILE, Source};
pub use resolve::Resolver;
pub use sum::Sums;
pub use vendor::{Origin, Package, Vendor};
