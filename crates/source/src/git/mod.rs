//! Git, with no `git` binary and no checkout.

mod local;
mod mirror;
mod objects;
mod pack;
mod packet;
mod protocol;
mod refs;
mod repository;
mod submodules;
mod transport;
mod trees;
mod upstream;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Instant;

use futures::future::{BoxFuture, FutureExt};
use futures::{StreamExt, TryStreamExt};
use secrecy::SecretString;
use tiphys_model::redact_url;
use tiphys_snapshot::{ContentId, Fetched, Snapshot};

use self::mirror::Mirror;
pub(crate) use self::refs::{full_names, version_range};
use self::repository::{Commit, Origin, Repository};
use self::submodules::Submodule;
use self::transport::Transport;
use self::trees::Folders;
use self::upstream::Upstream;
use crate::address::{Address, Scheme};
use crate::cache::Cache;
use crate::error::{Cause, Result};
use crate::keyring::Access;
use crate::probe::CommitFacts;
use crate::sources::Context;

/// Each maps up to 18 files, and Linux allows a process 65,530 mappings.
const MOST_OPEN_REPOSITORIES: usize = 2048;
const MOST_SUBMODULE_LEVELS: usize = 16;
const SUBMODULES_AT_ONCE: usize = 8;

pub(crate) struct Git {
    context: Arc<Context>,
    repositories: Cache<ContentId, Arc<Repository>>,
    mirrors: Cache<ContentId, Arc<Mirror>>,
    folders: Arc<Folders>,
}

/// What stays the same while a fetch descends into submodules.
struct Descent {
    since: Instant,
    submodules_seen: AtomicUsize,
}

impl Git {
    pub fn new(context: Arc<Context>) -> Self {
        let (repositories, mirrors) = (Cache::new(MOST_OPEN_REPOSITORIES), Cache::new(MOST_OPEN_REPOSITORIES));
        Self { folders: Arc::new(Cache::new(context.options.folder_bytes())), context, repositories, mirrors }
    }

    pub fn forget_unused(&self, now: Instant) {
        self.repositories.forget_unused(now);
        self.mirrors.forget_unused(now);
        self.folders.forget_unused(now);
    }

    pub async fn fetch(&self, address: &Address, revision: &str, access: &Access, since: Instant) -> Result<Fetched> {
        let commit = self.repository(address, access)?.commit(revision, since).await?;
        let descent = Descent { since, submodules_seen: AtomicUsize::new(0) };
        let snapshot = self.with_submodules(&commit, address, access, &descent, 0).await?;
        Ok(Fetched { snapshot, revision: commit.id.to_string() })
    }

    pub async fn facts(
        &self,
        address: &Address,
        revision: &str,
        access: &Access,
        since: Instant,
    ) -> Result<CommitFacts> {
        self.repository(address, access)?.facts(revision, since).await
    }

    pub async fn reach(&self, address: &Address, access: &Access) -> Result<()> {
        self.repository(address, access)?.reach().await
    }

    pub async fn password(&self, address: &Address, access: &Access) -> Result<Option<(String, SecretString)>> {
        if address.scheme == Scheme::Local {
            return Ok(None);
        }
        Transport::new(address, access.login(address), self.context.clone())?.password().await
    }

    fn repository(&self, address: &Address, access: &Access) -> Result<Arc<Repository>> {
        let login = access.login(address);
        self.repositories.get_or_make(login.key(address), || {
            login.check()?;
            let (context, owner) = (self.context.clone(), login.owner(address));
            let origin = if address.scheme == Scheme::Local {
                Origin::Local(local::Local::new(address.path.clone().into(), context.clone()))
            } else {
                let transport = Transport::new(address, login, context.clone())?;
                let mirror =
                    self.mirrors.get_or_make(owner, || Result::<_>::Ok(Mirror::new(context.clone(), owner)))?;
                let timer = crate::meter::Timer { meter: context.meter.clone(), url: address.to_string() };
                Origin::Upstream(Upstream { transport, mirror, timer })
            };
            Ok(Arc::new(Repository::new(origin, trees::Reader { owner, folders: self.folders.clone() }, context)))
        })
    }

    /// Submodules are fetched for every caller, since each has credentials of their own.
    async fn with_submodules(
        &self,
        commit: &Commit,
        address: &Address,
        access: &Access,
        descent: &Descent,
        level: usize,
    ) -> Result<Snapshot> {
        if commit.submodules.is_empty() {
            return Ok(commit.snapshot.clone());
        }
        let count = commit.submodules.len();
        let seen = descent.submodules_seen.fetch_add(count, std::sync::atomic::Ordering::Relaxed) + count;
        if seen > submodules::MOST || level >= MOST_SUBMODULE_LEVELS {
            return Err(submodules::too_many());
        }
        let access = access.clone().lending(address);
        let fetches: Vec<_> =
            commit.submodules.iter().map(|child| self.submodule(child, address, &access, descent, level + 1)).collect();
        let children: Vec<Snapshot> = futures::stream::iter(fetches).buffered(SUBMODULES_AT_ONCE).try_collect().await?;
        commit.mounting(&children)
    }

    fn submodule<'a>(
        &'a self,
        submodule: &'a Submodule,
        parent: &'a Address,
        access: &'a Access,
        descent: &'a Descent,
        level: usize,
    ) -> BoxFuture<'a, Result<Snapshot>> {
        let fetch = async move {
            let address = submodule.address(parent)?;
            let (access, revision) = (&access.toward(&address.spelled()), submodule.commit.to_string());
            let commit = self.repository(&address, access)?.commit(&revision, descent.since).await?;
            self.with_submodules(&commit, &address, access, descent, level).await
        };
        let (path, url) = (&submodule.path, &submodule.url);
        let name = move |cause| Cause::Submodule { path: path.clone(), url: redact_url(url), cause: Box::new(cause) };
        fetch.map(move |fetched| fetched.map_err(name)).boxed()
    }
}

/// For fuzzing. Reading a slice never waits, so each future ends at its first poll.
pub(crate) fn parse_as_anything(input: &[u8]) {
    let packets = || packet::Packets::new(input, 1 << 20);
    let _ = protocol::read_greeting(&mut packets(), &refs::Scope::common()).now_or_never();
    let _ = protocol::read_refs(&mut packets(), &refs::Scope::common()).now_or_never();
    let _ = protocol::read_pack(&mut packets(), &mut std::io::sink()).now_or_never();
    let _ = submodules::declared(input, &[]);
}
