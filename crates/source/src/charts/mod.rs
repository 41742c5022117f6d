//! Sources that are downloaded whole: charts, OCI artifacts and single files.

mod archives;
mod index;
mod manifest;
mod registry;
mod repository;

use std::sync::Arc;
use std::time::Instant;

use http::Method;
use tiphys_snapshot::archive::Root;
use tiphys_snapshot::{ContentId, Fetched};
use tiphys_versions::{Constraint, Version};

use self::archives::{Archive, Archives, Digest};
pub(crate) use self::index::Index;
use self::registry::Registry;
use self::repository::Repository;
use crate::address::{Address, Scheme};
use crate::cache::Cache;
use crate::error::{Cause, Result};
use crate::fresh::Fresh;
use crate::git::version_range;
use crate::http::{Client, read_body, request};
use crate::keyring::Access;
use crate::sources::Context;

const MOST_REPOSITORIES: usize = 256;
const MOST_REGISTRIES: usize = 4096;

pub(crate) struct Charts {
    context: Arc<Context>,
    repositories: Cache<ContentId, Arc<Repository>>,
    registries: Cache<ContentId, Arc<Registry>>,
    /// The digest that each single file last had.
    files: Cache<ContentId, Arc<Fresh<Digest>>>,
    archives: Archives,
}

impl Charts {
    pub fn new(context: Arc<Context>) -> Self {
        Self {
            repositories: Cache::new(MOST_REPOSITORIES),
            registries: Cache::new(MOST_REGISTRIES),
            files: Cache::new(MOST_REGISTRIES),
            archives: Archives::new(context.clone()),
            context,
        }
    }

    pub fn forget_unused(&self, now: Instant) {
        self.repositories.forget_unused(now);
        self.registries.forget_unused(now);
        self.files.forget_unused(now);
        self.archives.forget_unused(now);
    }

    pub async fn chart(
        &self,
        address: &Address,
        name: &str,
        version: &str,
        access: &Access,
        since: Instant,
    ) -> Result<Fetched> {
        let version = if version.is_empty() { "*" } else { version };
        if address.scheme == Scheme::Oci {
            let chart = Address { path: format!("{}/{name}", address.path.trim_end_matches('/')), ..address.clone() };
            return self.registry_chart(&chart, version, access, since).await;
        }
        if !address.is_web() {
            return Err(Cause::Invalid("a chart repository is at https://, http:// or oci://".into()));
        }
        let login = access.login(address);
        let (key, owner) = (login.key(address), login.owner(address));
        let repository =
            self.repositories.get_or_make(key, || Repository::new(address, login, self.context.clone()))?;
        let index = repository.index(since).await?;
        let release = index.find(name, version)?;
        let url = repository.locate(release)?;
        if url.scheme() == "oci" {
            let mut chart = Address::from_url(&url)?;
            let (path, tag) = chart.path.rsplit_once(':').unwrap_or((&chart.path, &release.version));
            let tag = tag.replace('_', "+");
            chart.path = path.into();
            let access = access.toward(tiphys_snapshot::path::parent(&chart.spelled()));
            return self.registry_chart(&chart, &tag, &access, since).await;
        }
        let digest = release.digest.as_deref().map(Digest::parse).transpose()?;
        // With no digest, only a new index can tell of a new archive under an old name.
        let unnamed = || ContentId::of([url.as_str().as_bytes(), &index.digest.0]);
        let archive = Archive {
            owner,
            id: digest.map_or_else(unnamed, |digest| ContentId(digest.0)),
            digest,
            form: archives::Form::TarGz(Root::Chart),
        };
        let download = repository.download(url, access.passes_credentials);
        Ok(Fetched {
            snapshot: self.archives.get(archive, since, download).await?,
            revision: release.version.to_string(),
        })
    }

    pub async fn reach(&self, address: &Address, access: &Access) -> Result<()> {
        Repository::new(address, access.login(address), self.context.clone())?.index(Instant::now()).await.map(drop)
    }

    async fn registry_chart(
        &self,
        address: &Address,
        version: &str,
        access: &Access,
        since: Instant,
    ) -> Result<Fetched> {
        let registry = self.registry(address, access)?;
        let tag = match Version::parse_strict(version.trim_start_matches('v')).is_ok()
            || Constraint::parse(version).is_err()
        {
            true => version.into(),
            false => registry.highest_tag(version, since).await?,
        };
        let fetched = self.unpack_layer(&registry, &tag, since, manifest::Manifest::chart_layer).await?;
        Ok(Fetched { revision: tag, ..fetched })
    }

    /// Argo CD's plain OCI source. Its revision is the manifest's digest.
    pub async fn artifact(
        &self,
        address: &Address,
        revision: &str,
        access: &Access,
        since: Instant,
    ) -> Result<Fetched> {
        if address.scheme != Scheme::Oci {
            return Err(Cause::Invalid("an OCI source's URL starts with oci://".into()));
        }
        let registry = self.registry(address, access)?;
        let layer = manifest::Manifest::content_layer;
        // A tag such as `1.x` goes before the range that it spells.
        match self.unpack_layer(&registry, revision, since, layer).await {
            Err(Cause::NotFound(_) | Cause::Invalid(_)) if version_range(revision).is_some() => {
                self.unpack_layer(&registry, &registry.highest_tag(revision, since).await?, since, layer).await
            }
            fetched => fetched,
        }
    }

    async fn unpack_layer(
        &self,
        registry: &Registry,
        reference: &str,
        since: Instant,
        choose: fn(&manifest::Manifest) -> Result<(Digest, archives::Form)>,
    ) -> Result<Fetched> {
        let manifest = registry.manifest(reference, since).await?;
        let (digest, form) = choose(&manifest)?;
        let archive = Archive { owner: registry.owner, id: ContentId(digest.0), digest: Some(digest), form };
        let snapshot = self.archives.get(archive, since, registry.blob(digest)).await?;
        Ok(Fetched { snapshot, revision: manifest.digest.to_string() })
    }

    fn registry(&self, address: &Address, access: &Access) -> Result<Arc<Registry>> {
        let login = access.login(address);
        self.registries.get_or_make(login.key(address), || Registry::new(address, login, self.context.clone()))
    }

    /// A tree of one file, fetched with no Secret. Its revision is the content's SHA-256.
    pub async fn file(&self, address: &Address, access: &Access, since: Instant) -> Result<Fetched> {
        if !address.is_web() {
            return Err(Cause::Invalid("a remote file is at https:// or http://".into()));
        }
        let login = access.anonymous(address);
        let (latest, owner) = (self.files.get_or_default(login.key(address)), login.owner(address));
        let download = || async {
            let client = Client::new(self.context.clone(), login.clone(), address.url()?)?;
            let request = request(Method::GET, client.home.clone(), client.authorization()?);
            read_body(client.expect_success(request, "the file").await?, "the file", self.context.options.most_bytes)
                .await
        };
        let archive = |digest: Digest| Archive {
            owner,
            id: ContentId(digest.0),
            digest: Some(digest),
            form: archives::Form::File,
        };
        let renew = |_| async {
            let content = download().await?;
            let digest = Digest::of(&content);
            self.archives.get(archive(digest), since, async { Ok(content) }).await.map(|_| digest)
        };
        let digest = latest.get(since, renew).await?;
        let snapshot = self.archives.get(archive(digest), since, download()).await?;
        Ok(Fetched { snapshot, revision: hex::encode(digest.0) })
    }
}
