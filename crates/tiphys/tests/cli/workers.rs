//! Renders in worker processes of the real binary.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use serde_json::json;
use tiphys_render::{Error, Fetcher, Job, Limits, Rendered, Renderer};
use tiphys_snapshot::{Fetched, MemoryTree, Remote, RemoteError};
use tokio::sync::RwLock;

use crate::support::{TIPHYS, config_map};

/// Hashes for hours, in little memory.
const SPINS: &str = "local text = std.repeat('a', 1e6), many = std.range(1, 1000);
local each(step) = std.foldl(function(sum, _) sum + step(), many, 0);
each(function() each(function() each(function() std.length(std.md5(text)))))";
const GROWS: &str = "std.length(std.set(std.makeArray(1e5, function(n) std.repeat(n + ' ', 1e4))))";
const REMOTE_BASE: &str = "resources: ['https://git.example.com/team/base.git//base?ref=main']";

/// One project's view of the remote base: `None` if its credentials are refused.
#[derive(Clone, Default)]
struct Project {
    base: Arc<Mutex<Option<Fetched>>>,
    /// Fetches wait while this is held for writing.
    network: Arc<RwLock<()>>,
    fetches: Arc<AtomicUsize>,
}

impl Project {
    fn seeing(self, name: &str) -> Self {
        let files = [("base/kustomization.yaml", "resources: [a.yaml]"), ("base/a.yaml", &config_map(name))];
        *self.base.lock() = Some(Fetched { snapshot: MemoryTree::of(files).unwrap(), revision: name.into() });
        self
    }
}

impl Fetcher for Project {
    fn fetch(&self, _: Remote) -> BoxFuture<'static, Result<Fetched, RemoteError>> {
        let project = self.clone();
        async move {
            project.fetches.fetch_add(1, Relaxed);
            drop(project.network.read().await);
            project.base.lock().clone().ok_or_else(|| RemoteError("access denied".into()))
        }
        .boxed()
    }
}

fn renderer(limits: Limits) -> Renderer {
    Renderer::isolated_in(TIPHYS.into(), limits)
}

/// The Application `name`, whose source is the folder `app` of `files`.
fn job(name: &str, files: &[(&str, &str)]) -> Job {
    let source = serde_json::from_value(json!({"repoURL": format!("https://git.example.com/{name}"), "path": "app"}));
    let snapshot = MemoryTree::of(files.iter().copied()).unwrap();
    let mut job = Job::new(source.unwrap(), Fetched { snapshot, revision: "1".into() });
    job.app.name = name.into();
    job
}

async fn render(renderer: &Renderer, job: Job) -> Result<Arc<Rendered>, Error> {
    renderer.render(job, Arc::new(Project::default())).await
}

async fn assert_plain_manifests_render(renderer: &Renderer, name: &str) {
    let rendered = render(renderer, job(name, &[("app/a.yaml", &config_map(name))])).await.unwrap();
    assert_eq!(&*rendered.manifests[0].json, json_of(name));
}

fn json_of(name: &str) -> String {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}).to_string()
}

#[tokio::test]
async fn a_runaway_is_stopped_and_waits_until_what_it_read_changes() {
    let renderer = renderer(Limits { deadline: Duration::from_secs(1), ..Limits::default() });
    let commit = |library, other| {
        job("web", &[("app/main.jsonnet", "import '../lib.libsonnet'"), ("lib.libsonnet", library), ("other", other)])
    };
    let stopped = render(&renderer, commit(SPINS, "1")).await.unwrap_err();
    let expected = "the render passed its time limit of 1s; it runs again when its inputs change, or after 900s";
    assert_eq!(stopped.to_string(), expected);
    // A second run would have doubled the wait.
    assert_eq!(render(&renderer, commit(SPINS, "2")).await.unwrap_err(), stopped);
    assert_eq!(render(&renderer, commit(&json_of("fixed"), "2")).await.unwrap().manifests.len(), 1);
}

#[tokio::test]
async fn the_backoff_doubles() {
    let (deadline, backoff) = (Duration::from_millis(100), Duration::from_nanos(1));
    let renderer = renderer(Limits { deadline, backoff, ..Limits::default() });
    for wait in ["1ns", "2ns", "4ns"] {
        let error = render(&renderer, job("web", &[("app/main.jsonnet", SPINS)])).await.unwrap_err().to_string();
        assert!(error.ends_with(&format!("or after {wait}")), "{error}");
    }
}

#[tokio::test]
async fn a_render_that_takes_too_much_memory_is_stopped() {
    let renderer = renderer(Limits { memory: 64 << 20, ..Limits::default() });
    let error = render(&renderer, job("web", &[("app/main.jsonnet", GROWS)])).await.unwrap_err().to_string();
    assert!(error.starts_with("the render passed its memory limit of 64 MiB"), "{error}");
    assert_plain_manifests_render(&renderer, "next").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn more_runaways_than_workers_do_not_hold_up_the_rest() {
    let renderer = renderer(Limits { deadline: Duration::from_secs(600), ..Limits::default() });
    let count = 2 * std::thread::available_parallelism().unwrap().get().clamp(2, 8) + 2;
    let runaways = (0..count).map(|index| render(&renderer, job(&index.to_string(), &[("app/main.jsonnet", SPINS)])));
    let behind_them = async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        assert_plain_manifests_render(&renderer, "quick").await;
    };
    tokio::select! {
        _ = futures::future::select_all(runaways.map(Box::pin)) => panic!("a runaway ended first"),
        () = behind_them => {}
    }
}

#[tokio::test]
async fn a_remote_base_is_an_input_and_is_shared_only_with_those_who_can_fetch_it() {
    let (renderer, job) = (renderer(Limits::default()), job("web", &[("app/kustomization.yaml", REMOTE_BASE)]));
    let render = async |project: &Project| renderer.render(job.clone(), Arc::new(project.clone())).await;
    let owner = Project::default().seeing("one");
    let first = render(&owner).await.unwrap();
    assert_eq!((&*first.manifests[0].json, &*first.remotes[0].1), (&*json_of("one"), "one"));

    let refused = render(&Project::default()).await.unwrap_err();
    assert!(refused.to_string().contains("access denied") && refused.is_transient(), "{refused}");
    assert!(Arc::ptr_eq(&first, &render(&owner).await.unwrap()));
    assert_eq!(&*render(&owner.seeing("two")).await.unwrap().manifests[0].json, json_of("two"));
}

#[tokio::test]
async fn a_slow_fetch_holds_no_worker() {
    let (renderer, project) = (renderer(Limits::default()), Project::default().seeing("base"));
    let stalled = project.network.write().await;
    let jobs = (0..20).map(|index| job(&index.to_string(), &[("app/kustomization.yaml", REMOTE_BASE)]));
    let waiting = join_all(jobs.map(|job| renderer.render(job, Arc::new(project.clone()))));
    let meanwhile = async {
        while project.fetches.load(Relaxed) < 20 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        assert_plain_manifests_render(&renderer, "quick").await;
        drop(stalled);
    };
    for result in tokio::join!(waiting, meanwhile).0 {
        assert_eq!(&*result.unwrap().manifests[0].json, json_of("base"));
    }
    assert_eq!(project.fetches.load(Relaxed), 20);
}

#[tokio::test]
async fn a_render_that_used_randomness_is_kept_but_never_shared() {
    let renderer = renderer(Limits::default());
    for (value, is_shared) in [("{{ randAlphaNum 20 | quote }}", false), ("fixed", true)] {
        let template = format!("{}data:\n  password: {value}\n", config_map("a"));
        let chart = ("app/Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}");
        let mut first = job("first", &[chart, ("app/templates/a.yaml", &template)]);
        first.source.helm = serde_json::from_value(json!({"releaseName": "same"})).unwrap();
        let mut second = first.clone();
        second.app.name = "second".into();
        let jobs = [first.clone(), second, first];
        let results = join_all(jobs.map(|job| render(&renderer, job).map(Result::unwrap))).await;
        assert!(Arc::ptr_eq(&results[0], &results[2]));
        assert_eq!(results[0].digest == results[1].digest, is_shared);
    }
}

#[tokio::test]
async fn what_a_worker_has_parsed_before_is_still_an_input() {
    let chart = "{apiVersion: v2, name: a, version: 1.0.0}";
    let sources: [(&[_], _); 3] = [
        (&[("app/main.jsonnet", "import '../shared/a.json'")], "shared/a.json"),
        (
            &[("app/kustomization.yaml", "resources: [../base]"), ("base/kustomization.yaml", "resources: [a.yaml]")],
            "base/a.yaml",
        ),
        (&[("app/Chart.yaml", chart), ("app/charts/inner/Chart.yaml", chart)], "app/charts/inner/templates/a.yaml"),
    ];
    let renderer = renderer(Limits::default());
    for (files, shared) in sources {
        for content in ["one", "two", "one"].map(json_of) {
            for name in ["first", "second"] {
                let rendered = render(&renderer, job(name, &[files, &[(shared, &content)]].concat())).await.unwrap();
                assert_eq!(*rendered.manifests[0].json, content, "{shared}");
            }
        }
    }
}

#[cfg(target_os = "linux")]
mod processes {
    use std::fs;

    use rustix::process::{Pid, Signal, kill_process};

    use super::*;

    /// A renderer and its one worker. The `odd` bytes show in the worker's limits, which tells it from other tests'.
    async fn one_worker(odd: usize) -> (Renderer, Pid) {
        let renderer =
            renderer(Limits { memory: 1_000_000_000 + odd, deadline: Duration::from_secs(1), ..Limits::default() });
        assert_plain_manifests_render(&renderer, "before").await;
        let threads = fs::read_dir("/proc/self/task").unwrap().flatten();
        let children: String = threads.flat_map(|thread| fs::read_to_string(thread.path().join("children"))).collect();
        let data_limit = format!(" {} ", 4_415_919_104 + 2 * odd);
        let is_ours =
            |pid: &&str| fs::read_to_string(format!("/proc/{pid}/limits")).is_ok_and(|all| all.contains(&data_limit));
        (renderer, Pid::from_raw(children.split_whitespace().find(is_ours).unwrap().parse().unwrap()).unwrap())
    }

    /// Returns once the signal has put the process in `state`.
    fn signal(pid: Pid, signal: Signal, state: char) {
        kill_process(pid, signal).unwrap();
        while !fs::read_to_string(format!("/proc/{pid}/status")).unwrap().contains(&format!("State:\t{state}")) {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    #[tokio::test]
    async fn a_worker_is_confined_and_is_replaced_when_killed() {
        let (renderer, pid) = one_worker(1).await;
        assert_eq!(fs::read(format!("/proc/{pid}/environ")).unwrap(), b"");
        assert!(fs::read_to_string(format!("/proc/{pid}/status")).unwrap().contains("NoNewPrivs:\t1"));
        signal(pid, Signal::KILL, 'Z');
        assert_plain_manifests_render(&renderer, "after").await;
    }

    #[tokio::test]
    async fn after_a_crash_the_next_commit_is_tried() {
        let (renderer, pid) = one_worker(2).await;
        signal(pid, Signal::ABORT, 'Z');
        let commit = |other| job("web", &[("app/a.yaml", &config_map("a")), ("other", other)]);
        let crashed = render(&renderer, commit("1")).await.unwrap_err();
        assert!(crashed.to_string().starts_with("the render crashed (signal: 6"), "{crashed}");
        assert_eq!(render(&renderer, commit("1")).await.unwrap_err(), crashed);
        assert_eq!(render(&renderer, commit("2")).await.unwrap().manifests.len(), 1);
    }

    #[tokio::test]
    async fn a_worker_that_hangs_is_killed_by_its_parent() {
        let (renderer, pid) = one_worker(3).await;
        signal(pid, Signal::STOP, 'T');
        let error = render(&renderer, job("web", &[("app/a.yaml", "")])).await.unwrap_err();
        assert!(error.to_string().starts_with("the render passed its time limit of 1s"), "{error}");
        assert!(!fs::exists(format!("/proc/{pid}")).unwrap());
    }
}

#[tokio::test]
async fn a_worker_that_cannot_start_is_a_passing_error() {
    let renderer = Renderer::isolated_in("/nowhere/tiphys".into(), Limits::default());
    let error = render(&renderer, job("web", &[("app/a.yaml", "")])).await.unwrap_err();
    assert!(error.is_transient() && error.to_string().starts_with("cannot start a render worker"), "{error}");
}
