//! Applications: who may do what to which, and reading them from memory.

mod inspect;
mod logs;
mod resources;
mod sync;
mod watch;
mod write;

use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

pub use inspect::{ChartDetails, RevisionMetadata, RevisionQuery};
pub use logs::{LogLine, LogOrder};
pub use resources::ResourceRef;
use serde_json::Value;
pub use sync::{RollbackOrder, SyncOrder, Windows};
use tiphys_access::{Action, Caller, Resource, object_name};
use tiphys_cluster::Call;
use tiphys_model::names::annotation::REFRESH;
use tiphys_model::{Application, LabelSelector, Pattern};
use tokio::sync::broadcast::error::RecvError;
pub use write::{Deletion, PatchKind, Writing};

use crate::{Error, Operations, Record, Result, requests, store};

const LONGEST_REFRESH: Duration = Duration::from_secs(120);

/// Names an Application. From text, it is `name` or `namespace/name`.
#[derive(Clone, Debug, Default)]
pub struct AppRef {
    pub name: String,
    /// Empty for the control namespace.
    pub namespace: String,
    /// Whoever names the project, and has rights in it, is told when the Application does not exist.
    pub project: String,
}

impl From<&str> for AppRef {
    fn from(qualified: &str) -> Self {
        let (namespace, name) = qualified.split_once('/').unwrap_or(("", qualified));
        Self { name: name.into(), namespace: namespace.into(), project: String::new() }
    }
}

/// What is left empty selects everything.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub name: String,
    pub namespace: String,
    pub projects: Vec<String>,
    /// Of labels, in Kubernetes' syntax.
    pub selector: String,
    pub repository: String,
}

pub(crate) fn selector(text: &str) -> Result<LabelSelector> {
    LabelSelector::parse(text).map_err(|cause| Error::Invalid(format!("cannot read the selector: {cause}")))
}

impl Operations {
    /// The Application as policies name it.
    fn object_of(&self, app: &Application) -> String {
        object_name(self.namespace(), app.spec.project_name(), &app.metadata.namespace, &app.metadata.name)
    }

    pub fn may(&self, caller: &Caller, app: &Application, action: Action) -> bool {
        caller.may(Resource::Applications, action, &self.object_of(app))
    }

    pub fn may_read_logs(&self, caller: &Caller, app: &Application) -> bool {
        caller.may(Resource::Logs, Action::Get, &self.object_of(app))
    }

    fn require(&self, caller: &Caller, app: &Application, action: Action) -> Result<()> {
        Ok(caller.require(Resource::Applications, action, &self.object_of(app))?)
    }

    fn home<'a>(&'a self, namespace: &'a str) -> &'a str {
        if namespace.is_empty() { self.namespace() } else { namespace }
    }

    /// The one way to an Application. One that is missing looks like one that is forbidden.
    fn reach(&self, caller: &Caller, target: &AppRef, action: Action) -> Result<Arc<Record>> {
        let (namespace, project) = (self.home(&target.namespace), &target.project);
        let as_named = object_name(self.namespace(), project, namespace, &target.name);
        if !project.is_empty() && !caller.may(Resource::Applications, action, &as_named) {
            return Err(Error::hidden());
        }
        let is_it = |Record { app, .. }: &Record| {
            app.metadata.name == target.name
                && (project.is_empty() || project == app.spec.project_name())
                && self.may(caller, app, action)
        };
        let record = self.engine.application(&format!("{namespace}/{}", target.name)).filter(|record| is_it(record));
        record.ok_or_else(|| {
            if project.is_empty() { Error::hidden() } else { Error::missing("applications", &target.name) }
        })
    }

    /// For a change, which must not start from a version that another replica or `kubectl` has just replaced.
    async fn reach_latest(&self, caller: &Caller, target: &AppRef, action: Action) -> Result<Arc<Record>> {
        let namespace = self.home(&target.namespace);
        if self.is_watched(namespace)
            && let Ok(path) = store::member(&store::collection("applications", namespace), &target.name)
            && let Ok(head) = self.engine.hub().send(&Call::get(path).metadata_only()).await
        {
            self.engine.stored(&String::from_utf8_lossy(&head)).await;
        }
        self.reach(caller, target, action)
    }

    fn is_watched(&self, namespace: &str) -> bool {
        namespace == self.namespace() || Pattern::any_matches(&self.engine.config().application_namespaces, namespace)
    }

    fn selection(&self, caller: &Caller, filter: &Filter) -> Result<impl Fn(&Record) -> bool + Send + Sync + use<>> {
        let (labels, this, caller, filter) =
            (selector(&filter.selector)?, self.clone(), caller.clone(), filter.clone());
        Ok(move |Record { app, .. }: &Record| {
            let is = |asked: &str, value: &str| asked.is_empty() || asked == value;
            is(&filter.name, &app.metadata.name)
                && is(&filter.namespace, &app.metadata.namespace)
                && (filter.projects.is_empty() || filter.projects.iter().any(|it| it == app.spec.project_name()))
                && (filter.repository.is_empty()
                    || app.spec.all_sources().iter().any(|it| it.repo_url == filter.repository))
                && labels.matches(&app.metadata.labels)
                && this.may(&caller, app, Action::Get)
        })
    }

    /// Those that the caller may see, sorted by name.
    pub fn applications(&self, caller: &Caller, filter: &Filter) -> Result<Vec<Arc<Record>>> {
        let (is_selected, mut records) = (self.selection(caller, filter)?, self.engine.applications());
        records.retain(|record| is_selected(record));
        records.sort_unstable_by(|a, b| place(&a.app).cmp(&place(&b.app)));
        Ok(records)
    }

    /// A list that is made after this is read shows every change up to this resource version.
    pub fn position(&self) -> u64 {
        self.viewer.position()
    }

    pub fn application(&self, caller: &Caller, target: &AppRef) -> Result<Arc<Record>> {
        self.reach(caller, target, Action::Get)
    }

    /// Asks for a look at the newest revisions, and does not wait for it.
    pub async fn request_refresh(&self, caller: &Caller, target: &AppRef, hard: bool) -> Result<()> {
        let record = self.reach_latest(caller, target, Action::Get).await?;
        self.amend(caller, &record, Action::Get, |object, _| Ok(requests::refresh(object, hard))).await.map(drop)
    }

    /// Returns the Application once it has been compared with the newest revisions.
    pub async fn refresh(&self, caller: &Caller, target: &AppRef, hard: bool) -> Result<Arc<Record>> {
        let mut notices = self.engine.follow();
        self.request_refresh(caller, target, hard).await?;
        let answered = async {
            loop {
                let record = self.application(caller, target)?;
                if !record.app.metadata.annotations.contains_key(REFRESH) {
                    return Ok(record);
                }
                if let Err(RecvError::Closed) = notices.recv().await {
                    return Err(Error::Unavailable("the server is stopping".into()));
                }
            }
        };
        let overdue =
            || Error::Unavailable(format!("the refresh has not ended after {LONGEST_REFRESH:?}, and goes on"));
        tokio::time::timeout(LONGEST_REFRESH, answered).await.map_err(|_| overdue())?
    }

    fn path_of(app: &Application) -> Result<String> {
        store::member(&store::collection("applications", &app.metadata.namespace), &app.metadata.name)
    }

    /// Edits the stored version. The right is checked again on that, since it may have moved to another project.
    async fn amend(
        &self,
        caller: &Caller,
        record: &Record,
        action: Action,
        change: impl Fn(Value, &Application) -> Result<Value>,
    ) -> Result<Value> {
        let checked = |object: Value| {
            let app = requests::read(&object)?;
            if self.may(caller, &app, action) { change(object, &app) } else { Err(Error::hidden()) }
        };
        let path = Self::path_of(&record.app)?;
        let stored = store::edit(self.engine.hub(), &path, |object| ready(checked(object))).await?;
        self.take_in(&stored).await;
        Ok(stored)
    }

    async fn take_in(&self, stored: &Value) {
        self.engine.stored(&stored.to_string()).await;
    }
}

fn place(app: &Application) -> (&str, &str) {
    (&app.metadata.name, &app.metadata.namespace)
}
