use serde_json::{Value, json};
use tiphys_snapshot::MemoryTree;
use tiphys_tanka::bundler::{Dependency, Jsonnetfile, Source, Sums};

use crate::support::{World, assert_says, evaluate, project};

fn git(repository: &str, subdir: &str, version: &str) -> Value {
    json!({"source": {"git": {"remote": format!("https://example.com/{repository}.git"), "subdir": subdir}}, "version": version})
}

fn listing(dependencies: &[Value]) -> String {
    json!({"version": 1, "dependencies": dependencies}).to_string()
}

/// `kit` needs `base` and, in a circle, itself.
fn world() -> World {
    let needs = listing(&[git("other/base", "", "v1"), git("team/libs", "kit", "old")]);
    let kit = [
        ("kit/main.libsonnet", "'kit on ' + import 'base/main.libsonnet'"),
        ("kit/jsonnetfile.json", &needs),
        ("secret", "'no'"),
    ];
    World::default()
        .with("https://example.com/team/libs.git@main", "c1", &kit)
        .with("https://example.com/other/base.git@v1", "b1", &[("main.libsonnet", "'one'")])
        .with("https://example.com/other/base.git@v2", "b2", &[("main.libsonnet", "'two'")])
}

fn import(path: &str, wanted: &str, more: &[(&str, &str)], world: &World) -> Value {
    let main = format!("import '{path}'");
    evaluate(&project(&[&[("env/main.jsonnet", &*main), ("jsonnetfile.json", wanted)], more].concat()), world)
}

#[test]
fn packages_appear_under_their_full_and_their_short_names() {
    let wanted = listing(&[git("team/libs", "kit", "master")]);
    for path in ["example.com/team/libs/kit/main.libsonnet", "kit/main.libsonnet", "../vendor/kit/main.libsonnet"] {
        assert_eq!(import(path, &wanted, &[("vendor/.gitkeep", "")], &world()), "kit on one");
    }
    assert_says(
        &import("example.com/team/libs/secret", &wanted, &[], &world()),
        "no such file in env, lib, env/vendor, vendor",
    );
    let strict = json!({"dependencies": [git("other/base", "", "v1")], "legacyImports": false}).to_string();
    assert_says(&import("base/main.libsonnet", &strict, &[], &world()), "no such file");
}

#[test]
fn a_direct_version_beats_a_transitive_one_and_the_lock_beats_both() {
    let wanted = listing(&[git("team/libs", "kit", "main"), git("other/base", "", "v2")]);
    assert_eq!(import("kit/main.libsonnet", &wanted, &[], &world()), "kit on two");
    let mut locked = git("other/base", "", "b1");
    // printf "'one'" | openssl sha256 -binary | base64
    locked["sum"] = "WWycAaDIT4sDt3TLbUSSH7/N8EGZbyY2/cw4xTd3M2w=".into();
    let lock = listing(&[locked.clone()]);
    assert_eq!(import("kit/main.libsonnet", &wanted, &[("jsonnetfile.lock.json", &lock)], &world()), "kit on one");
    locked["version"] = "b2".into();
    let refusal = import("kit/main.libsonnet", &wanted, &[("jsonnetfile.lock.json", &listing(&[locked]))], &world());
    assert_says(&refusal, "the package example.com/other/base: its checksum at b2 is");
}

#[test]
fn a_committed_vendor_is_used_as_it_is() {
    let (wanted, world) = (listing(&[git("other/base", "", "v1")]), world());
    assert_eq!(import("base/main.libsonnet", &wanted, &[("vendor/base/main.libsonnet", "'own'")], &world), "own");
    assert!(world.asked.borrow().is_empty());
}

#[test]
fn a_local_package_brings_its_dependencies_unless_it_is_single() {
    let needs = listing(&[git("other/base", "", "v2")]);
    let files = [("shared/mine/x", "import 'base/main.libsonnet'"), ("shared/mine/jsonnetfile.json", &needs)];
    let local = |single: bool| listing(&[json!({"source": {"local": {"directory": "shared/mine"}}, "single": single})]);
    assert_eq!(import("mine/x", &local(false), &files, &world()), "two");
    assert_says(&import("mine/x", &local(true), &files, &world()), "no such file");
}

#[test]
fn the_sum_goes_folder_by_folder_and_stops_at_a_bad_link() {
    let sum = |files: &[(&str, &str)], links: &[(&str, &str)]| {
        let mut tree = MemoryTree::default();
        files.iter().for_each(|(path, content)| tree.add_file(path, content.as_bytes().to_vec().into()).unwrap());
        links.iter().for_each(|(path, target)| tree.add_link(path, target).unwrap());
        Sums::default().of(&tree.finish(), "p").unwrap()
    };
    let abc = "ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0=";
    // By full paths, a.txt would come before a/z.
    assert_eq!(sum(&[("p/a/z", "a"), ("p/a.txt", "b"), ("p/b", "c")], &[]), abc);
    assert_eq!(sum(&[("p/a", "abc"), ("p/c", "more"), ("out", "x")], &[("p/b", "../out")]), abc);
    assert_eq!(sum(&[("p/a", "x")], &[("p/b", "a")]), sum(&[("p/a", "xx")], &[]));
}

#[test]
fn addresses() {
    let files = project(&[("lib/mine/x", "")]);
    for (uri, expected) in [
        ("example.com/a/b", "https://example.com/a/b.git master example.com/a/b"),
        ("example.com/a/b/c/d@v1/x", "https://example.com/a/b.git v1/x example.com/a/b/c/d"),
        ("https://example.com/a/b/c.git/d@v1", "https://example.com/a/b/c.git v1 example.com/a/b/c/d"),
        ("http://example.com/a/b.git", "https://example.com/a/b.git master example.com/a/b"),
        ("git@example.com:a/b.git/c@v1", "ssh://git@example.com/a/b.git v1 example.com/a/b/c"),
        ("ssh://git@example.com:2222/a/b.git", "ssh://git@example.com:2222/a/b.git master example.com:2222/a/b"),
        ("./lib/mine/", "lib/mine  mine"),
        ("example.com/a/b/../../../c", "refused"),
        ("lib/none", "refused"),
    ] {
        let said = Dependency::from_uri(&files, uri).map(|found| match &found.source {
            Source::Git(git) => format!("{} {} {}", git.remote, found.version, found.package()),
            Source::Local { directory } => format!("{directory} {} {}", found.version, found.package()),
        });
        assert_eq!(said.as_deref().unwrap_or("refused"), expected, "{uri}");
    }
}

#[test]
fn a_jsonnetfile_cannot_lead_out_of_vendor() {
    let mut renamed = git("a/b", "", "v1");
    renamed["name"] = "../lib".into();
    for dependency in [git("a/b", "../../../..", "v1"), git("../..", "", "v1"), renamed] {
        let refusal = Jsonnetfile::parse("f", &listing(&[dependency])).unwrap_err().to_string();
        assert!(refusal.starts_with("f: dependencies[0]: "), "{refusal}");
    }
    assert!(
        Jsonnetfile::parse("f", r#"{"version": 2}"#).unwrap_err().to_string().contains("version 2 is not supported")
    );
}
