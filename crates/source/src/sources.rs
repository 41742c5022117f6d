//! The one way in.

use std::sync::Arc;
use std::time::Instant;

use secrecy::SecretString;
use tiphys_model::redact_url;
use tiphys_snapshot::{Fetched, Remote};

use crate::address::Address;
use crate::charts::Charts;
use crate::disk::Disk;
use crate::error::{Error, Result};
use crate::git::Git;
use crate::http::Connections;
use crate::keyring::Access;
use crate::meter::{Meter, RequestCounts};
use crate::options::Options;

/// Fetches and caches. Clones share everything.
#[derive(Clone)]
pub struct Sources {
    pub(crate) git: Arc<Git>,
    pub(crate) charts: Arc<Charts>,
    pub(crate) context: Arc<Context>,
}

/// What every kind of source works with.
pub(crate) struct Context {
    pub options: Options,
    pub disk: Disk,
    pub connections: Connections,
    pub meter: Arc<Meter>,
}

impl Sources {
    pub fn new(options: Options) -> Self {
        let (connections, meter) = Default::default();
        let context = Arc::new(Context { disk: Disk::new(&options), connections, meter, options });
        Self { git: Arc::new(Git::new(context.clone())), charts: Arc::new(Charts::new(context.clone())), context }
    }

    pub fn request_counts(&self) -> RequestCounts {
        self.context.meter.read()
    }

    /// The files that `remote` names, as an unread Snapshot.
    ///
    /// The answer, or the failure, rests on a request made with `access`'s own credentials that started at or after
    /// `fresh_since`, even for a pinned revision. If there has been one, nothing is sent; concurrent callers share one.
    /// Dropping the future disturbs no other caller.
    pub async fn fetch(&self, remote: &Remote, access: &Access, fresh_since: Instant) -> Result<Fetched, Error> {
        let fetched = self.dispatch(remote, access, fresh_since).await;
        let fetched = fetched.map_err(|cause| Error { url: redact_url(remote.url()), cause })?;
        Ok(Fetched { snapshot: fetched.snapshot.unread(), revision: fetched.revision })
    }

    /// Lets go of all in memory that nobody has asked for in an hour. A cache that is in use does so by itself.
    pub fn forget_unused(&self) {
        let now = Instant::now();
        self.git.forget_unused(now);
        self.charts.forget_unused(now);
        self.context.connections.forget_unused(now);
    }

    /// The user and password with which `git` could fetch `url`, for a plugin. `None` if it is fetched with none.
    pub async fn git_login(&self, url: &str, access: &Access) -> Result<Option<(String, SecretString)>, Error> {
        let login = async { self.git.password(&Address::parse(url)?, &access.toward(url)).await };
        login.await.map_err(|cause| Error { url: redact_url(url), cause })
    }

    async fn dispatch(&self, remote: &Remote, access: &Access, since: Instant) -> Result<Fetched> {
        let url = access.repository_url(remote.url())?;
        let (address, access) = (Address::parse(url)?, &access.toward(url));
        match remote {
            Remote::Git { revision, .. } => self.git.fetch(&address, revision, access, since).await,
            Remote::Chart { name, version, .. } => self.charts.chart(&address, name, version, access, since).await,
            Remote::Oci { revision, .. } => self.charts.artifact(&address, revision, access, since).await,
            Remote::File { .. } => self.charts.file(&address, access, since).await,
        }
    }
}
