//! Config management plugins: programs of the operator's own that turn a folder into manifests.
//!
//! [`Plugins`] holds those that run as confined child processes and finds the sidecars that listen on sockets. A
//! [`Roster`] chooses among them as Argo CD does. [`Server`] is a sidecar's end of the protocol.

mod authority;
mod command;
mod config;
mod confinement;
mod environment;
mod error;
mod glob;
mod local;
mod protocol;
mod request;
mod roster;
mod server;
mod sidecar;
mod workspace;

pub use config::Config;
pub use confinement::Confinement;
pub use environment::{Environment, git_variables, parameter_variables};
pub use error::Error;
pub use protocol::check_stream;
pub use request::{Limits, Request};
pub use roster::{Choice, Options, Plugin, Plugins, Roster, has_version};
pub use server::Server;

/// Where Argo CD's sidecars listen, and the variable that moves it.
pub const SOCKET_FOLDER: &str = "/home/argocd/cmp-server/plugins";
pub const SOCKET_FOLDER_VARIABLE: &str = "ARGOCD_PLUGINSOCKFILEPATH";

type Result<T, E = Error> = std::result::Result<T, E>;
