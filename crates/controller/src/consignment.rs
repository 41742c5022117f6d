//! Deliveries that are not Applications on the hub. They take the same path from the comparison on.

use std::sync::Arc;

use futures::future::BoxFuture;
use tiphys_cluster::{Error, Registration};
use tiphys_model::{Application, Manifest};
use tiphys_plan::Project;

use crate::delivery::{Delivery, Record};
use crate::{Engine, now};

/// Stands in for the hub as the home of a delivery's status.
pub trait Keeper: Send + Sync {
    /// Called with each change, and awaited before any step that a restart must know of. `status.resources` is the
    /// inventory: give it back in [`Engine::consign`] after a restart. A deleted Application with no finalizers is the last call.
    fn keep(&self, app: Application) -> BoxFuture<'static, Result<(), Error>>;
}

/// What an Application's spec would otherwise lead to.
pub struct Consignment {
    pub project: Arc<Project>,
    /// Pass the same `Arc` while nothing changes: another one means new connections and watches.
    pub cluster: Arc<Registration>,
    /// An error is reported, and deletes nothing.
    pub manifests: Result<Arc<[Manifest]>, String>,
    /// Changes whenever the manifests do.
    pub revision: String,
    pub keeper: Arc<dyn Keeper>,
}

impl Engine {
    /// Begins or updates a delivery. `name` goes into its objects' marks, and so holds no colon. Of `app`, the sources
    /// and the destination's cluster are only for show, and the status counts only the first time.
    pub fn consign(self: &Arc<Self>, name: &str, app: Application, consignment: Consignment) -> Result<(), String> {
        let consignment = Arc::new(consignment);
        match self.directory.get(name) {
            Some(known) if known.record().consignment.is_none() => {
                return Err(format!("{name} is the name of an Application"));
            }
            Some(known) => known.amend(|stored| {
                let metadata =
                    tiphys_model::Metadata { annotations: app.metadata.annotations, ..stored.app.metadata.clone() };
                let operation = app.operation.or_else(|| stored.app.operation.clone());
                (
                    Application { metadata, spec: app.spec, operation, status: stored.app.status.clone() },
                    Some(consignment),
                )
            }),
            None => self.enrol(Delivery::new(name.into(), Record::consigned(app, Some(consignment), 1), None)),
        }
        self.note_change();
        self.directory.wake(name);
        Ok(())
    }

    /// Ends a delivery as if its Application were deleted: with the cascade finalizer its objects go, and else they stay.
    pub fn recall(&self, name: &str) {
        let Some(delivery) = self.directory.get(name).filter(|known| known.record().consignment.is_some()) else {
            return;
        };
        if delivery.record().app.metadata.finalizers.is_empty() {
            return self.dismiss(name);
        }
        delivery.amend(|stored| {
            let mut app = stored.app.clone();
            app.metadata.deletion_timestamp.get_or_insert_with(now);
            (app, stored.consignment.clone())
        });
        delivery.wake.notify_one();
    }
}
