//! AppProjects. They are read from the hub, so that a client which writes one back loses no field.

use std::collections::BTreeSet;
use std::future::ready;

use serde_json::{Value, json};
use tiphys_access::{Action, Caller, Resource, check_roles};
use tiphys_model::{AppProject, ObjectExt, ProjectSpec, SyncWindow};
use tiphys_plan::{Project, Window};

use crate::{Error, Operations, Reason, Result, audit, store};

const PLURAL: &str = "appprojects";

impl Operations {
    fn project_path(&self, name: &str) -> Result<String> {
        store::member(&store::collection(PLURAL, self.namespace()), name)
    }

    pub async fn projects(&self, caller: &Caller) -> Result<Vec<Value>> {
        let mut all = store::list(self.engine.hub(), &store::collection(PLURAL, self.namespace())).await?;
        all.retain(|project| caller.may(Resource::Projects, Action::Get, project.name()));
        Ok(all)
    }

    pub async fn project(&self, caller: &Caller, name: &str) -> Result<Value> {
        caller.require(Resource::Projects, Action::Get, name)?;
        store::get(self.engine.hub(), &self.project_path(name)?).await
    }

    pub async fn project_events(&self, caller: &Caller, name: &str) -> Result<Vec<Value>> {
        let project = self.project(caller, name).await?;
        audit::events(self.engine.hub(), self.namespace(), project["metadata"]["uid"].text()).await
    }

    /// The sync windows that are active now.
    pub async fn project_windows(&self, caller: &Caller, name: &str) -> Result<Vec<SyncWindow>> {
        let project: AppProject = store::typed("project", &self.project(caller, name).await?)?;
        let is_active = |window: &SyncWindow| Window::new(window).is_ok_and(|it| it.is_active(jiff::Timestamp::now()));
        Ok(project.spec.sync_windows.into_iter().filter(is_active).collect())
    }

    pub async fn create_project(&self, caller: &Caller, given: &Value, upsert: bool) -> Result<Value> {
        caller.require(Resource::Projects, Action::Create, given.name())?;
        validate(given)?;
        let (hub, mut object) = (self.engine.hub(), store::authored("AppProject", self.namespace(), given));
        if object["spec"].is_null() {
            object["spec"] = json!({});
        }
        let Some(existing) = store::find(hub, &self.project_path(given.name())?).await? else {
            let created = store::create(hub, &store::collection(PLURAL, self.namespace()), &object).await?;
            return self.conclude(caller, created, Reason::ResourceCreated, "created project").await;
        };
        keep_tokens(&mut object, &existing);
        if store::essence(&existing["spec"]) == store::essence(&object["spec"]) {
            return Ok(existing);
        }
        if !upsert {
            return Err(Error::differs("project"));
        }
        self.revise_project(caller, given.name(), |stored| {
            stored["spec"] = object["spec"].clone();
            Ok(())
        })
        .await
    }

    /// Takes the spec, labels, annotations and finalizers of `given`, unless it names a resource version that has passed.
    pub async fn update_project(&self, caller: &Caller, given: &Value) -> Result<Value> {
        self.revise_project(caller, given.name(), |stored| {
            validate(given)?;
            let version = given["metadata"]["resourceVersion"].text();
            if !version.is_empty() && stored["metadata"]["resourceVersion"] != version {
                return Err(Error::Conflict(
                    "the project has been modified; apply your changes to the latest version".into(),
                ));
            }
            store::rewrite(stored, given);
            Ok(())
        })
        .await
    }

    async fn revise_project(
        &self,
        caller: &Caller,
        name: &str,
        change: impl Fn(&mut Value) -> Result<()>,
    ) -> Result<Value> {
        caller.require(Resource::Projects, Action::Update, name)?;
        let checked = |old: Value| {
            let mut new = old.clone();
            change(&mut new)?;
            keep_tokens(&mut new, &old);
            let (before, after) = (store::typed("project", &old)?, store::typed("project", &new)?);
            require_reach(caller, &before, &after)?;
            self.check_applications(&before, &after).map(|()| new)
        };
        let stored = store::edit(self.engine.hub(), &self.project_path(name)?, |old| ready(checked(old))).await?;
        self.conclude(caller, stored, Reason::ResourceUpdated, "updated project").await
    }

    /// Fails if the change would shut out Applications that the project admits now.
    fn check_applications(&self, before: &AppProject, after: &AppProject) -> Result<()> {
        let (Ok(old), Ok(new)) = (Project::new(before), Project::new(after)) else { return Ok(()) };
        let (setup, mut sources, mut destinations) = (self.engine.setup(), 0, 0);
        for record in self.engine.applications().iter().filter(|record| record.app.spec.project_name() == old.name) {
            let (spec, own) = (&record.app.spec, setup.repositories_of(&old.name));
            let reads =
                |rules: &Project| spec.all_sources().iter().all(|it| rules.admits_source(&it.repo_url, own).is_ok());
            let cluster = setup.cluster(&spec.destination, &old.name).ok();
            let writes = |rules: &Project| {
                cluster.is_some_and(|it| rules.admits_destination(&it.identity, &spec.destination.namespace).is_ok())
            };
            sources += usize::from(reads(&old) && !reads(&new));
            destinations += usize::from(writes(&old) && !writes(&new));
        }
        let losses = [(sources, "source"), (destinations, "destination")].into_iter().filter(|(count, _)| *count > 0);
        let losses: Vec<_> =
            losses.map(|(count, what)| format!("{count} applications {what} became invalid")).collect();
        match losses.is_empty() {
            true => Ok(()),
            false => Err(Error::Invalid(format!("as a result of project update {}", losses.join(" and ")))),
        }
    }

    pub async fn delete_project(&self, caller: &Caller, name: &str) -> Result<()> {
        caller.require(Resource::Projects, Action::Delete, name)?;
        if name == "default" {
            return Err(Error::invalid("name 'default' is reserved and cannot be deleted"));
        }
        let (hub, path) = (self.engine.hub(), self.project_path(name)?);
        let stored = store::get(hub, &path).await?;
        let users = self.engine.applications().iter().filter(|record| record.app.spec.project_name() == name).count();
        if users > 0 {
            return Err(Error::Invalid(format!("project is referenced by {users} applications")));
        }
        store::delete(hub, &path, &stored).await?;
        self.audit(caller, &stored, Reason::ResourceDeleted, "deleted project").await;
        self.await_setup(|setup| {
            setup.projects.get(name).is_none_or(|(it, _)| it.metadata.deletion_timestamp.is_some())
        })
        .await;
        Ok(())
    }

    async fn conclude(&self, caller: &Caller, stored: Value, reason: Reason, deed: &str) -> Result<Value> {
        self.audit(caller, &stored, reason, deed).await;
        let ordinal = tiphys_cluster::watch::ordinal;
        let version = ordinal(stored["metadata"]["resourceVersion"].text());
        let is_current = |(project, _): &(AppProject, _)| ordinal(&project.metadata.resource_version) >= version;
        self.await_setup(|setup| setup.projects.get(stored.name()).is_some_and(is_current)).await;
        Ok(stored)
    }
}

/// Tokens are issued and revoked by their own operations. A stale copy must not revive one, and a role takes its own along.
fn keep_tokens(new: &mut Value, old: &Value) {
    let mut names = BTreeSet::new();
    for role in new.pointer_mut("/spec/roles").and_then(Value::as_array_mut).into_iter().flatten() {
        let before = old["spec"]["roles"].items().iter().find(|other| other["name"] == role["name"]);
        names.insert(role["name"].text().to_owned());
        let Some(role) = role.as_object_mut() else { continue };
        role.remove("jwtTokens");
        role.extend(before.and_then(|before| Some(("jwtTokens".into(), before.get("jwtTokens")?.clone()))));
    }
    if let Some(tokens) = new.pointer_mut("/status/jwtTokensByRole").and_then(Value::as_object_mut) {
        tokens.retain(|role, _| names.contains(role));
    }
}

/// Changing where a project reads or writes takes the right to update those repositories and clusters.
fn require_reach(caller: &Caller, before: &AppProject, after: &AppProject) -> Result<()> {
    let (old, new) = (&before.spec, &after.spec);
    let places = |spec: &ProjectSpec| -> BTreeSet<(String, String)> {
        spec.destinations.iter().map(|it| (it.server.clone(), it.name.clone())).collect()
    };
    let kinds = |spec: &ProjectSpec| {
        let namespaced = (&spec.namespace_resource_whitelist, &spec.namespace_resource_blacklist);
        json!((&spec.cluster_resource_whitelist, &spec.cluster_resource_blacklist, namespaced))
    };
    let mut clusters = &places(old) ^ &places(new);
    clusters.extend(places(new).into_iter().filter(|_| kinds(old) != kinds(new)));
    for (server, name) in &clusters {
        // A rule that gives a name can reach any server.
        caller.require(Resource::Clusters, Action::Update, if matches!(&**name, "") { server } else { "*" })?;
    }
    for url in &BTreeSet::from_iter(&old.source_repos) ^ &BTreeSet::from_iter(&new.source_repos) {
        caller.require(Resource::Repositories, Action::Update, url)?;
    }
    Ok(())
}

fn validate(given: &Value) -> Result<()> {
    let project: AppProject = store::typed("project", given)?;
    check_lists(&project.spec)
        .and_then(|()| check_roles(&project))
        .and_then(|()| Project::new(&project).map(drop))
        .map_err(Error::Invalid)
}

fn check_lists(spec: &ProjectSpec) -> Result<(), String> {
    let destinations = spec.destinations.iter();
    let patterns = destinations.clone().flat_map(|it| [&it.server, &it.name, &it.namespace]).chain(&spec.source_repos);
    if patterns.into_iter().any(|pattern| pattern == "!*") {
        return Err("a destination or a source repository has an invalid format, '!*'".into());
    }
    let place = |server: &str, namespace: &str| format!("{server}/{namespace}");
    once_each(
        "destination",
        destinations.map(|it| place(if it.server.is_empty() { &it.name } else { &it.server }, &it.namespace)),
    )?;
    once_each("source namespace", spec.source_namespaces.iter().cloned())?;
    once_each("source repository", spec.source_repos.iter().cloned())?;
    let accounts = spec.destination_service_accounts.iter();
    once_each("destinationServiceAccount", accounts.clone().map(|it| place(&it.server, &it.namespace)))?;
    for account in accounts {
        let name = &account.default_service_account;
        if account.server.contains('!') || account.namespace.contains('!') {
            return Err(format!("the destinationServiceAccount {name:?} cannot have a negated server or namespace"));
        }
        if name.trim().is_empty() || name.contains(|letter| "!*[]{}\\/".contains(letter)) {
            return Err(format!("defaultServiceAccount has an invalid format, '{name}'"));
        }
    }
    let covers_nothing =
        |it: &&SyncWindow| it.applications.is_empty() && it.namespaces.is_empty() && it.clusters.is_empty();
    match spec.sync_windows.iter().find(covers_nothing) {
        Some(window) => {
            Err(format!("the sync window {:?} requires one of application, cluster or namespace", window.schedule))
        }
        None => Ok(()),
    }
}

fn once_each(what: &str, mut entries: impl Iterator<Item = String>) -> Result<(), String> {
    let mut seen = BTreeSet::new();
    entries
        .find(|entry| !seen.insert(entry.clone()))
        .map_or(Ok(()), |entry| Err(format!("{what} '{entry}' already added")))
}
