//! Talks to Kubernetes: clients, discovery, watches, and the one door for writes. It knows nothing of Git or templates.

mod client;
mod cluster;
mod discovery;
mod door;
mod error;
mod live;
mod registration;
mod transport;
pub mod watch;

pub use client::{Call, Client, encode};
pub use cluster::Cluster;
pub use discovery::{Discovery, Resource};
pub use door::{Clearance, Door, Mode, Withheld};
pub use error::Error;
pub use live::{KindView, Live, Observer};
pub use registration::{Credentials, ExecPolicy, Registration};
