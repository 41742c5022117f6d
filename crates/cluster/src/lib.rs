//! Talks to Kubernetes: clients, discovery, watches, and the one door for writes. It knows nothing of Git or templates.

mod client;
mod cluster;
mod connector;
mod discovery;
mod door;
mod error;
mod fence;
mod live;
mod page;
mod registration;
mod shared;
mod throttle;
mod transport;
pub mod watch;

pub use client::{Call, Client, encode};
pub use cluster::{Census, Cluster};
pub use discovery::{Discovery, Resource};
pub use door::{Clearance, Door, Mode, Withheld};
pub use error::{Error, root_cause};
pub use fence::{Deadline, Fence};
pub use live::{KindCount, KindView, Live, Observer};
#[doc(hidden)]
pub use page::read_in_pieces;
pub use registration::{Credentials, ExecPolicy, Registration};
pub use throttle::urgently;
