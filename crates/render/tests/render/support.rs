use std::collections::BTreeMap;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::{Value, json};
use tiphys_render::{AppFacts, Error, Fetcher, Job, Limits, Rendered, Renderer};
use tiphys_snapshot::{Fetched, MemoryTree, Remote, RemoteError, Snapshot};

pub fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")
}

pub fn tree<C: AsRef<[u8]>>(files: &[(&str, C)]) -> Snapshot {
    MemoryTree::of(files.iter().map(|(path, content)| (path, content))).unwrap()
}

/// The Application `web`, whose source is the folder `app` with the fields of `source` added.
pub fn job(snapshot: Snapshot, source: Value) -> Job {
    let mut whole = json!({"repoURL": "https://git.example.com/fleet", "path": "app"});
    json_patch::merge(&mut whole, &source);
    let fetched = Fetched { snapshot, revision: "0123456789abcdef".into() };
    let app = AppFacts { name: "web".into(), namespace: "shop".into(), project: "default".into() };
    Job { app, ..Job::new(serde_json::from_value(whole).unwrap(), fetched) }
}

/// The remotes that a project can reach, by URL.
#[derive(Default)]
pub struct Reachable(pub BTreeMap<String, Fetched>);

impl Fetcher for Reachable {
    fn fetch(&self, remote: Remote) -> BoxFuture<'static, Result<Fetched, RemoteError>> {
        let found = self.0.get(remote.url()).cloned().ok_or_else(|| RemoteError(format!("{}: denied", remote.url())));
        std::future::ready(found).boxed()
    }
}

pub async fn render_with(renderer: &Renderer, job: Job) -> Result<Arc<Rendered>, Error> {
    renderer.render(job, Arc::new(Reachable::default())).await
}

pub async fn render(job: Job) -> Result<Arc<Rendered>, Error> {
    render_with(&Renderer::in_process(Limits::default()), job).await
}

pub fn objects(rendered: &Rendered) -> Vec<Value> {
    rendered.manifests.iter().map(|manifest| serde_json::from_str(&manifest.json).unwrap()).collect()
}

/// The objects' names in order, or the error.
pub fn summary(result: Result<Arc<Rendered>, Error>) -> String {
    let names = |rendered: Arc<Rendered>| -> Vec<String> {
        objects(&rendered).iter().map(|object| object["metadata"]["name"].as_str().unwrap_or("?").into()).collect()
    };
    result.map_or_else(|error| format!("error: {error}"), |rendered| names(rendered).join(" "))
}
