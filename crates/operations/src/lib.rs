//! What a signed-in caller can do, whatever the protocol. Each operation checks the caller's rights, changes things only
//! by writing to the hub, and records who did what. Nothing that it returns holds a credential or a Secret's value.

mod addons;
mod applications;
mod audit;
mod error;
mod projects;
mod registry;
pub mod requests;
mod sets;
mod store;

use std::sync::Arc;
use std::time::Duration;

pub use addons::{Addons, Profile};
pub use applications::{
    AppRef, ChartDetails, Deletion, Filter, LogLine, LogOrder, PatchKind, ResourceRef, RevisionMetadata, RevisionQuery,
    RollbackOrder, SyncOrder, Windows, Writing,
};
pub use audit::Reason;
pub use error::{Error, Result};
pub use registry::{Cluster, ClusterId, ClusterInfo, ClusterNames, Connection, ConnectionStatus, Entry};
pub use sets::{Held, SetFilter, SetNotice};
pub use store::{edit, typed};
use tiphys_controller::view::Viewer;
pub use tiphys_controller::view::{
    Managed, Manifests, Networking, Node, PlannedStep, Preview, Reference, Removal, Tree, Verb,
};
use tiphys_controller::{Engine, Setup};
pub use tiphys_controller::{Notice, NoticeKind, Record, StoredSet};

/// How long a write waits for the watches, so that a read right after it shows it.
const LONGEST_WATCH_LAG: Duration = Duration::from_secs(5);

/// Clones share everything.
#[derive(Clone)]
pub struct Operations {
    engine: Arc<Engine>,
    viewer: Arc<Viewer>,
    probes: Arc<registry::Probes>,
}

impl Operations {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self { viewer: Arc::new(Viewer::new(engine.clone())), probes: Arc::default(), engine }
    }

    /// The control namespace.
    pub fn namespace(&self) -> &str {
        &self.engine.config().namespace
    }

    async fn await_setup(&self, shows_it: impl Fn(&Setup) -> bool) {
        let mut setups = self.engine.setups();
        drop(tokio::time::timeout(LONGEST_WATCH_LAG, setups.wait_for(|setup| shows_it(setup))).await);
    }
}
