use std::time::{Duration, Instant};

use axum::response::IntoResponse;
use http::StatusCode;
use tiphys_source::{Access, Cause, LocalPaths};

use crate::rig::{Repo, Rig, assert_has, contents, git};
use crate::server::Server;

/// Every way to name a commit, against any transport. Each starts from an empty cache, and then from a shared one.
pub async fn check_revisions(rig: &mut Rig, repo: &Repo, url: &str, access: &Access) {
    let commit = |text: &str| repo.commit(&[("v", text)]);
    let old = commit("old");
    let tagged = commit("tagged");
    repo.git("tag -a v1.2.0 -m release");
    repo.git("branch both");
    let newer = commit("newer");
    repo.git("tag v1.10.0");
    repo.git("tag both");
    repo.git("branch team/next");
    let pulled = commit("pulled");
    repo.git("update-ref refs/pull/7/head HEAD");
    repo.git("reset -q --hard HEAD~");
    let head = commit("head");
    repo.git("tag v2.0.0-rc.1");
    let (tag_object, upper) = (repo.git("rev-parse v1.2.0"), old.to_uppercase());
    let cases = [
        ("", &head, "head"),
        ("HEAD", &head, "head"),
        ("main", &head, "head"),
        ("team/next", &newer, "newer"),
        ("refs/heads/both", &tagged, "tagged"),
        ("tags/both", &newer, "newer"),
        ("v1.2.0", &tagged, "tagged"),
        (&tag_object, &tagged, "tagged"),
        (">=1.0.0", &newer, "newer"),
        ("1.2.*", &tagged, "tagged"),
        ("refs/pull/7/head", &pulled, "pulled"),
        ("pull/7/head", &pulled, "pulled"),
        (&upper, &old, "old"),
        (&old[..7], &old, "old"),
        (&head[..12], &head, "head"),
    ];
    for starts_empty in [true, false] {
        for (revision, id, text) in cases {
            if starts_empty {
                let _ = std::fs::remove_dir_all(&rig.options.cache);
                rig.restart();
            }
            let fetched =
                rig.fetch(&git(url, revision), access).await.unwrap_or_else(|error| panic!("{revision}: {error}"));
            assert_eq!((&fetched.revision, contents(&fetched.snapshot)), (id, format!("v={text}")), "{revision}");
        }
    }
    for revision in ["nowhere", "1.2", "3.x", "refs/pull/8/head", "a b/c", "0000000", &"1".repeat(40), &old[..6]] {
        assert_has(&rig.outcome(&git(url, revision), access).await, "no branch, tag or commit matches");
    }
    repo.git("tag key HEAD:v");
    assert_has(&rig.outcome(&git(url, "key"), access).await, "is a blob, not a commit");
    assert_has(&rig.outcome(&git(url, "both"), access).await, "write refs/heads/both or refs/tags/both");
}

#[tokio::test]
async fn revisions_resolve_over_http_in_both_protocol_versions() {
    for speaks_version_0 in [false, true] {
        let mut rig = Rig::new();
        let (repo, server) = (rig.repo("app.git"), Server::start(&rig));
        server.state().speaks_version_0 = speaks_version_0;
        check_revisions(&mut rig, &repo, &server.at("app.git"), &Access::default()).await;
    }
}

#[tokio::test]
async fn revisions_resolve_in_a_local_repository() {
    let mut rig = Rig::new();
    let repo = rig.repo("app");
    rig.options.local_paths = LocalPaths::Any;
    check_revisions(&mut rig, &repo, &format!("file://{}", repo.0.display()), &Access::default()).await;
}

#[tokio::test]
async fn local_repositories_are_read_only_where_the_operator_allows() {
    let mut rig = Rig::new();
    let (inside, outside) = (rig.repo("listed/app"), rig.repo("other"));
    inside.commit(&[("a", "1")]);
    outside.commit(&[("a", "private")]);
    std::os::unix::fs::symlink(&outside.0, rig.path("listed/link")).unwrap();
    outside.git("worktree add -q ../listed/worktree");
    outside.git("clone -q --shared . ../listed/borrower");
    let read = async |rig: &Rig, name| rig.head(rig.path(name).to_str().unwrap(), &Access::default()).await;
    assert_has(&read(&rig, "listed/app").await, "folders that the operator lists");

    rig.options.local_paths = LocalPaths::Under(vec![rig.path("listed")]);
    rig.restart();
    assert_eq!(read(&rig, "listed/app").await, "a=1");
    for name in ["other", "absent", "listed/../other", "listed/link", "listed/worktree", "listed/borrower"] {
        assert_has(&read(&rig, name).await, "folders that the operator lists");
    }
}

#[tokio::test]
async fn names_sort_bytewise_and_links_stay_inside() {
    let rig = Rig::new();
    let (repo, server) = (rig.repo("app"), Server::start(&rig));
    std::os::unix::fs::symlink("a/é", repo.0.join("near")).unwrap();
    std::os::unix::fs::symlink("../outside", repo.0.join("far")).unwrap();
    repo.commit(&[("a/é", "1"), ("a.yaml", "2"), ("a-b", "")]);
    let expected = "a/é=1 a-b= a.yaml=2 far=far leads outside the repository near=1";
    assert_eq!(rig.head(&server.at("app"), &Access::default()).await, expected);
}

#[tokio::test]
async fn many_callers_share_two_requests_for_each_change() {
    let rig = Rig::new();
    let (repo, server, access) = (rig.repo("app"), Server::start(&rig), Access::default());
    let remotes = [git(&server.at("app"), "main"), git(&server.at("app"), "HEAD")];
    let crowd = async |since| {
        let fetches = remotes.iter().cycle().take(100).map(|remote| rig.sources.fetch(remote, &access, since));
        let fetched = futures::future::try_join_all(fetches).await.unwrap();
        assert!(fetched.iter().all(|one| one.revision == fetched[0].revision && one.snapshot.reads().is_empty()));
        (contents(&fetched[0].snapshot), server.requests().len())
    };
    let start = Instant::now();
    repo.commit(&[("a", "1")]);
    assert_eq!(crowd(start).await, ("a=1".into(), 3));
    assert_eq!(crowd(Instant::now()).await, ("a=1".into(), 1));
    repo.commit(&[("a", "2")]);
    assert_eq!(crowd(start).await, ("a=1".into(), 0));
    assert_eq!(crowd(Instant::now()).await, ("a=2".into(), 2));
}

#[tokio::test]
async fn among_many_refs_only_those_in_use_are_listed_again() {
    let rig = Rig::new();
    let (repo, server, access) = (rig.repo("app"), Server::start(&rig), Access::default());
    let old = repo.commit(&[("a", "old")]);
    let names = (0..1000).flat_map(|number| [format!("tags/v1.{number}.0"), format!("pull/{number}/head")]);
    std::fs::write(
        repo.0.join(".git/packed-refs"),
        names.map(|name| format!("{old} refs/{name}\n")).collect::<String>(),
    )
    .unwrap();
    // The files of each revision, the requests made, and whether the server sent every tag.
    let round = async |revisions: &[&str]| {
        let (since, mut files) = (Instant::now(), Vec::new());
        for revision in revisions {
            files.push(contents(
                &rig.sources.fetch(&git(&server.at("app"), revision), &access, since).await.unwrap().snapshot,
            ));
        }
        (files.join(" "), server.requests().len(), std::mem::take(&mut server.state().bytes_sent) > 50_000)
    };
    assert_eq!(round(&["main", "v1.5.0"]).await, ("a=old a=old".into(), 3, true));
    repo.commit(&[("a", "new")]);
    assert_eq!(round(&["main", "v1.5.0"]).await, ("a=new a=old".into(), 2, false));
    let all = ["main", "v1.6.0", "pull/1/head", "refs/pull/2/head"];
    assert_eq!(round(&all).await, ("a=new a=old a=old a=old".into(), 4, false));
    assert_eq!(round(&all).await, ("a=new a=old a=old a=old".into(), 1, false));
    // A sync asks for its commit by id.
    let synced = repo.git("rev-parse HEAD");
    for _ in 0..2 {
        assert_eq!(round(&["main", &synced, &old]).await, ("a=new a=new a=old".into(), 1, false));
    }
    repo.git("tag v1.1000.0");
    assert_eq!(round(&["main", "1.x"]).await, ("a=new a=new".into(), 2, true));
}

#[tokio::test]
async fn among_many_refs_a_commit_id_is_found_on_a_server_that_gives_only_what_refs_name() {
    let rig = Rig::new();
    let (repo, server, access) = (rig.repo("app"), Server::start(&rig), Access::default());
    server.state().speaks_version_0 = true;
    let [tagged, unnamed, _] = ["tagged", "unnamed", "last"].map(|text| repo.commit(&[("a", text)]));
    let tags: String = (0..1000).map(|number| format!("{tagged} refs/tags/v{number}\n")).collect();
    std::fs::write(repo.0.join(".git/packed-refs"), tags).unwrap();
    for (revision, files) in [("main", "a=last"), (&tagged, "a=tagged"), (&unnamed, "a=unnamed")] {
        assert_eq!(rig.outcome(&git(&server.at("app"), revision), &access).await, files);
    }
}

#[tokio::test]
async fn a_force_push_is_followed_and_the_old_snapshot_still_reads() {
    let rig = Rig::new();
    let (repo, server) = (rig.repo("app"), Server::start(&rig));
    repo.commit(&[("root", "1")]);
    repo.commit(&[("mistake", "2")]);
    let before = rig.fetch(&git(&server.at("app"), "main"), &Access::default()).await.unwrap();
    repo.git("reset -q --hard HEAD~");
    repo.commit(&[("rewritten", "3")]);
    repo.git("reflog expire --expire=now --all");
    repo.git("gc -q --prune=now");
    assert_eq!(rig.head(&server.at("app"), &Access::default()).await, "rewritten=3 root=1");
    assert_eq!(contents(&before.snapshot), "mistake=2 root=1");
}

#[tokio::test]
async fn every_failure_is_an_error_that_is_shared_and_then_clears() {
    let rig = Rig::new();
    let (repo, server, access) = (rig.repo("app"), Server::start(&rig), Access::default());
    let url = server.at("app");
    assert_has(&rig.head(&url, &access).await, "no branch, tag or commit matches \"HEAD\"");
    assert_has(&rig.head(&server.at("absent"), &access).await, "404 Not Found");
    repo.commit(&[("a", "1")]);
    assert_eq!(rig.head(&url, &access).await, "a=1");
    repo.commit(&[("a", "2")]);

    for (status, body, expected) in
        [(StatusCode::SERVICE_UNAVAILABLE, "", "503"), (StatusCode::OK, "<html>", "smart protocol")]
    {
        let since = Instant::now();
        server.intercept(move |_| Some((status, body).into_response()));
        assert_has(&rig.head(&url, &access).await, expected);
        server.requests();
        assert!(rig.sources.fetch(&git(&url, "main"), &access, since).await.is_err() && server.requests().is_empty());
    }
    server.state().intercept = None;
    server.state().cuts_packs = true;
    assert_has(&rig.head(&url, &access).await, "cut short");
    server.state().cuts_packs = false;
    assert_eq!(rig.head(&url, &access).await, "a=2");
}

#[tokio::test]
async fn a_silent_server_times_out() {
    let mut rig = Rig::new();
    rig.options.silence = Duration::from_millis(100);
    rig.restart();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    for scheme in ["http", "https", "ssh"] {
        let url = format!("{scheme}://{}/app", listener.local_addr().unwrap());
        let error = rig.fetch(&git(&url, ""), &Access::default()).await.err().unwrap();
        assert_eq!(error.cause, Cause::TimedOut, "{scheme}");
    }
}

#[tokio::test]
async fn what_is_past_a_limit_or_unsupported_is_refused_by_name() {
    let mut rig = Rig::new();
    let (repo, server) = (rig.repo("app"), Server::start(&rig));
    repo.commit(&[("large", &"x".repeat(200_000))]);
    rig.options.most_bytes = 100_000;
    rig.restart();
    assert_has(&rig.head(&server.at("app"), &Access::default()).await, "larger than the limit of 100000 bytes");
    repo.git("init -q --object-format=sha256 ../future");
    assert_has(&rig.head(&server.at("future"), &Access::default()).await, "SHA-256 object format");
}
