//! Git repositories, Helm repositories and OCI registries as Snapshots, and the credentials that reach them.
//!
//! Everything cached is filed under the credentials that fetched it, and is handed out only after the server has
//! accepted those credentials again, recently enough for the caller.

mod address;
pub mod api;
mod cache;
mod charts;
mod disk;
mod error;
mod fresh;
#[doc(hidden)]
pub mod fuzzing;
mod git;
mod http;
mod keyring;
mod login;
mod meter;
mod options;
mod probe;
mod sources;
mod ssh;
pub mod webhook;

pub use address::normalize_url;
pub use error::{Cause, Error};
pub use keyring::{Access, Keyring, RepositorySecret};
pub use meter::{RequestCounts, Requests};
pub use options::{LocalPaths, Options};
pub use probe::CommitFacts;
pub use sources::Sources;
pub use webhook::WebhookSecrets;
