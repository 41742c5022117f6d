use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use bytes::Bytes;
use serde_json::json;
use tiphys_render::{Capabilities, Job, Limits, Renderer, Reuse};
use tiphys_snapshot::{ContentId, Entry, Snapshot, Store};

use crate::support::{config_map, job, render_with, summary, tree};

fn renderer() -> Renderer {
    Renderer::in_process(Limits::default())
}

fn named(name: &str, mut job: Job) -> Job {
    job.app.name = name.into();
    job
}

fn one_file() -> Snapshot {
    tree(&[("app/a.yaml", config_map("a"))])
}

/// Storage that counts the files read from it, and can be made to fail.
struct Watched {
    inner: Arc<dyn Store>,
    loads: AtomicUsize,
    is_broken: AtomicBool,
}

impl Store for Watched {
    fn entries(&self, folder: ContentId) -> io::Result<Arc<[Entry]>> {
        self.inner.entries(folder)
    }

    fn content(&self, file: ContentId) -> io::Result<Bytes> {
        self.loads.fetch_add(1, Relaxed);
        if self.is_broken.load(Relaxed) { Err(io::Error::other("bad disk")) } else { self.inner.content(file) }
    }
}

fn watched(files: Snapshot) -> (Arc<Watched>, Job) {
    let (inner, root) = files.store().unwrap();
    let store = Arc::new(Watched { inner, loads: 0.into(), is_broken: false.into() });
    (store.clone(), job(Snapshot::new(store, root), json!({})))
}

#[tokio::test]
async fn a_commit_renders_again_only_what_read_something_that_changed() {
    let (a, b) = (config_map("a"), config_map("b"));
    let base = [("app/a.yaml", a.as_str()), ("app/README.md", "one"), ("other/b.yaml", "one")];
    for (change, is_reused, expected) in [
        (("other/b.yaml", "two"), true, "a"),
        (("app/README.md", "two"), true, "a"),
        (("app/a.yaml", &b), false, "b"),
        (("app/new.yaml", &b), false, "a b"),
        (("app/.argocd-source.yaml", "directory: {exclude: a.yaml}"), false, ""),
    ] {
        let renderer = renderer();
        let first = render_with(&renderer, job(tree(&base), json!({}))).await.unwrap();
        let mut next = job(tree(&[&base[..], &[change]].concat()), json!({}));
        next.fetched.revision = "next".into();
        let second = render_with(&renderer, next).await.unwrap();
        assert_eq!(Arc::ptr_eq(&first, &second), is_reused, "{change:?}");
        assert_eq!(first.digest == second.digest, is_reused);
        assert_eq!(summary(Ok(second)), expected);
    }
}

#[tokio::test]
async fn facts_that_were_not_asked_for_do_not_matter() {
    let (renderer, job) = (renderer(), job(one_file(), json!({})));
    let first = render_with(&renderer, job.clone()).await.unwrap();
    let cluster =
        Arc::new(Capabilities { kube_version: "1.34.0".into(), api_versions: FromIterator::from_iter(["v1"]) });
    let settings = Arc::new([("helm.enable".into(), "false".into())].into());
    let other = render_with(&renderer, Job { cluster, settings, ..named("db", job.clone()) }).await.unwrap();
    assert!(Arc::ptr_eq(&first, &other));
    let forced = render_with(&renderer, Job { reuse: Reuse::Never, ..job }).await.unwrap();
    assert!(!Arc::ptr_eq(&first, &forced) && first.digest == forced.digest);
}

#[tokio::test]
async fn concurrent_jobs_share_a_render_unless_they_differ_in_what_it_asked_for() {
    let own_file = ("app/.argocd-source-app-7.yaml", "directory: {exclude: a.yaml}".into());
    let (store, plain) = watched(one_file());
    let personal = job(tree(&[("app/a.yaml", config_map("a")), own_file]), json!({}));
    for (job, of_the_seventh) in [(plain, "a"), (personal, "")] {
        let renderer = renderer();
        let renders = (0..40).map(|index| render_with(&renderer, named(&format!("app-{index}"), job.clone())));
        for (index, result) in futures::future::join_all(renders).await.into_iter().enumerate() {
            assert_eq!(summary(result), if index == 7 { of_the_seventh } else { "a" });
        }
    }
    assert_eq!(store.loads.load(Relaxed), 1);
}

#[tokio::test]
async fn a_broken_source_is_read_once_but_broken_storage_is_tried_again() {
    let (store, job) = watched(tree(&[("app/a.yaml", config_map("["))]));
    let renderer = renderer();
    store.is_broken.store(true, Relaxed);
    assert!(render_with(&renderer, job.clone()).await.unwrap_err().is_transient());
    store.is_broken.store(false, Relaxed);
    for _ in 0..3 {
        assert!(!render_with(&renderer, job.clone()).await.unwrap_err().is_transient());
    }
    assert_eq!(store.loads.load(Relaxed), 2);
}

#[tokio::test]
async fn the_cache_lets_go_of_outdated_and_least_used_renders() {
    let renderer = Renderer::in_process(Limits { cache: 20_000, ..Limits::default() });
    let weak = async |job| Arc::downgrade(&render_with(&renderer, job).await.unwrap());
    let outdated = weak(job(tree(&[("app/a.yaml", config_map("old"))]), json!({}))).await;
    let in_use = weak(job(one_file(), json!({}))).await;
    assert!(outdated.upgrade().is_none());
    let mut others = Vec::new();
    for index in 0..100 {
        others.push(weak(job(one_file(), json!({"targetRevision": index.to_string()}))).await);
        assert!(weak(job(one_file(), json!({}))).await.ptr_eq(&in_use));
    }
    assert!((2..20).contains(&others.iter().filter_map(|render| render.upgrade()).count()));
}

#[tokio::test]
async fn after_any_commits_the_cache_agrees_with_a_fresh_render() {
    let paths =
        ["app/a.yaml", "app/b.txt", "app/sub/c.yaml", "app/.argocd-source.yaml", "app/.argocd-source-db.yaml", "d"];
    let contents = [&config_map("p"), &config_map("q"), "directory: {recurse: true}", "", &config_map("[")];
    let (mut random, long_lived) = (fastrand::Rng::with_seed(1), renderer());
    let mut files = std::collections::BTreeMap::new();
    for _ in 0..500 {
        let path = paths[random.usize(..paths.len())];
        match contents.get(random.usize(..contents.len() + 3)) {
            Some(content) => files.insert(path, *content),
            None => files.remove(path),
        };
        let job = named(["web", "db"][random.usize(..2)], job(tree(&Vec::from_iter(files.clone())), json!({})));
        assert_eq!(summary(render_with(&long_lived, job.clone()).await), summary(render_with(&renderer(), job).await));
    }
}
