//! Real Kubernetes control planes and Git repositories on loopback, for tests and the demo.
//!
//! Every call blocks, and may be made from any thread, including one that runs an async runtime. Servers and files
//! disappear when their owner is dropped or this process dies, even by `SIGKILL`.

mod api;
mod authority;
mod background;
pub mod browser;
mod cluster;
mod controller;
pub mod faults;
mod git;
mod kubelet;
mod pods;
mod process;
pub mod programs;
mod store;
mod testbed;
pub mod usage;
mod wait;

pub use api::{Api, Refusal};
pub use authority::KeyedCertificate;
pub use cluster::{Cluster, Write};
pub use controller::{Controller, Installation};
pub use git::{GitServer, Outage, Repository};
pub use kubelet::{Kubelet, OUTCOME};
pub use pods::Pods;
pub use process::{Process, Scratch, free_address};
pub use rustix::process::Signal;
pub use testbed::Testbed;
pub use wait::eventually;
