//! What Tanka and jsonnet-bundler do, from a [`Snapshot`](tiphys_snapshot::Snapshot) to objects.
//!
//! A [`Layout`] says where an environment is. A [`Tanka`] evaluates it, and [`Loaded::objects`] turns the result into
//! Kubernetes objects. Packages and charts that are not committed come through
//! [`Remotes`](tiphys_snapshot::Remotes) and are read in place: nothing here writes a file.

pub mod bundler;
mod chartfile;
mod decode;
mod environment;
mod error;
mod evaluate;
mod extract;
mod generated;
mod layout;
mod naming;
mod natives;
mod process;
mod project;
mod sprig;
mod targets;

pub use environment::{Environment, TANKA_VERSION};
pub use error::Error;
pub use evaluate::{Caches, Notes, Settings, Tanka};
pub use generated::Generated;
pub use layout::{ENTRY_FILE, Layout, entry_files};
pub use naming::FileNames;
pub use natives::indent_json;
pub use process::{Loaded, refuse_environments};
pub use sprig::go_json;
pub use targets::Targets;

type Result<T, E = Error> = std::result::Result<T, E>;
