//! Every decision about a delivery: what differs, what a sync does and in which order, and what may be deleted.
//!
//! Synchronous and pure. It has no clients and no clock: live state and the time are passed in.

pub mod automation;
pub mod cascade;
pub mod compare;
mod comparison;
pub mod dependencies;
mod desired;
mod directives;
mod ignore;
mod jq;
pub mod lenience;
pub mod mask;
pub mod operation;
mod order;
pub mod ownership;
mod path;

mod plan;
mod progress;
mod project;
pub mod report;
mod settings;
mod source_type;
mod summary;
mod tracking;
pub mod validation;
mod windows;

pub use comparison::{Comparison, Entry, Obstacle, Owner, Seen, Verdict};
pub use desired::{Desired, Placement, Wanted, digest};
pub use directives::{Consent, Directives, Propagation, SyncOptions};
pub use ignore::IgnoreRules;
pub use plan::{Action, Method, Plan, Request, Step};
pub use progress::{Next, Results};
pub use project::{ClusterIdentity, Project};
pub use settings::Settings;
pub use source_type::check_source_types;
pub use tiphys_model::Pattern;
pub use tracking::{Mark, Tracking};
pub use windows::Window;
