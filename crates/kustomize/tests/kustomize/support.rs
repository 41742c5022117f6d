use std::cell::RefCell;

use serde_json::Value;
use tiphys_kustomize::{Builder, Built, Cache, ChartDocument, ChartRequest, Charts, Edits, Options};
use tiphys_snapshot::{Fetched, MemoryTree, Remote, RemoteError, Remotes, Snapshot};

pub fn tree<P: AsRef<str>, C: AsRef<[u8]>>(files: &[(P, C)]) -> Snapshot {
    MemoryTree::of(files.iter().map(|(path, content)| (path, content))).unwrap()
}

/// Everything outside a build's own files. It answers each fetch with one tree.
#[derive(Default)]
pub struct World {
    pub flags: &'static str,
    pub remote: Option<Snapshot>,
    pub fetched: RefCell<Vec<Remote>>,
    pub cache: Cache,
}

impl World {
    pub fn build(&self, snapshot: &Snapshot, path: &str) -> Result<Vec<Built>, String> {
        let options = Options::parse(self.flags).map_err(|error| error.to_string())?;
        let builder = Builder { options: &options, remotes: self, charts: self, cache: &self.cache };
        builder.build(snapshot, path, &Edits::default()).map_err(|error| error.to_string())
    }
}

impl Remotes for World {
    fn fetch(&self, remote: &Remote) -> Result<Fetched, RemoteError> {
        self.fetched.borrow_mut().push(remote.clone());
        let snapshot = self.remote.as_ref().ok_or_else(|| RemoteError("denied".into()))?.unread();
        Ok(Fetched { snapshot, revision: "1".into() })
    }
}

/// Gives one Pod, which tells what was asked for and has a random value.
impl Charts for World {
    fn render(&self, request: ChartRequest<'_>) -> Result<Vec<ChartDocument>, String> {
        let pod = serde_json::json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": "chart"},
            "asked": {"path": request.path, "namespace": request.namespace, "values": request.values},
            "spec": {"containers": [{"name": "app", "image": "random"}]},
        });
        let generated = vec!["/spec/containers/0/image".into()];
        Ok(vec![ChartDocument { text: pod.to_string(), file: "pod.yaml".into(), generated, annotations: Vec::new() }])
    }
}

pub fn build(snapshot: &Snapshot) -> Result<Vec<Value>, String> {
    Ok(World::default().build(snapshot, "")?.into_iter().map(|built| built.value).collect())
}

/// The objects' names in order, or the error.
pub fn summary(outcome: Result<Vec<Built>, String>) -> String {
    let name = |built: &Built| built.value["metadata"]["name"].as_str().unwrap().to_owned();
    outcome.map_or_else(|error| error, |all| all.iter().map(name).collect::<Vec<_>>().join(" "))
}
