//! Questions to repositories and clusters that need no render.

use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;
use tiphys_cluster::{Call, Registration};
use tiphys_model::{ObjectExt, Source};
use tiphys_render::sources::remote;
use tiphys_snapshot::Fetched;
use tiphys_source::{Access, CommitFacts, Keyring, RepositorySecret};

use super::Viewer;
use crate::Problem;
use crate::problem::Cause;

impl Viewer {
    /// The project's credentials for a source that it permits.
    fn access(&self, project: &str, source: &Source) -> Result<Access, Problem> {
        let setup = self.engine.setup();
        setup.access(&setup.project(project)?, source)
    }

    /// Has the next fetches of these sources rest on new requests.
    pub async fn doubt(&self, sources: &[Source]) {
        self.engine.demand(sources.iter().map(|source| source.repo_url.clone()).collect(), Instant::now()).await;
    }

    pub async fn fetch(&self, project: &str, source: &Source, revision: &str) -> Result<Fetched, Problem> {
        let fetched = self.engine.fetch(&remote(source, revision), &self.access(project, source)?).await;
        fetched.map_err(|error| Problem::new(Cause::Fetch, error))
    }

    pub async fn commit(&self, project: &str, source: &Source, revision: &str) -> Result<CommitFacts, Problem> {
        let (access, since) = (self.access(project, source)?, self.engine.repositories.fresh_since(&source.repo_url));
        let facts = self.engine.config.sources.commit(&source.repo_url, revision, &access, since).await;
        facts.map_err(|error| Problem::new(Cause::Fetch, error))
    }

    /// Whether a repository answers when this Secret, stored or not, is the one for it. `None` if it cannot be asked.
    pub async fn probe_repository(&self, secret: RepositorySecret) -> Option<Result<(), String>> {
        let setup = self.engine.setup();
        let text = |key| secret.data.get(key).map(|value| String::from_utf8_lossy(value).into_owned());
        let [url, project, kind, is_oci] =
            ["url", "project", "type", "enableOCI"].map(|key| text(key).unwrap_or_default());
        if is_oci == "true" || kind == "oci" || url.starts_with("oci://") {
            return None;
        }
        let templates = setup.repository_secrets.iter().filter(|(_, is_template, _)| *is_template).cloned();
        let templates = templates.map(|(name, is_template, data)| RepositorySecret { name, is_template, data });
        let keyring = Keyring::new(templates.chain([secret]).collect(), &setup.trust.0, setup.trust.1.clone());
        let (sources, access) = (&self.engine.config.sources, Arc::new(keyring).access(&project));
        let reached = if kind == "helm" {
            sources.reach_charts(&url, &access).await
        } else {
            sources.reach_git(&url, &access).await
        };
        Some(reached.map_err(|error| error.to_string()))
    }

    /// A cluster's version, if it accepts these credentials, stored or not.
    pub async fn probe_cluster(&self, registration: &Arc<Registration>) -> Result<String, Problem> {
        let setup = self.engine.setup();
        let is_stored = setup.clusters.iter().any(|stored| Arc::ptr_eq(stored, registration));
        let client = match &setup.settings {
            Ok(settings) if is_stored => self.engine.site(registration, settings).cluster.client().await?.clone(),
            _ => registration.connect(&self.engine.hub).await?,
        };
        // Anyone may read the version, so only the other request shows that we are signed in.
        let (version, kinds) = (Call::get("/version".into()), Call::get("/api".into()));
        let (version, _) = futures::try_join!(client.json::<Value>(&version), client.send(&kinds))?;
        Ok(version["gitVersion"].text().into())
    }
}
