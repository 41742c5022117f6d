//! Sources against real servers on loopback: `git http-backend`, OpenSSH and a container registry.

#![allow(clippy::unwrap_used, clippy::panic)]

mod cache;
mod charts;
mod credentials;
mod git;
mod oci;
mod rig;
mod server;
mod ssh;
mod submodules;
mod webhooks;
