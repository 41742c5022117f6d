//! Keeps Applications delivered. It gathers what the planner needs, carries out what the planner decides, and writes
//! the status. It serves no HTTP.

mod addons;
mod attendant;
mod automation;
mod background;
mod claims;
mod comparer;
mod consignment;
mod deletion;
mod delivery;
mod destination;
mod driver;
mod engine;
mod events;
mod feed;
mod handover;
mod hub;
mod lanes;
mod ledger;
mod meter;
mod mirror;
mod orphans;
mod problem;
mod reconcile;
mod rehearsal;
mod replicas;
mod repositories;
mod sets;
mod setup;
mod standing;
mod target;
pub mod view;
mod writer;

pub use addons::AddonOptions;
pub use consignment::{Consignment, Keeper};
pub use delivery::{Record, instance_name, read_application};
pub use engine::{Config, Engine, StartError};
pub use events::event_call;
pub use feed::{Notice, NoticeKind};
pub use hub::applications_path;
pub use meter::{MeteredApplication, MeteredCluster, Reading};
pub use problem::{Cause, Problem};
pub use rehearsal::{Change, Rehearsal};
pub use replicas::ReplicaOptions;
pub use sets::Stored as StoredSet;
pub use setup::{SERVER_CERTIFICATE, Setup, secret_data};

/// Enough for the deepest object that an API server accepts. Only the pages that are used take memory.
pub const STACK_BYTES: usize = 64 << 20;

fn now() -> tiphys_model::Time {
    jiff::Timestamp::now().into()
}
