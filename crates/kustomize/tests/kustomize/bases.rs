//! Bases: shared between builds, in other repositories, and within limits.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use tiphys_kustomize::Cache;
use tiphys_snapshot::{ContentId, Entry, Remote, Snapshot, Store};

use crate::support::{World, summary, tree};

fn object(name: &str) -> String {
    format!("{{kind: X, metadata: {{name: {name}}}}}")
}

fn overlays(name: &str) -> Snapshot {
    tree(&[
        ("base/kustomization.yaml", "resources: [x.yaml]"),
        ("base/x.yaml", &object(name)),
        ("a/kustomization.yaml", "{resources: [../base], namePrefix: a-}"),
        ("b/kustomization.yaml", "{resources: [../base], namePrefix: b-}"),
    ])
}

#[test]
fn a_base_is_built_once_and_overlays_do_not_see_each_other() {
    let (world, files) = (World::default(), overlays("x"));
    assert_eq!(summary(world.build(&files.unread(), "a")), "a-x");
    assert_eq!(summary(world.build(&files, "b")), "b-x");
    assert_eq!(world.cache.hits(), 1);
    assert!(files.reads().hold_in(&overlays("x")));
    assert!(!files.reads().hold_in(&overlays("y")), "the second build depends on the base's files too");
}

#[test]
fn a_changed_base_is_built_again_and_both_versions_are_kept() {
    let world = World::default();
    let names = ["x", "y", "x", "y"].map(|name| summary(world.build(&overlays(name), "a")));
    assert_eq!((names, world.cache.hits()), (["a-x", "a-y", "a-x", "a-y"].map(String::from), 2));
}

#[test]
fn a_failed_build_depends_on_the_base_that_failed() {
    let broken = overlays("");
    assert_eq!(summary(World::default().build(&broken, "a")), "base/x.yaml:1: this X has no metadata.name");
    assert!(!broken.reads().hold_in(&overlays("x")));
}

/// Has lost the content of one file.
struct Damaged(Arc<dyn Store>, ContentId);

impl Store for Damaged {
    fn entries(&self, folder: ContentId) -> io::Result<Arc<[Entry]>> {
        self.0.entries(folder)
    }

    fn content(&self, file: ContentId) -> io::Result<Bytes> {
        if file == self.1 { Err(io::Error::other("lost")) } else { self.0.content(file) }
    }
}

#[test]
fn a_failure_of_storage_in_a_base_is_not_taken_for_a_fault_of_the_files() {
    let whole = overlays("x");
    let (store, root) = whole.store().unwrap();
    let damaged = Snapshot::new(Arc::new(Damaged(store, whole.file("base/x.yaml").unwrap().id)), root);
    assert_eq!(
        summary(World::default().build(&damaged, "a")),
        "base/kustomization.yaml:1: cannot read base/x.yaml: lost"
    );
    assert!(!damaged.reads().hold_in(&whole));
}

#[test]
fn the_cache_stays_within_its_size() {
    let world = World { cache: Cache::new(8000), ..World::default() };
    for name in ["x", "y", "z", "x"] {
        assert_eq!(summary(world.build(&overlays(name), "a")), format!("a-{name}"));
    }
    assert_eq!(world.cache.hits(), 0);
}

#[test]
fn a_base_built_without_load_restrictions_is_not_given_to_a_build_with_them() {
    let files = tree(&[
        ("app/kustomization.yaml", "resources: [../base]"),
        ("base/kustomization.yaml", "resources: [../x.yaml]"),
        ("x.yaml", &object("x")),
    ]);
    let free = World { flags: "--load-restrictor LoadRestrictionsNone", ..World::default() };
    assert_eq!(summary(free.build(&files, "app")), "x");
    let restricted = World { cache: free.cache, ..World::default() };
    assert!(summary(restricted.build(&files, "app")).contains("x.yaml is outside the kustomization's folder"));
}

fn with_remote(entry: &str, remote: Snapshot) -> (String, Vec<Remote>) {
    let world = World { remote: Some(remote), ..World::default() };
    let files = tree(&[("kustomization.yaml", format!("resources: ['{entry}']"))]);
    (summary(world.build(&files, "")), world.fetched.take())
}

#[test]
fn addresses_of_remote_bases() {
    let cases = [
        ("https://git.example/org/repo//a?ref=v1", "https://git.example/org/repo", "v1"),
        (
            "https://git.example/group/sub/repo.git/a?timeout=9&ref=x%2Fy",
            "https://git.example/group/sub/repo.git",
            "x/y",
        ),
        ("https://github.com/org/repo/a", "https://github.com/org/repo", ""),
        ("github.com/org/repo/a?version=v2", "https://github.com/org/repo", "v2"),
        ("git@git.example:org/repo/a", "git@git.example:org/repo", ""),
        ("ssh://git@git.example:2222/org/repo.git//a", "ssh://git@git.example:2222/org/repo.git", ""),
        ("ssh://git@github.com/org/repo/a", "git@github.com:org/repo", ""),
        ("git::https://azure.example/org/project/_git/repo/a", "https://azure.example/org/project/_git/repo", ""),
        ("file:///srv/git/repo//a", "file:///srv/git/repo", ""),
    ];
    for (entry, url, revision) in cases {
        let asked = vec![Remote::Git { url: url.into(), revision: revision.into() }];
        assert_eq!(with_remote(entry, overlays("x")), ("a-x".into(), asked), "{entry}");
    }
}

#[test]
fn an_http_address_is_a_file_before_it_is_a_repository() {
    let file = |url: &str| Remote::File { url: url.into() };
    let url = "https://files.example/v1/all.yaml";
    assert_eq!(with_remote(url, tree(&[("all", object("x"))])), ("x".into(), vec![file(url)]));

    let url = "https://git.example/org/repo/a";
    let repository = Remote::Git { url: "https://git.example/org/repo".into(), revision: String::new() };
    assert_eq!(with_remote(url, overlays("x")), ("a-x".into(), vec![file(url), repository]));
}

#[test]
fn a_remote_base_reads_only_its_own_repository_and_its_errors_hide_passwords() {
    let remote = tree(&[("a/kustomization.yaml", "resources: [../../base]")]);
    let (error, _) = with_remote("https://me:hunter2@git.example/org/repo//a?ref=v1", remote);
    assert_eq!(error, "https://git.example/org/repo@v1:a/kustomization.yaml:1: ../base leads outside the repository");
}

#[test]
fn a_base_that_uses_a_remote_asks_for_it_at_every_build() {
    let files = tree(&[
        ("app/kustomization.yaml", "resources: [../base]"),
        ("base/kustomization.yaml", "resources: [github.com/org/repo/a]"),
    ]);
    let allowed = World { remote: Some(overlays("x")), ..World::default() };
    assert_eq!(summary(allowed.build(&files, "app")), "a-x");
    let other_tenant = World { cache: allowed.cache, ..World::default() };
    assert_eq!(summary(other_tenant.build(&files, "app")), "base/kustomization.yaml:1: denied");
}

#[test]
fn a_remote_base_that_names_itself_is_a_cycle() {
    let remote = tree(&[("a/kustomization.yaml", "resources: [github.com/org/repo/a]")]);
    assert!(with_remote("github.com/org/repo/a", remote).0.contains("a cycle"));
}

#[test]
fn copies_of_copies_are_refused() {
    let copies = (0..60).map(|step| format!("{{op: copy, from: /metadata, path: /metadata/k{step}}}"));
    let patch = copies.map(|copy| format!("- {copy}\n")).collect::<String>();
    let files = tree(&[
        ("kustomization.yaml", "{resources: [x.yaml], patches: [{target: {kind: X}, path: p.yaml}]}"),
        ("x.yaml", &object("x")),
        ("p.yaml", &patch),
    ]);
    assert!(summary(World::default().build(&files, "")).contains("copying grows this past the limit of 16 MiB"));
}
