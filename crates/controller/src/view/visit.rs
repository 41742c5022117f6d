//! One look at an Application, with a desired state and watches of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tiphys_model::{Application, Source};
use tiphys_plan::{Comparison, Entry, SyncOptions, operation};
use tiphys_render::Reuse;

use crate::comparer::Comparer;
use crate::delivery::{Delivery, Record};
use crate::destination::Scope;
use crate::target::{Order, Target};
use crate::{Engine, Problem};

/// One look is mostly followed by another, which then need not list the same kinds again.
const LINGER: Duration = Duration::from_secs(5);

static VISITS: AtomicU64 = AtomicU64::new(0);

pub(super) struct Visit<'a> {
    engine: &'a Arc<Engine>,
    pub app: &'a Application,
    pub scope: Scope,
    pub comparer: Comparer,
    /// Its name among the users of a watch. No Application's name holds a colon.
    pub user: String,
    /// Takes what is rendered, in place of the delivery that the loop works with.
    stand_in: Delivery,
}

impl<'a> Visit<'a> {
    pub fn new(engine: &'a Arc<Engine>, record: &'a Record) -> Result<Self, Problem> {
        let (scope, app) = (engine.scope(record)?, &record.app);
        let name = engine.directory.name_of(&app.metadata.namespace, &app.metadata.name);
        let stand_in = Delivery::new(name.as_str().into(), Record::consigned(Application::default(), None, 0), None);
        if let Some(delivery) = engine.directory.get(&name) {
            stand_in.prepared.lock().clone_from(&delivery.prepared.lock());
        }
        let user = format!("visit:{}", VISITS.fetch_add(1, Ordering::Relaxed));
        Ok(Self { engine, app, scope, comparer: Comparer::for_user(user.clone()), user, stand_in })
    }

    pub fn name(&self) -> &str {
        &self.stand_in.name
    }

    pub async fn render(
        &self,
        sources: &[(Source, String)],
        options: SyncOptions,
        reuse: Reuse,
    ) -> Result<Target, Problem> {
        let sources = sources.iter().map(|(source, revision)| (source, revision.as_str())).collect();
        let order = Order { app: self.app, sources, options, reuse };
        self.engine.pinned_target(&self.stand_in, &order, &self.scope).await
    }

    /// Renders at revisions no older than those in the status, which another replica may have written.
    pub async fn render_current(&self, sources: &[(Source, String)], options: SyncOptions) -> Result<Target, Problem> {
        let target = self.render(sources, options, Reuse::Allowed).await?;
        let sync = &self.app.status.sync;
        let compared = sync.compared_to.iter().flat_map(|compared| compared.all_sources());
        let is_alike = compared.map(|it| (it, &it.target_revision)).eq(sources.iter().map(|(it, at)| (it, at)));
        if !is_alike || sync.all_revisions().is_empty() || target.revisions == sync.all_revisions() {
            return Ok(target);
        }
        self.engine.demand_for(&self.stand_in, self.app, std::time::Instant::now()).await;
        self.render(sources, options, Reuse::Allowed).await
    }

    pub async fn compare(&mut self, target: &Target) -> Result<Comparison, Problem> {
        let prepared = &target.prepared;
        self.comparer.compare(&self.stand_in.name, self.app, &self.scope, &prepared.desired, &prepared.discovery).await
    }

    /// Finds out which objects other Applications want, and which Namespaces hold theirs.
    pub async fn consult(&self, comparison: &mut Comparison, doomed: impl Fn(&Entry) -> bool) -> Result<(), Problem> {
        // Consulting takes it that this Application has just stated its own claims, and tells the others so.
        if let Some(delivery) = self.engine.directory.get(self.name()) {
            let record = delivery.record();
            if let Ok(scope) = self.engine.scope(&record) {
                drop(self.engine.current_target(&delivery, &record.app, &scope, Reuse::Allowed).await);
            }
        }
        self.engine.consult(&self.stand_in, &self.scope, comparison, doomed).await
    }

    pub fn options(&self) -> SyncOptions {
        operation::options(self.app, None)
    }
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        let (cluster, user) = (Arc::downgrade(&self.scope.site.cluster), std::mem::take(&mut self.user));
        tokio::spawn(async move {
            tokio::time::sleep(LINGER).await;
            cluster.upgrade().inspect(|cluster| cluster.release(&user, |_| false));
        });
    }
}
