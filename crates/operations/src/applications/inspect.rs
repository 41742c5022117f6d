//! What an Application's sources hold, and how it stands in its cluster.

use serde::Serialize;
use serde_json::Value;
use tiphys_access::{Action, Caller};
use tiphys_model::data::is_default;
use tiphys_model::{Application, ObjectExt, ObjectKey, Source, Time};

use super::AppRef;
use crate::{Error, Managed, Manifests, Operations, Result, Tree, audit, requests};

#[derive(Clone, Debug, Default)]
pub struct RevisionQuery {
    pub revision: String,
    /// Counts from 0.
    pub source: usize,
    /// The entry of the history whose sources are meant, in place of the present ones.
    pub history_id: Option<i64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RevisionMetadata {
    pub author: String,
    pub date: Time,
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Vec<String>,
    pub message: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct ChartDetails {
    pub description: String,
    pub home: String,
    pub maintainers: Vec<String>,
}

impl RevisionQuery {
    fn source_in<'a>(&self, app: &'a Application) -> Result<&'a Source> {
        let sources = match self.history_id {
            Some(id) => app.status.history.iter().find(|entry| entry.id == id).map(|entry| entry.all_sources()),
            None => Some(app.spec.all_sources()),
        };
        let sources = sources.ok_or_else(|| Error::invalid("its history has no such entry"))?;
        sources
            .get(self.source)
            .ok_or_else(|| Error::Invalid(format!("it has no source with the index {}", self.source)))
    }
}

impl Operations {
    /// `revisions` are as in a [`SyncOrder`](super::SyncOrder). `afresh` renders again, whatever is cached.
    pub async fn manifests(
        &self,
        caller: &Caller,
        target: &AppRef,
        revisions: &[String],
        afresh: bool,
    ) -> Result<Manifests> {
        let record = self.reach(caller, target, Action::Get)?;
        if afresh || !revisions.is_empty() {
            self.viewer.doubt(record.app.spec.all_sources()).await;
        }
        Ok(self.viewer.manifests(&record, &requests::at_revisions(&record.app, revisions)?, afresh).await?)
    }

    pub async fn managed_resources(
        &self,
        caller: &Caller,
        target: &AppRef,
        is_asked_for: impl Fn(&ObjectKey) -> bool,
    ) -> Result<Vec<Managed>> {
        let record = self.reach(caller, target, Action::Get)?;
        Ok(self.viewer.managed(&record, is_asked_for).await?)
    }

    pub async fn tree(&self, caller: &Caller, target: &AppRef) -> Result<Tree> {
        let record = self.reach(caller, target, Action::Get)?;
        Ok(self.viewer.tree(&record).await?)
    }

    /// Of the Application itself, the oldest first.
    pub async fn events(&self, caller: &Caller, target: &AppRef) -> Result<Vec<Value>> {
        let record = self.reach(caller, target, Action::Get)?;
        audit::events(self.engine.hub(), &record.app.metadata.namespace, &record.app.metadata.uid).await
    }

    /// Of a commit in a Git source.
    pub async fn revision_metadata(
        &self,
        caller: &Caller,
        target: &AppRef,
        query: &RevisionQuery,
    ) -> Result<RevisionMetadata> {
        let app = &self.reach(caller, target, Action::Get)?.app;
        let source = query.source_in(app)?;
        if !source.chart.is_empty() || source.repo_url.starts_with("oci://") {
            return Err(Error::invalid("that source is not a Git repository"));
        }
        let commit = self.viewer.commit(app.spec.project_name(), source, &query.revision).await?;
        let date = Time(jiff::Timestamp::from_second(commit.seconds).unwrap_or_default());
        Ok(RevisionMetadata { author: commit.author, date, tags: commit.tags, message: commit.message })
    }

    pub async fn chart_details(&self, caller: &Caller, target: &AppRef, query: &RevisionQuery) -> Result<ChartDetails> {
        let app = &self.reach(caller, target, Action::Get)?.app;
        let source = Some(query.source_in(app)?).filter(|source| !source.chart.is_empty());
        let source = source.ok_or_else(|| Error::invalid("that source is not a chart"))?;
        let fetched = self.viewer.fetch(app.spec.project_name(), source, &query.revision).await?;
        let unreadable = |cause: String| Error::Precondition(format!("Chart.yaml: {cause}"));
        let text = fetched.snapshot.read("Chart.yaml").map_err(|cause| unreadable(cause.to_string()))?;
        let chart =
            tiphys_yaml::parse(&String::from_utf8_lossy(&text)).map_err(|cause| unreadable(cause.to_string()))?;
        let maintainer = |it: &Value| match it["email"].text() {
            "" => it["name"].text().into(),
            email => format!("{} <{email}>", it["name"].text()),
        };
        let maintainers = chart["maintainers"].items().iter().map(maintainer).collect();
        Ok(ChartDetails {
            description: chart["description"].text().into(),
            home: chart["home"].text().into(),
            maintainers,
        })
    }
}
