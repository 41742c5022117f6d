//! A Jsonnet evaluator that gives the results of go-jsonnet 0.22, byte for byte.
//!
//! ```
//! use tiphys_jsonnet::{Argument, Evaluator, Program};
//!
//! let mut evaluator = Evaluator::default();
//! evaluator.ext_vars.insert("replicas".into(), Argument::Code("1 + 2".into()));
//! let value = evaluator.value(Program::Code { name: "example", code: "{ replicas: std.extVar('replicas') }" })?;
//! assert_eq!(value["replicas"], 3);
//! # Ok::<(), tiphys_jsonnet::Error>(())
//! ```
//!
//! An evaluation runs on the calling thread, reaches the outside only through its [`Importer`] and [`Natives`], stays
//! within its [`Limits`] and frees all its values when it returns. Evaluations share work through a [`ParseCache`].

mod cache;
mod error;
mod evaluator;
mod host;
mod importers;
mod limits;
mod output;
mod runtime;
mod stdlib;
mod syntax;
mod table;
mod text;

pub use cache::ParseCache;
pub use error::{Error, Location};
pub use evaluator::{Argument, Evaluator, Format, Program};
pub use host::{Found, Importer, Natives};
pub use importers::{DiskImporter, SnapshotImporter};
pub use limits::Limits;
