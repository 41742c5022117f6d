//! Renders in worker processes of the real binary.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::json;
use tiphys_render::{Error, Fetcher, Job, Limits, Rendered, Renderer};
use tiphys_snapshot::{ContentId, Entry, EntryKind, Fetched, MemoryTree, Remote, RemoteError, Snapshot, Store};

use crate::support::{TIPHYS, config_map};

struct Offline;

impl Fetcher for Offline {
    fn fetch(&self, _: Remote) -> BoxFuture<'static, Result<Fetched, RemoteError>> {
        std::future::ready(Err(RemoteError("offline".into()))).boxed()
    }
}

fn job(snapshot: Snapshot) -> Job {
    let source = json!({"repoURL": "https://git.example.com/fleet", "path": "app", "directory": {"recurse": true}});
    Job::new(serde_json::from_value(source).unwrap(), Fetched { snapshot, revision: "1".into() })
}

async fn render(renderer: &Renderer, files: Snapshot) -> Result<Arc<Rendered>, Error> {
    renderer.render(job(files), Arc::new(Offline)).await
}

fn plain(name: &str) -> Snapshot {
    MemoryTree::of([("app/a.yaml", config_map(name))]).unwrap()
}

/// Every folder holds itself twice.
struct Bomb;

impl Store for Bomb {
    fn entries(&self, id: ContentId) -> io::Result<Arc<[Entry]>> {
        Ok(["app", "b"].map(|name| Entry { name: name.into(), kind: EntryKind::Folder, id }).into())
    }
    fn content(&self, _: ContentId) -> io::Result<Bytes> {
        Ok(Bytes::new())
    }
}

#[tokio::test]
async fn smoke() {
    let renderer =
        Renderer::isolated_in(TIPHYS.into(), Limits { deadline: Duration::from_secs(1), ..Limits::default() });
    assert_eq!(render(&renderer, plain("a")).await.unwrap().manifests.len(), 1);
    let error = render(&renderer, Snapshot::new(Arc::new(Bomb), ContentId([1; 32]))).await.unwrap_err();
    assert!(error.to_string().contains("time limit of 1s"), "{error}");
    assert_eq!(render(&renderer, plain("b")).await.unwrap().manifests.len(), 1);
}
