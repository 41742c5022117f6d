//! One repository as one set of credentials sees it: listed when asked, each revision resolved once for each listing.

use std::sync::Arc;
use std::time::Instant;

use futures::FutureExt;
use gix::ObjectId;
use parking_lot::Mutex;
use tiphys_snapshot::{ContentId, Snapshot};
use tokio::sync::OnceCell;

use super::local::Local;
use super::objects::Objects;
use super::refs::{Refs, Scope};
use super::submodules::{self, Submodule};
use super::trees::{self, Reader};
use super::upstream::Upstream;
use crate::cache::Cache;
use crate::error::{Cause, Result, blocking};
use crate::fresh::Fresh;
use crate::probe::CommitFacts;
use crate::sources::Context;

/// With more refs than this, later listings ask only for the names in use.
const MANY_REFS: usize = 500;
/// A range, for which every tag is listed.
const ANY_TAG: &str = "*";
const MOST_REVISIONS: usize = 4096;

pub(super) enum Origin {
    Upstream(Upstream),
    Local(Local),
}

pub(super) struct Repository {
    origin: Origin,
    reader: Reader,
    context: Arc<Context>,
    listing: Fresh<Arc<Listing>>,
    /// The revisions asked for lately.
    in_use: Cache<String, ()>,
}

/// `None` if the listing has no such revision.
type Resolution = Result<Option<Arc<Commit>>>;

struct Listing {
    scope: Scope,
    refs: Refs,
    has_many_refs: bool,
    resolutions: Cache<String, Arc<OnceCell<Resolution>>>,
}

pub(super) struct Commit {
    pub id: ObjectId,
    /// Without its submodules.
    pub snapshot: Snapshot,
    pub submodules: Vec<Submodule>,
    /// The commit object.
    text: Vec<u8>,
    /// The last tree with submodules, and their roots.
    mounted: Mutex<Option<(Vec<ContentId>, Snapshot)>>,
}

impl Repository {
    pub fn new(origin: Origin, reader: Reader, context: Arc<Context>) -> Self {
        Self { origin, reader, context, listing: Fresh::default(), in_use: Cache::new(MOST_REVISIONS) }
    }

    pub async fn commit(self: Arc<Self>, revision: &str, since: Instant) -> Result<Arc<Commit>> {
        let revision = if revision.is_empty() { "HEAD" } else { revision };
        self.in_use.get_or_default(revision.into());
        let suits = |listing: &Arc<Listing>| listing.scope.admits(revision);
        let listing = self.listing.get_if(since, suits, |previous| self.list(revision, previous)).await?;
        let resolution = listing.resolutions.get_or_default(revision.into());
        let resolve = || {
            // A task of its own, so that a long download outlives an impatient caller.
            let task = tokio::spawn(self.clone().resolve(listing.clone(), revision.into()).boxed());
            task.map(|finished| finished?)
        };
        let found = resolution.get_or_init(resolve).await.clone()?;
        found.ok_or_else(|| Cause::NotFound(format!("no branch, tag or commit matches {revision:?}")))
    }

    pub async fn reach(&self) -> Result<()> {
        self.listing.get(Instant::now(), |previous| self.list("HEAD", previous)).await.map(drop)
    }

    pub async fn facts(self: Arc<Self>, revision: &str, since: Instant) -> Result<CommitFacts> {
        let commit = self.clone().commit(revision, since).await?;
        let has_tags = |listing: &Arc<Listing>| listing.scope.has_common();
        let listing = self.listing.get_if(since, has_tags, |previous| self.list(ANY_TAG, previous)).await?;
        let parsed = gix::objs::CommitRef::from_bytes(&commit.text, gix::hash::Kind::Sha1)?;
        let author = parsed.author()?;
        Ok(CommitFacts {
            author: format!("{} <{}>", author.name, author.email),
            seconds: author.seconds(),
            message: parsed.message.to_string().trim_end().into(),
            tags: listing.refs.tags_of(commit.id),
        })
    }

    /// One listing serves every revision in use.
    async fn list(&self, revision: &str, previous: Option<Arc<Listing>>) -> Result<Arc<Listing>> {
        let had_many_refs = previous.is_some_and(|listing| listing.has_many_refs);
        let mut scope = if had_many_refs { Scope::default() } else { Scope::common() };
        self.in_use.keys().iter().map(String::as_str).chain([revision]).for_each(|revision| scope.admit(revision));
        let refs = match &self.origin {
            Origin::Upstream(upstream) => upstream.timer.time("ls-remote", upstream.transport.list(&scope)).await?,
            Origin::Local(local) => {
                let (local, scope) = (local.clone(), scope.clone());
                blocking(move || local.list(&scope)).await?
            }
        };
        let has_many_refs = had_many_refs || refs.count() > MANY_REFS;
        Ok(Arc::new(Listing { scope, refs, has_many_refs, resolutions: Cache::new(MOST_REVISIONS) }))
    }

    async fn resolve(self: Arc<Self>, listing: Arc<Listing>, revision: String) -> Resolution {
        let tip = listing.refs.resolve(&revision)?;
        let found = match &self.origin {
            Origin::Upstream(upstream) => {
                upstream.find(&revision, tip, listing.scope.has_common().then_some(&listing.refs)).await?
            }
            Origin::Local(local) => {
                let local = local.clone();
                blocking(move || local.find(&revision, tip.map(|tip| tip.commit))).await?
            }
        };
        let Some((objects, id)) = found else { return Ok(None) };
        blocking(move || self.read_commit(objects, id)).await.map(|commit| Some(Arc::new(commit)))
    }

    fn read_commit(&self, objects: Arc<Objects>, id: ObjectId) -> Result<Commit> {
        let (id, tree) = objects.commit_and_tree(id)?;
        let (_, text) = objects.read(&id)?;
        let gitlinks = trees::survey(&objects, tree)?;
        let snapshot = self.reader.snapshot(objects, tree);
        let mut submodules = Vec::new();
        if self.context.options.submodules && !gitlinks.is_empty() {
            match snapshot.unread().read(".gitmodules") {
                Ok(gitmodules) => submodules = submodules::declared(&gitmodules, &gitlinks)?,
                Err(tiphys_snapshot::Error::Missing(_)) => {}
                Err(error) => return Err(Cause::malformed(error)),
            }
        }
        Ok(Commit { id, snapshot, submodules, text, mounted: Mutex::new(None) })
    }
}

impl Commit {
    /// The whole tree, given the tree of each submodule.
    pub fn mounting(&self, children: &[Snapshot]) -> Result<Snapshot> {
        let roots: Vec<ContentId> = children.iter().filter_map(Snapshot::store).map(|(_, root)| root).collect();
        let mut mounted = self.mounted.lock();
        if let Some((_, snapshot)) = mounted.as_ref().filter(|(same, _)| *same == roots) {
            return Ok(snapshot.clone());
        }
        let paths = self.submodules.iter().map(|submodule| submodule.path.as_str());
        let snapshot = submodules::mount(&self.snapshot, paths.zip(children))?;
        *mounted = Some((roots, snapshot.clone()));
        Ok(snapshot)
    }
}
