use std::cell::RefCell;
use std::collections::BTreeMap;

use serde_json::Value;
use tiphys_snapshot::{Fetched, MemoryTree, Remote, RemoteError, Remotes, Snapshot};
use tiphys_tanka::{Caches, Layout, Settings, Tanka, Targets};

pub const OBJECT: &str =
    "local o(kind, name, metadata={}) = { apiVersion: 'v1', kind: kind, metadata: { name: name } + metadata };";

/// A project at the tree's root.
pub fn project(files: &[(&str, &str)]) -> Snapshot {
    MemoryTree::of([("jsonnetfile.json", "{}")].iter().chain(files).copied()).unwrap()
}

/// Trees by `url@revision`, and the record of what was asked for.
#[derive(Default)]
pub struct World {
    trees: BTreeMap<String, Fetched>,
    pub asked: RefCell<Vec<String>>,
}

impl World {
    pub fn with(mut self, address: &str, commit: &str, files: &[(&str, &str)]) -> Self {
        let fetched = Fetched { snapshot: MemoryTree::of(files.iter().copied()).unwrap(), revision: commit.into() };
        let url = address.rsplit_once('@').unwrap().0;
        self.trees.extend([address.into(), format!("{url}@{commit}")].map(|key| (key, fetched.clone())));
        self
    }
}

impl Remotes for World {
    fn fetch(&self, remote: &Remote) -> Result<Fetched, RemoteError> {
        let address = match remote {
            Remote::Git { url, revision } => format!("{url}@{revision}"),
            Remote::Chart { repository, name, version } => format!("{repository}/{name}@{version}"),
            other => panic!("{other:?}"),
        };
        self.asked.borrow_mut().push(address.clone());
        self.trees.get(&address).cloned().ok_or(RemoteError(format!("{address} does not exist")))
    }
}

pub fn with_tanka<T>(files: &Snapshot, world: &World, settings: &Settings, work: impl FnOnce(&Tanka) -> T) -> T {
    let (parsed, charts, kustomizations, sums) = Default::default();
    let caches = Caches { parsed: &parsed, charts: &charts, kustomizations: &kustomizations, sums: &sums };
    work(&Tanka::new(files, world, caches, settings))
}

/// The result of `env/main.jsonnet`, or the error as a string.
pub fn evaluate(files: &Snapshot, world: &World) -> Value {
    let result =
        with_tanka(files, world, &Settings::default(), |tanka| tanka.evaluate(&Layout::find(files, "env")?, None));
    result.unwrap_or_else(|error| format!("error: {error}").into())
}

pub fn objects(files: &Snapshot, name: &str, targets: &[&str]) -> Result<Vec<Value>, String> {
    let targets = Targets::parse(&targets.iter().map(|one| one.to_string()).collect::<Vec<_>>()).unwrap();
    let load = |tanka: &Tanka| tanka.load(&Layout::find(files, "env")?, name)?.objects(&targets);
    with_tanka(files, &World::default(), &Settings::default(), load).map_err(|error| error.to_string())
}

/// `Kind/namespace/name` of each object, or the error.
pub fn summary(objects: Result<Vec<Value>, String>) -> String {
    let text = |value: &Value| value.as_str().unwrap_or("-").to_owned();
    let line =
        |one: &Value| [&one["kind"], &one["metadata"]["namespace"], &one["metadata"]["name"]].map(text).join("/");
    objects.map_or_else(|error| error, |objects| objects.iter().map(line).collect::<Vec<_>>().join(" "))
}

#[track_caller]
pub fn assert_says(result: &Value, part: &str) {
    assert!(result.as_str().is_some_and(|text| text.starts_with("error: ") && text.contains(part)), "{result}");
}
