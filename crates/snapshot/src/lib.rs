//! An immutable file tree that records what was read.
//!
//! Renderers see files only through a [`Snapshot`]. Every look-up is noted in [`Reads`], so a render stays valid for
//! any later tree in which the same look-ups give the same answers.

pub mod archive;
pub mod checkout;
mod disk;
mod footprint;
mod memory;
mod past;
pub mod path;
mod reads;
mod remote;
mod snapshot;
mod store;
mod tree;

pub use footprint::Footprint;
pub use memory::MemoryTree;
pub use reads::Reads;
pub use remote::{Fetched, NoRemotes, Remote, RemoteError, Remotes};
pub use snapshot::{Child, Error, File, Kind, Snapshot, as_text};
pub use store::{ContentId, Entry, EntryKind, Store};
