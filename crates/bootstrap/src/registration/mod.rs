//! Registers a cluster from its `cluster.yaml` and `secrets.yaml`, in the format of NCSA's taloscluster.
//!
//! [`Config::read`] refuses or accepts the files, [`Config::render`] gives the objects, and [`Config::step`] says what
//! becomes of each live one.

mod config;
mod files;
mod objects;
mod outline;
mod section;
mod steps;
mod validate;
mod values;

pub use config::{Cloud, Config, Facts, rancher_id};
pub use files::{CLUSTER_FILE, SECRETS_FILE};
pub use objects::{Id, Rendered, cinder_namespace};
pub use section::{Refusal, Refusals};
pub use steps::{Step, check_deletion};
