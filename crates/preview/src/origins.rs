//! Where each repository's files come from: a folder on this machine, or the network.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use futures::future::{BoxFuture, FutureExt};
use rustc_hash::FxHashMap;
use tiphys_render::Fetcher;
use tiphys_snapshot::{EntryKind, Fetched, Remote, RemoteError, Snapshot};
use tiphys_source::normalize_url;

use crate::checkout::{Checkout, git, top_of};
use crate::network::Network;

/// The checkout that the fleet is in, and the folders that `--repo` names.
pub(crate) struct Folders {
    own: Option<(Vec<String>, Checkout)>,
    named: Vec<(String, Checkout)>,
}

/// One side of a comparison: the files as they are, or as they were.
#[derive(Clone)]
pub(crate) struct Origins {
    /// By [`key`], each with whether `--repo` names it.
    local: Arc<FxHashMap<String, (Fetched, bool)>>,
    network: Arc<Network>,
}

/// One for all spellings of a repository. SSH has a port of its own, which says nothing about which one it is.
fn key(url: &str) -> String {
    let normal = normalize_url(url);
    match normal.split_once('/') {
        Some((host, path)) if url.trim().starts_with("ssh://") => {
            format!("{}/{path}", host.rsplit_once(':').map_or(host, |(host, _)| host))
        }
        _ => normal.trim_end_matches(".git").trim_end_matches('/').into(),
    }
}

impl Folders {
    /// `top` is the fleet's own checkout.
    pub fn open(top: Option<&Path>, named: &[(String, PathBuf)]) -> anyhow::Result<Self> {
        let own = top.map(Checkout::open).transpose()?;
        let own = own.map(|checkout| checkout.urls().map(|urls| (urls, checkout))).transpose()?;
        let named = named.iter().map(|(url, folder)| Ok((url.clone(), Checkout::open(folder)?)));
        Ok(Self { own, named: named.collect::<anyhow::Result<_>>()? })
    }

    pub fn now(&self, network: &Arc<Network>) -> Origins {
        let own = self.own.as_ref().map(|(_, checkout)| &checkout.work);
        self.origins(own, self.named.iter().map(|(_, checkout)| checkout.work.clone()).collect(), network)
    }

    /// Everything in the fleet's own checkout as it was at `revision`. Also gives the whole disk in that state.
    pub fn at(&self, revision: &str, network: &Arc<Network>) -> anyhow::Result<(Origins, Fetched)> {
        let (_, own) = self.own.as_ref().context("--base needs a Git checkout, and the fleet is in none")?;
        let commit = git::commit(&own.folder, revision)
            .map_err(|_| anyhow::anyhow!("--base: this checkout has no commit {revision:?}; fetch it first"))?;
        let then = own.at(&commit)?;
        let named = self.named.iter().map(|(_, checkout)| match top_of(&checkout.folder) {
            _ if checkout.folder == own.folder => Ok(then.clone()),
            Some(top) if top == own.folder => checkout.at(&commit),
            _ => Ok(checkout.work.clone()),
        });
        let origins = self.origins(Some(&then), named.collect::<anyhow::Result<_>>()?, network);
        let snapshot = Snapshot::disk_as_of(own.folder.clone(), &then.snapshot, &own.work.snapshot);
        Ok((origins, Fetched { snapshot, revision: commit }))
    }

    fn origins(&self, own: Option<&Fetched>, named: Vec<Fetched>, network: &Arc<Network>) -> Origins {
        let remotes =
            self.own.iter().flat_map(|(urls, _)| urls).filter_map(|url| Some((key(url), (own?.clone(), false))));
        let named = self.named.iter().zip(named).map(|((url, _), files)| (key(url), (files, true)));
        Origins { local: Arc::new(remotes.chain(named).collect()), network: network.clone() }
    }
}

impl Origins {
    pub fn is_local(&self, url: &str) -> bool {
        self.local.contains_key(&key(url))
    }

    /// A `repoURL`. A folder stands for it whatever the revision.
    pub async fn source(&self, remote: &Remote) -> Result<Fetched, RemoteError> {
        match (self.local.get(&key(remote.url())), remote) {
            (Some((files, true)), Remote::Chart { name, .. }) => chart_in(files, name),
            (Some((files, _)), Remote::Git { .. } | Remote::Oci { .. }) => {
                Ok(Fetched { snapshot: files.snapshot.unread(), revision: files.revision.clone() })
            }
            _ => self.network.fetch(remote).await,
        }
    }
}

/// A folder that stands for a chart repository has a folder for each chart.
fn chart_in(repository: &Fetched, name: &str) -> Result<Fetched, RemoteError> {
    let snapshot = repository.snapshot.store().and_then(|(store, root)| {
        let entries = store.entries(root).ok()?;
        let chart = entries.iter().find(|entry| entry.name == name && entry.kind == EntryKind::Folder)?;
        Some(Snapshot::new(store, chart.id))
    });
    let snapshot = snapshot.ok_or_else(|| RemoteError(format!("the folder that --repo names has no chart {name}")))?;
    Ok(Fetched { snapshot, revision: repository.revision.clone() })
}

impl Fetcher for Origins {
    fn fetch(&self, remote: Remote) -> BoxFuture<'static, Result<Fetched, RemoteError>> {
        let origins = self.clone();
        // A remote base in the fleet's own repository is there to pin another revision than the one at hand.
        let is_pinned = matches!(&remote, Remote::Git { revision, .. } if !matches!(revision.as_str(), "" | "HEAD"))
            && self.local.get(&key(remote.url())).is_some_and(|(_, is_named)| !is_named);
        async move { if is_pinned { origins.network.fetch(&remote).await } else { origins.source(&remote).await } }
            .boxed()
    }
}

#[cfg(test)]
mod tests {
    use super::key;

    #[test]
    fn spellings_of_a_remote_are_one_repository() {
        let spellings =
            ["https://Host.example/org/app/", "git@host.example:org/app.git", "ssh://git@host.example:2222/org/app"];
        assert_eq!(spellings.map(key), ["host.example/org/app"; 3]);
        assert_eq!(["file:///srv/app.git", "/srv/app/.git"].map(key), ["/srv/app"; 2]);
    }
}
