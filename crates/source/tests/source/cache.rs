use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use tiphys_source::{Access, Options, Sources};

use crate::rig::{Repo, Rig, contents, git, noise};
use crate::server::Server;

struct Case {
    rig: Rig,
    repo: Repo,
    server: Server,
    large: String,
}

impl Case {
    /// A repository with a large file that never changes, and a larger one in its history.
    fn new() -> Self {
        let rig = Rig::new();
        let (repo, server, large) = (rig.repo("app"), Server::start(&rig), noise(1, 50_000));
        repo.commit(&[("large/file", &noise(2, 200_000))]);
        repo.commit(&[("large/file", &large), ("small", "0")]);
        Self { rig, repo, server, large }
    }

    /// Fetches, checks every file, and returns the bytes that the server sent.
    async fn expect_from(&self, sources: &Sources, small: &str) -> usize {
        let fetched =
            sources.fetch(&git(&self.server.at("app"), "main"), &Access::default(), Instant::now()).await.unwrap();
        assert!(contents(&fetched.snapshot) == format!("large/file={} small={small}", self.large));
        std::mem::take(&mut self.server.state().bytes_sent)
    }

    async fn expect(&self, small: &str) -> usize {
        self.expect_from(&self.rig.sources, small).await
    }

    async fn change(&self, small: &str) -> usize {
        self.repo.commit(&[("small", small)]);
        self.expect(small).await
    }

    fn pack_bytes(&self) -> u64 {
        self.rig.cached(".pack").iter().filter_map(|pack| fs::metadata(pack).ok()).map(|pack| pack.len()).sum()
    }
}

#[tokio::test]
async fn a_commit_costs_what_it_changed_across_restarts_and_packs_stay_few() {
    for speaks_version_0 in [false, true] {
        let mut case = Case::new();
        case.server.state().speaks_version_0 = speaks_version_0;
        assert!((30_000..50_000).contains(&case.expect("0").await));
        case.rig.restart();
        assert!(case.expect("0").await < 1000);
        for step in 1..30 {
            assert!(case.change(&step.to_string()).await < 2000, "step {step}");
            assert!(case.rig.cached(".pack").len() <= 10);
        }
    }
}

#[tokio::test]
async fn files_that_no_revision_uses_are_dropped() {
    let case = Case::new();
    let pinned = git(&case.server.at("app"), &case.repo.git("rev-parse HEAD"));
    case.rig.fetch(&pinned, &Access::default()).await.unwrap();
    for seed in 0..8 {
        case.change(&noise(seed + 10, 1_000_000)).await;
    }
    case.change("last").await;
    assert!(case.pack_bytes() < 4_000_000, "{}", case.pack_bytes());
    assert!(case.rig.outcome(&pinned, &Access::default()).await.ends_with("small=0"));
    assert!(case.server.state().bytes_sent < 1000);
}

#[tokio::test]
async fn merging_drops_what_later_commits_replaced_and_it_can_come_back() {
    let mut case = Case::new();
    case.expect("0").await;
    let (first, base) = (noise(10, 4000), case.pack_bytes());
    case.change(&first).await;
    let one = case.pack_bytes() - base;
    for seed in 11..50 {
        case.change(&noise(seed, 4000)).await;
    }
    // A thin pack is completed with the bases of its deltas, so each of up to nine holds up to two versions.
    assert!(case.pack_bytes() < base + 20 * one, "{} beyond {base}, at {one} each", case.pack_bytes());
    assert!(case.change(&first).await < 10_000);
    case.rig.restart();
    assert!(case.expect(&first).await < 1000);
}

#[tokio::test]
async fn the_cache_is_private_and_may_be_deleted_at_any_moment() {
    let mut case = Case::new();
    for step in 0..12 {
        case.change(&step.to_string()).await;
        assert_eq!(fs::metadata(&case.rig.options.cache).unwrap().permissions().mode() & 0o077, 0);
        let _ = fs::remove_dir_all(&case.rig.options.cache);
        case.expect(&step.to_string()).await;
    }
    case.rig.restart();
    case.expect("11").await;
}

#[tokio::test]
async fn a_damaged_cache_is_fetched_again() {
    let damages: [fn(&mut Vec<u8>); 3] =
        [Vec::clear, |bytes| bytes.truncate(bytes.len() / 2), |bytes| bytes[12..60].fill(0x91)];
    for (ending, damage) in
        [".pack", ".idx", ".json"].into_iter().flat_map(|ending| damages.map(|damage| (ending, damage)))
    {
        let mut case = Case::new();
        case.expect("0").await;
        case.rig.restart();
        let file = case.rig.cached(ending).pop().unwrap();
        let mut bytes = fs::read(&file).unwrap();
        damage(&mut bytes);
        fs::remove_file(&file).and_then(|()| fs::write(&file, bytes)).unwrap();
        case.expect("0").await;
        case.change("1").await;
    }
}

#[tokio::test]
async fn two_users_of_one_cache_do_not_disturb_each_other() {
    let mut case = Case::new();
    let rival = Sources::new(case.rig.options.clone());
    for step in (0..20).map(|step| step.to_string()) {
        case.repo.commit(&[("small", &step)]);
        tokio::join!(case.expect(&step), case.expect_from(&rival, &step));
    }
    case.rig.restart();
    case.change("last").await;
}

/// Runs itself again as the processes that are killed.
#[tokio::test]
async fn processes_killed_at_any_moment_leave_a_usable_cache() {
    if let Ok(job) = std::env::var("FETCH_FOREVER") {
        let (url, cache) = job.split_once(' ').unwrap();
        let sources = Sources::new(Options { cache: cache.into(), ..Options::default() });
        while sources.fetch(&git(url, "main"), &Access::default(), Instant::now()).await.is_ok() {}
        return;
    }
    let (mut case, mut random) = (Case::new(), fastrand::Rng::with_seed(4));
    let mut command = tokio::process::Command::new(std::env::current_exe().unwrap());
    command.arg("processes_killed_at_any_moment").stdout(Stdio::null()).kill_on_drop(true);
    command.env("FETCH_FOREVER", format!("{} {}", case.server.at("app"), case.rig.options.cache.display()));
    for seed in 0..12 {
        let small = noise(seed + 10, 30_000);
        case.repo.commit(&[("small", &small)]);
        case.server.state().bytes_sent = 0;
        let children = [command.spawn().unwrap(), command.spawn().unwrap()];
        // The moment that matters is when the pack has arrived.
        let started = Instant::now();
        while case.server.state().bytes_sent < 10_000 {
            assert!(started.elapsed().as_secs() < 60, "nothing was fetched");
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        tokio::time::sleep(Duration::from_millis(random.u64(..25))).await;
        for mut child in children {
            assert!(child.try_wait().unwrap().is_none());
            child.kill().await.unwrap();
        }
        case.rig.restart();
        case.expect(&small).await;
    }
}

#[tokio::test]
async fn the_oldest_repositories_leave_a_full_cache() {
    let mut case = Case::new();
    case.rig.options.cache_bytes = 150_000;
    case.rig.restart();
    for name in (0..8).map(|number| format!("copy{number}")) {
        case.repo.git(&format!("clone -q --bare . ../{name}"));
        assert!(case.rig.head(&case.server.at(&name), &Access::default()).await.ends_with("small=0"));
    }
    assert!((30_000..150_000).contains(&case.pack_bytes()), "{}", case.pack_bytes());
}
