//! ApplicationSets, which live in the control namespace.

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use serde_json::{Value, json};
use tiphys_access::{Action, Caller, Resource, object_name};
use tiphys_fleet::{Recipe, annotation, decide, status};
use tiphys_model::{ApplicationSet, KindId, ObjectExt};

use crate::applications::selector;
use crate::{Error, Node, NoticeKind, Operations, Reason, Reference, Result, StoredSet, Tree, audit, store};

const PLURAL: &str = "applicationsets";
/// A set reports once a second at most.
const WATCH_PACE: Duration = Duration::from_millis(500);

/// What is left empty selects everything.
#[derive(Clone, Debug, Default)]
pub struct SetFilter {
    pub name: String,
    pub projects: Vec<String>,
    pub selector: String,
}

pub type SetNotice = (NoticeKind, Arc<StoredSet>);

/// Deletions that a guard holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Held {
    pub message: String,
    pub applications: Vec<String>,
    /// Stands for these very Applications.
    pub token: String,
}

fn project_of(set: &ApplicationSet) -> &str {
    set.spec.template.spec.project_name()
}

impl Operations {
    fn set_object(&self, set: &ApplicationSet) -> String {
        object_name(self.namespace(), project_of(set), self.namespace(), &set.metadata.name)
    }

    pub fn may_on_set(&self, caller: &Caller, set: &ApplicationSet, action: Action) -> bool {
        caller.may(Resource::ApplicationSets, action, &self.set_object(set))
    }

    fn require_on_set(&self, caller: &Caller, set: &ApplicationSet, action: Action) -> Result<()> {
        self.may_on_set(caller, set, action).then_some(()).ok_or_else(Error::hidden)
    }

    fn set_path(&self, name: &str) -> Result<String> {
        store::member(&store::collection(PLURAL, self.namespace()), name)
    }

    /// Those that the caller may see, sorted by name.
    pub fn sets(&self, caller: &Caller, filter: &SetFilter) -> Result<Vec<Arc<StoredSet>>> {
        let (labels, mut sets) = (selector(&filter.selector)?, self.all_sets()?);
        sets.retain(|stored| {
            let set = &stored.set;
            (filter.name.is_empty() || filter.name == set.metadata.name)
                && (filter.projects.is_empty() || filter.projects.iter().any(|it| it == project_of(set)))
                && labels.matches(&set.metadata.labels)
                && self.may_on_set(caller, set, Action::Get)
        });
        sets.sort_unstable_by(|a, b| a.set.metadata.name.cmp(&b.set.metadata.name));
        Ok(sets)
    }

    fn all_sets(&self) -> Result<Vec<Arc<StoredSet>>> {
        self.viewer.sets().ok_or_else(|| Error::Unavailable("cannot list ApplicationSets on the hub".into()))
    }

    fn stored_set(&self, name: &str) -> Option<Arc<StoredSet>> {
        self.viewer.sets()?.into_iter().find(|stored| stored.set.metadata.name == name)
    }

    pub fn set(&self, caller: &Caller, name: &str) -> Result<Arc<StoredSet>> {
        let stored = self.all_sets()?.into_iter().find(|stored| stored.set.metadata.name == name);
        let stored = stored.ok_or_else(|| Error::missing(PLURAL, name))?;
        self.require_on_set(caller, &stored.set, Action::Get).map(|()| stored)
    }

    /// Begins with every selected set, as added.
    pub fn watch_sets(
        &self,
        caller: &Caller,
        filter: &SetFilter,
    ) -> Result<impl Stream<Item = SetNotice> + Send + use<>> {
        self.sets(caller, filter)?;
        let (this, caller, filter) = (self.clone(), caller.clone(), filter.clone());
        let mut told = BTreeMap::<String, Arc<StoredSet>>::new();
        let news = move |()| {
            let all = this.sets(&caller, &filter).unwrap_or_default();
            let mut known = std::mem::take(&mut told);
            told.extend(all.iter().map(|stored| (stored.set.metadata.uid.clone(), stored.clone())));
            let changed = all.into_iter().filter_map(|stored| match known.remove(&stored.set.metadata.uid) {
                None => Some((NoticeKind::Added, stored)),
                Some(old) => (!Arc::ptr_eq(&old, &stored)).then_some((NoticeKind::Modified, stored)),
            });
            let changed: Vec<_> = changed.collect();
            stream::iter(known.into_values().map(|gone| (NoticeKind::Deleted, gone)).chain(changed))
        };
        let ticks = stream::repeat(()).then(|()| tokio::time::sleep(WATCH_PACE));
        Ok(stream::iter([()]).chain(ticks).flat_map(news))
    }

    /// A set that could be created by this caller, with what a user may write of `given`.
    fn admit_set(&self, caller: &Caller, given: &Value) -> Result<(Value, ApplicationSet)> {
        let set: ApplicationSet = store::typed("ApplicationSet", given)?;
        if !["", self.namespace()].contains(&given.namespace()) {
            return Err(Error::Unsupported("an ApplicationSet outside the control namespace".into()));
        }
        caller.require(Resource::ApplicationSets, Action::Create, &self.set_object(&set))?;
        // Rights are granted by project, so nothing in the set may choose another.
        let project = project_of(&set);
        if project.contains("{{") {
            return Err(Error::invalid(
                "a set with a templated project cannot be created through the API; use kubectl",
            ));
        }
        if let Some(other) = other_project(&given["spec"]["generators"], project) {
            return Err(Error::Invalid(format!(
                "a generator's template names project {other:?}, and the set's is {project:?}"
            )));
        }
        if !self.engine.setup().projects.contains_key(project) {
            return Err(Error::Invalid(format!("ApplicationSet references project {project} which does not exist")));
        }
        Recipe::new(&given["spec"]).map_err(Error::Invalid)?;
        Ok((store::authored("ApplicationSet", self.namespace(), given), set))
    }

    /// The Applications that a set would have. Nothing is stored.
    pub async fn generate(&self, caller: &Caller, given: &Value) -> Result<Vec<Value>> {
        let (object, _) = self.admit_set(caller, given)?;
        let children = self.viewer.generate(object.name(), &object["spec"]).await.map_err(Error::Invalid)?;
        Ok(children.iter().map(|child| child.object(self.namespace())).collect())
    }

    /// The set as it would be stored, with its Applications in its status.
    pub async fn rehearse_set(&self, caller: &Caller, given: &Value) -> Result<Value> {
        let ((mut object, _), children) = (self.admit_set(caller, given)?, self.generate(caller, given).await?);
        let listed = |child: &Value| json!(Reference::new(child.kind_id(), child.namespace(), child.name(), ""));
        object["status"] = json!({"resources": children.iter().map(listed).collect::<Value>()});
        Ok(object)
    }

    pub async fn create_set(&self, caller: &Caller, given: &Value, upsert: bool) -> Result<Value> {
        let (object, set) = self.admit_set(caller, given)?;
        let (hub, path) = (self.engine.hub(), self.set_path(object.name())?);
        let change = |mut stored: Value| {
            self.require_on_set(caller, &set, Action::Update)?;
            self.require_on_set(caller, &store::typed("ApplicationSet", &stored)?, Action::Update)?;
            store::overlay(&mut stored, &object);
            Ok(stored)
        };
        let (stored, reason, deed) = match store::find(hub, &path).await? {
            None => {
                let created = store::create(hub, &store::collection(PLURAL, self.namespace()), &object).await?;
                (created, Reason::ResourceCreated, "created ApplicationSet")
            }
            Some(existing) if store::are_alike(&existing, &object) => {
                return Ok(if self.may_on_set(caller, &set, Action::Get) { existing } else { object });
            }
            Some(_) if !upsert => return Err(Error::differs("ApplicationSet")),
            Some(_) => {
                let updated = store::edit(hub, &path, |stored| ready(change(stored))).await?;
                (updated, Reason::ResourceUpdated, "updated ApplicationSet spec")
            }
        };
        self.audit(caller, &stored, reason, deed).await;
        self.await_set(&stored).await;
        Ok(stored)
    }

    pub async fn delete_set(&self, caller: &Caller, name: &str) -> Result<()> {
        let (hub, path) = (self.engine.hub(), self.set_path(name)?);
        let stored = store::get(hub, &path).await?;
        self.require_on_set(caller, &store::typed("ApplicationSet", &stored)?, Action::Delete)?;
        store::delete(hub, &path, &stored).await?;
        self.audit(caller, &stored, Reason::ResourceDeleted, "deleted ApplicationSet").await;
        self.await_sets(|| self.stored_set(name).is_none_or(|it| it.set.metadata.deletion_timestamp.is_some())).await;
        Ok(())
    }

    async fn await_set(&self, written: &Value) {
        let version = tiphys_cluster::watch::ordinal(written["metadata"]["resourceVersion"].text());
        self.await_sets(|| self.stored_set(written.name()).is_some_and(|stored| stored.version() >= version)).await;
    }

    async fn await_sets(&self, is_shown: impl Fn() -> bool) {
        let began = std::time::Instant::now();
        while !is_shown() && began.elapsed() < crate::LONGEST_WATCH_LAG {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    pub fn set_tree(&self, caller: &Caller, name: &str) -> Result<Tree> {
        let set = &self.set(caller, name)?.set;
        let kind = KindId::new(tiphys_model::names::API_VERSION, "ApplicationSet");
        let parent = Reference::new(kind, &set.metadata.namespace, name, &set.metadata.uid);
        let node = |resource| Node { parent_refs: vec![parent.clone()], ..Node::recorded(resource) };
        Ok(Tree { nodes: set.status.resources.iter().map(node).collect(), warnings: Vec::new() })
    }

    pub async fn set_events(&self, caller: &Caller, name: &str) -> Result<Vec<Value>> {
        let stored = self.set(caller, name)?;
        audit::events(self.engine.hub(), self.namespace(), &stored.set.metadata.uid).await
    }

    pub fn held_deletions(&self, caller: &Caller, name: &str) -> Result<Option<Held>> {
        Ok(self.held(&self.set(caller, name)?.set))
    }

    fn held(&self, set: &ApplicationSet) -> Option<Held> {
        let message = status::held(&set.status)?.into();
        let doomed = set.status.resources.iter().filter(|resource| resource.requires_pruning);
        let records: Vec<_> = doomed.filter_map(|resource| self.engine.application(&resource.name)).collect();
        let token = decide::approval_for(&records.iter().map(|record| &record.app).collect::<Vec<_>>());
        Some(Held { message, applications: records.iter().map(|it| it.app.metadata.name.clone()).collect(), token })
    }

    /// Lets the set delete the Applications that `token` stands for, once. If others are held by now, it deletes none.
    pub async fn approve_deletions(&self, caller: &Caller, name: &str, token: &str) -> Result<()> {
        self.set(caller, name)?;
        let mut count = 0;
        let mut approve = |mut stored: Value| {
            let set = store::typed("ApplicationSet", &stored)?;
            self.require_on_set(caller, &set, Action::Update)?;
            let held = self.held(&set).filter(|held| held.token == token);
            count = held
                .ok_or_else(|| Error::Conflict("the held deletions have changed; look again".into()))?
                .applications
                .len();
            stored["metadata"]["annotations"][annotation::APPROVE_DELETIONS] = token.into();
            Ok(stored)
        };
        let stored = store::edit(self.engine.hub(), &self.set_path(name)?, |stored| ready(approve(stored))).await?;
        self.audit(caller, &stored, Reason::ResourceUpdated, &format!("approved the deletion of {count} Applications"))
            .await;
        self.await_set(&stored).await;
        Ok(())
    }
}

fn other_project<'a>(generators: &'a Value, own: &str) -> Option<&'a str> {
    let all = generators.items().iter().filter_map(Value::as_object).flat_map(|entry| entry.values());
    all.map(|generator| generator["template"]["spec"]["project"].text()).find(|named| !["", own].contains(named))
}
