//! How an Application stands against what it wants, for those that wait on it, whichever replica delivers it.

use std::sync::Arc;

use tiphys_model::{Application, HealthStatus, SyncCode};
use tiphys_plan::operation;
use tiphys_render::Reuse;

use crate::Engine;
use crate::delivery::Delivery;
use crate::destination::Scope;
use crate::target::{Order, Target};

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Standing {
    /// The digest of the desired state that this is about.
    pub desired: u64,
    pub synced: bool,
    pub healthy: bool,
    pub syncing: bool,
}

impl Standing {
    /// `app`'s status must be about `target`.
    pub fn of(app: &Application, target: &Target) -> Self {
        Self {
            desired: target.desired().digest,
            synced: app.status.sync.status == SyncCode::Synced,
            healthy: app.status.health.status == Some(HealthStatus::Healthy),
            syncing: app.operation.is_some(),
        }
    }
}

impl Engine {
    /// `None` until it has been compared with what `target` holds.
    pub(crate) async fn standing(
        self: &Arc<Self>,
        other: &Delivery,
        scope: &Scope,
        target: &Target,
    ) -> Option<Standing> {
        let record = other.record();
        let standing = match self.is_mine(&record) {
            true => *other.standing.lock(),
            false => self.reported(other, &record.app, scope, target).await,
        };
        standing.filter(|standing| standing.desired == target.desired().digest)
    }

    /// By its stored status. That takes its time over a commit that changed nothing in it, so an older revision is
    /// rendered to see whether it is as good.
    async fn reported(
        self: &Arc<Self>,
        other: &Delivery,
        app: &Application,
        scope: &Scope,
        target: &Target,
    ) -> Option<Standing> {
        let (sync, sources) = (&app.status.sync, app.spec.all_sources());
        let (compared, revisions) = (sync.compared_to.as_ref()?, sync.all_revisions());
        let is_current = compared.destination == app.spec.destination && compared.all_sources() == sources;
        if !is_current || revisions.len() != sources.len() || sync.status == SyncCode::Unknown {
            return None;
        }
        if revisions == target.revisions {
            return Some(Standing::of(app, target));
        }
        let sources = sources.iter().zip(revisions.iter().map(String::as_str)).collect();
        let order = Order { app, sources, options: operation::options(app, None), reuse: Reuse::Allowed };
        Some(Standing::of(app, &self.pinned_target(other, &order, scope).await.ok()?))
    }
}
