//! Getting a commit from a server into its mirror, with as little else as possible.

use std::io::{BufReader, Seek};
use std::sync::Arc;

use gix::ObjectId;
use gix::hash::Prefix;
use tiphys_snapshot::ContentId;

use super::mirror::Mirror;
use super::objects::Objects;
use super::protocol::PackRequest;
use super::refs::{Refs, Scope, Tip, commit_prefix};
use super::transport::Transport;
use crate::error::{Cause, Result, blocking};
use crate::meter::Timer;

/// A commit that no ref names is most often a recent one.
const SEARCH_DEPTHS: [i32; 2] = [32, i32::MAX];

pub(super) struct Upstream {
    pub transport: Transport,
    pub mirror: Arc<Mirror>,
    pub timer: Timer,
}

type Found = Option<(Arc<Objects>, ObjectId)>;

impl Upstream {
    /// The commit that `revision` means, with objects that hold all its files. `tip` is what the refs say about it,
    /// and `refs` are all branches and tags, if they have been listed.
    pub async fn find(&self, revision: &str, tip: Option<Tip>, refs: Option<&Refs>) -> Result<Found> {
        let Some(prefix) = tip.map(|tip| tip.commit.into()).or_else(|| commit_prefix(revision)) else {
            return Ok(None);
        };
        if let Ok(Some(found)) = self.held(revision, prefix).await {
            return Ok(Some(found));
        }
        let turn = self.mirror.writing.clone().lock_owned().await;
        let found = match self.obtain(revision, prefix, tip, refs).await {
            // The cache may be damaged, or have been deleted under us. The second try relies on none of it.
            Err(Cause::Malformed(_)) => {
                self.mirror.clear();
                self.obtain(revision, prefix, tip, refs).await.inspect_err(|_| self.mirror.clear())
            }
            found => found,
        };
        let mirror = self.mirror.clone();
        let is_crowded = blocking(move || Ok(mirror.save())).await?;
        if is_crowded {
            let mirror = self.mirror.clone();
            tokio::task::spawn_blocking(move || mirror.compact(turn));
        }
        found
    }

    async fn obtain(&self, revision: &str, prefix: Prefix, tip: Option<Tip>, refs: Option<&Refs>) -> Result<Found> {
        if let Some(found) = self.held(revision, prefix).await? {
            return Ok(Some(found));
        }
        let request = |wants, depth| PackRequest { wants, haves: self.mirror.haves(revision), depth };
        let download_tip = async |tip: Tip| {
            self.download(request(vec![tip.object], 1), false).await?;
            let absent = || Cause::Malformed(format!("the server sent no commit for {revision:?}"));
            self.held(revision, prefix).await?.ok_or_else(absent).map(Some)
        };
        if let Some(tip) = tip {
            return download_tip(tip).await;
        }
        if let Ok(id) = ObjectId::from_hex(revision.as_bytes()) {
            match self.download(request(vec![id], 1), true).await {
                // Some servers give only what their refs name, and the history behind it.
                Err(Cause::NotFound(_)) => {}
                Err(cause) => return Err(cause),
                Ok(()) => return self.held(revision, prefix).await,
            }
        }
        let refs = match refs {
            Some(refs) => refs,
            None => &self.timer.time("ls-remote", self.transport.list(&Scope::common())).await?,
        };
        if let Some(tip) = refs.resolve(revision)? {
            return download_tip(tip).await;
        }
        let tips = refs.objects();
        let history = ContentId::of(tips.iter().map(|tip| tip.as_bytes()).chain([revision.as_bytes()]));
        if tips.is_empty() || self.mirror.searched_in_vain.get(&history).is_some() {
            return Ok(None);
        }
        for depth in SEARCH_DEPTHS {
            self.download(request(tips.clone(), depth), false).await?;
            if let Some(found) = self.held(revision, prefix).await? {
                return Ok(Some(found));
            }
        }
        self.mirror.searched_in_vain.add(history, (), 1);
        Ok(None)
    }

    async fn held(&self, revision: &str, prefix: Prefix) -> Result<Found> {
        let (mirror, revision) = (self.mirror.clone(), revision.to_owned());
        blocking(move || mirror.find(revision, prefix)).await
    }

    async fn download(&self, request: PackRequest, is_unlisted: bool) -> Result<()> {
        let mut spool = self.mirror.spool()?;
        self.timer.time("fetch", self.transport.download(&request, is_unlisted, &mut spool)).await?;
        spool.rewind()?;
        let mirror = self.mirror.clone();
        blocking(move || mirror.add(&mut BufReader::new(spool))).await
    }
}
