//! Repositories, and the templates that lend credentials to every repository under a URL.

use futures::future::join_all;
use serde_json::{Value, json};
use tiphys_access::{Action, Caller, Resource, scoped_name};
use tiphys_controller::Setup;
use tiphys_model::{ObjectExt, redact_url};
use tiphys_plan::digest;
use tiphys_source::{RepositorySecret, normalize_url};

use super::{Connection, ConnectionStatus, Data, Known, repository_fields as fields, text};
use crate::{Error, Operations, Reason, Result};

/// The two kinds of entry, which share their fields and the `repositories` rights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Repository,
    Template,
}

/// A Secret's name, whether it is a template, and its data.
type Stored = (String, bool, Data);

impl Entry {
    pub fn url_field(self) -> &'static str {
        if self == Self::Template { "url" } else { "repo" }
    }

    fn noun(self) -> &'static str {
        if self == Self::Template { "repository credentials" } else { "repository" }
    }

    fn all(self, setup: &Setup) -> impl Iterator<Item = &Stored> {
        setup.repository_secrets.iter().filter(move |(_, is_template, _)| *is_template == (self == Self::Template))
    }

    /// The scheme counts here: `ssh://` and `https://` take different credentials, so each has a Secret of its own.
    fn at<'a>(self, setup: &'a Setup, url: &str) -> impl Iterator<Item = &'a Stored> {
        let key = move |url: &str| {
            let url = redact_url(url).to_lowercase();
            if self == Self::Template { url } else { url.trim_end_matches('/').trim_end_matches(".git").to_owned() }
        };
        let sought = key(url);
        self.all(setup).filter(move |(.., data)| key(&text(data, "url")) == sought)
    }

    /// One that is missing looks like one that is forbidden.
    fn reach<'a>(
        self,
        setup: &'a Setup,
        caller: &Caller,
        url: &str,
        project: &str,
        action: Action,
    ) -> Result<&'a Stored> {
        let found: Vec<_> = self.at(setup, url).filter(|(.., data)| may(caller, action, data)).collect();
        match (found.iter().find(|(.., data)| text(data, "project") == project), &found[..]) {
            (Some(exact), _) => Ok(exact),
            (None, [only]) if project.is_empty() || action == Action::Update => Ok(only),
            (None, [_, _, ..]) if project.is_empty() => Err(Error::invalid("several projects have it; name one")),
            _ => Err(Error::hidden()),
        }
    }
}

fn object(data: &Data) -> String {
    scoped_name(&text(data, "project"), &redact_url(&text(data, "url")))
}

fn may(caller: &Caller, action: Action, data: &Data) -> bool {
    caller.may(Resource::Repositories, action, &object(data))
}

/// The templates that may lend it their credentials. It errs on the side of more.
fn lenders<'a>(setup: &'a Setup, data: &Data) -> impl Iterator<Item = &'a Data> {
    let (url, project, needs) =
        (normalize_url(&text(data, "url")), text(data, "project"), !fields::has_credentials(data));
    Entry::Template.all(setup).map(|(.., template)| template).filter(move |template| {
        needs
            && url.starts_with(&normalize_url(&text(template, "url")))
            && ["", &project].contains(&&*text(template, "project"))
    })
}

fn shown(entry: Entry, setup: &Setup, data: &Data, connection: Connection) -> Value {
    let mut shown = fields::shown(data);
    shown.insert(entry.url_field().into(), redact_url(&text(data, "url")).into());
    if entry == Entry::Repository {
        shown.entry("type").or_insert("git".into());
        shown.insert("connectionState".into(), json!(connection));
        shown.extend(lenders(setup, data).next().map(|_| ("inheritedCreds".into(), true.into())));
    }
    shown.into()
}

impl Operations {
    /// Those that the caller may see, in Argo CD's form and without credentials. `afresh` asks each repository again.
    pub async fn repositories(&self, caller: &Caller, entry: Entry, afresh: bool) -> Vec<Value> {
        let setup = self.engine.setup();
        let mut visible: Vec<_> = entry.all(&setup).filter(|(.., data)| may(caller, Action::Get, data)).collect();
        visible.sort_by_cached_key(|(.., data)| object(data));
        join_all(visible.into_iter().map(|it| self.show_repository(entry, &setup, it, afresh)).collect::<Vec<_>>())
            .await
    }

    pub async fn repository(&self, caller: &Caller, url: &str, project: &str, afresh: bool) -> Result<Value> {
        let setup = self.engine.setup();
        let stored = Entry::Repository.reach(&setup, caller, url, project, Action::Get)?;
        Ok(self.show_repository(Entry::Repository, &setup, stored, afresh).await)
    }

    async fn show_repository(&self, entry: Entry, setup: &Setup, (name, _, data): &Stored, afresh: bool) -> Value {
        let key = digest((name, data, lenders(setup, data).collect::<Vec<_>>()));
        let connection = match entry {
            Entry::Repository => self.probes.state(key, afresh, || self.probe(name, data)).await,
            Entry::Template => Connection::default(),
        };
        shown(entry, setup, data, connection)
    }

    fn probe(&self, name: &str, data: &Data) -> impl Future<Output = Option<Result<String, String>>> + use<> {
        let (viewer, secret) =
            (self.viewer.clone(), RepositorySecret { name: name.into(), is_template: false, data: data.clone() });
        async move { viewer.probe_repository(secret).await.map(|outcome| outcome.map(|()| String::new())) }
    }

    fn read_entry(entry: Entry, given: &Value) -> Result<Data> {
        let url = given[entry.url_field()].text().trim();
        if url.is_empty() {
            return Err(Error::Invalid(format!("{} must be a URL", entry.url_field())));
        }
        let data = fields::read(url, given)?;
        let is_local = url.starts_with(['/', '.']) || url.to_lowercase().starts_with("file:");
        if is_local && data.contains_key("project") {
            return Err(Error::invalid("a project's own repository cannot be a local path"));
        }
        Ok(data)
    }

    /// A proxy, or unchecked TLS, would receive the credentials that a template lends.
    fn check_lenders(caller: &Caller, entry: Entry, setup: &Setup, data: &Data) -> Result<()> {
        let is_diverted = entry == Entry::Repository && fields::has_route(data);
        match is_diverted && lenders(setup, data).any(|template| !may(caller, Action::Update, template)) {
            true => Err(Error::Denied(
                "permission denied: with a proxy or unchecked TLS, it needs credentials of its own".into(),
            )),
            false => Ok(()),
        }
    }

    /// Fails unless the repository answers. Nothing is stored.
    pub async fn validate_repository(&self, caller: &Caller, given: &Value) -> Result<Connection> {
        let data = Self::read_entry(Entry::Repository, given)?;
        caller.require(Resource::Repositories, Action::Create, &object(&data))?;
        Self::check_lenders(caller, Entry::Repository, &self.engine.setup(), &data)?;
        let connection = Connection::of(self.probe("that was given", &data)).await;
        if connection.status == ConnectionStatus::Failed {
            Err(Error::Invalid(connection.message))
        } else {
            Ok(connection)
        }
    }

    /// A repository must answer, unless it is a project's own.
    pub async fn create_repository(&self, caller: &Caller, entry: Entry, given: &Value, upsert: bool) -> Result<Value> {
        let (data, setup) = (Self::read_entry(entry, given)?, self.engine.setup());
        caller.require(Resource::Repositories, Action::Create, &object(&data))?;
        let (url, project) = (text(&data, "url"), text(&data, "project"));
        let existing = entry.at(&setup, &url).find(|(.., other)| text(other, "project") == project);
        match existing {
            Some((.., stored)) if fields::are_alike(stored, &data) => {
                return Ok(shown(entry, &setup, stored, Connection::default()));
            }
            Some(_) if !upsert => return Err(Error::differs(entry.noun())),
            Some(_) => return self.update_repository(caller, entry, given).await,
            None => Self::check_lenders(caller, entry, &setup, &data)?,
        }
        let is_tested = entry == Entry::Repository && project.is_empty();
        let connection = if is_tested { self.validate_repository(caller, given).await? } else { Connection::default() };
        let kind = if entry == Entry::Template { "repo-creds" } else { "repository" };
        let secret = self.create_secret(kind, [&redact_url(&url), &project], &data, |_| {}).await?;
        self.conclude_entry(caller, entry, &secret, &data, Reason::ResourceCreated).await;
        Ok(shown(entry, &setup, &data, connection))
    }

    pub async fn update_repository(&self, caller: &Caller, entry: Entry, given: &Value) -> Result<Value> {
        let (given, setup) = (Self::read_entry(entry, given)?, self.engine.setup());
        let (name, _, stored) =
            entry.reach(&setup, caller, &text(&given, "url"), &text(&given, "project"), Action::Update)?;
        caller.require(Resource::Repositories, Action::Update, &object(&given))?;
        let data = fields::revised(stored, given)?;
        Self::check_lenders(caller, entry, &setup, &data)?;
        let secret = self.update_secret(Known { name, data: stored }, &data, |_| {}).await?;
        self.conclude_entry(caller, entry, &secret, &data, Reason::ResourceUpdated).await;
        Ok(shown(entry, &setup, &data, Connection::default()))
    }

    async fn conclude_entry(&self, caller: &Caller, entry: Entry, secret: &Value, data: &Data, reason: Reason) {
        let verb = if matches!(reason, Reason::ResourceCreated) { "created" } else { "updated" };
        self.audit(caller, secret, reason, &format!("{verb} {} {}", entry.noun(), redact_url(&text(data, "url"))))
            .await;
        self.await_setup(|setup| entry.all(setup).any(|(name, _, now)| name == secret.name() && now == data)).await;
    }

    pub async fn delete_repository(&self, caller: &Caller, entry: Entry, url: &str, project: &str) -> Result<()> {
        let setup = self.engine.setup();
        let (name, _, data) = entry.reach(&setup, caller, url, project, Action::Delete)?;
        let deed = format!("deleted {} {}", entry.noun(), redact_url(&text(data, "url")));
        self.remove_secret(caller, Known { name, data }, &deed).await?;
        self.await_setup(|setup| entry.all(setup).all(|(other, ..)| other != name)).await;
        Ok(())
    }
}
