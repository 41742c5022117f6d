#![allow(clippy::unwrap_used)]

use tiphys_snapshot::{Footprint, Kind, MemoryTree, Snapshot, path};

/// Content that starts with `->` makes a link.
fn tree(files: &[(&str, &str)]) -> Snapshot {
    let mut tree = MemoryTree::default();
    for (path, content) in files {
        match content.strip_prefix("->") {
            Some(target) => tree.add_link(path, target).unwrap(),
            None => tree.add_file(path, content.to_string().into()).unwrap(),
        }
    }
    tree.finish()
}

#[test]
fn paths_are_cleaned_as_text() {
    for (folder, given, expected) in [
        ("a/b", "../c/./d/", "a/c/d"),
        ("a", "../..", ".."),
        ("", ".", ""),
        ("a", "/b//c", "/b/c"),
        ("/", "../a", "/a"),
    ] {
        assert_eq!(path::join(folder, given), expected);
    }
    assert_eq!(["a/b", "a", "/a"].map(path::parent), ["a", "", "/"]);
}

#[test]
fn links_and_dots_resolve_inside_the_tree_only() {
    let files = tree(&[
        ("a/b/file", "deep"),
        ("a/file", "shallow"),
        ("to-b", "->a/b"),
        ("a/up", "->.."),
        ("a/out", "->../.."),
        ("absolute", "->/a/file"),
        ("loop", "->loop"),
    ]);
    for (path, expected) in [
        ("to-b/file", "deep"),
        ("to-b/../file", "shallow"),
        ("a/up/a/up/a/file", "shallow"),
        ("a/up/../a/file", "a/up/../a/file leads outside the repository"),
        ("a/out/a/file", "a/out/a/file leads outside the repository"),
        ("absolute", "absolute leads outside the repository"),
        ("/a/file", "/a/file leads outside the repository"),
        ("loop", "loop: too many levels of symbolic links"),
        ("a/file/../file", "a/file/../file: no such file or folder"),
        ("a", "a is a folder, not a file"),
    ] {
        assert_eq!(files.read_text(path).unwrap_or_else(|error| error.to_string()), expected);
    }
    assert_eq!(files.canonical("to-b/file").unwrap(), "a/b/file");
}

#[test]
fn a_tree_cannot_be_built_outside_itself() {
    for path in ["../a", "/a", "a/../../b", "", &"a/".repeat(300)] {
        assert!(MemoryTree::of([(path, "")]).is_err(), "{path}");
    }
}

#[test]
fn reads_hold_until_one_of_their_answers_changes() {
    let base = [("read", "1"), ("seen", "1"), ("listed/a", "1"), ("link", "->twin"), ("twin", "1"), ("unseen", "1")];
    let files = tree(&base);
    files.read("read").unwrap();
    files.read("link").unwrap();
    files.list("listed").unwrap();
    assert_eq!((files.kind("seen").unwrap(), files.kind("absent").unwrap()), (Some(Kind::File), None));
    for (change, holds) in [
        (("unseen", "2"), true),
        (("seen", "2"), true),
        (("listed/a", "2"), true),
        (("read", "2"), false),
        (("twin", "2"), false),
        (("link", "->unseen"), false),
        (("absent", "1"), false),
        (("listed/b", "1"), false),
        (("seen", "->listed"), false),
    ] {
        let changed = tree(&[&base[..], &[change]].concat());
        assert_eq!(files.reads().hold_in(&changed), holds, "{change:?}");
        assert_eq!(Footprint::of(&files.reads(), &files).unwrap().holds_in(&changed), holds, "{change:?}");
    }
}

#[test]
fn a_footprint_agrees_with_its_reads_over_any_series_of_trees() {
    fn any_path(random: &mut fastrand::Rng, names: &[&str]) -> String {
        (0..random.usize(1..4)).map(|_| *random.choice(names).unwrap()).collect::<Vec<_>>().join("/")
    }
    let mut verdicts = [0, 0];
    for seed in 0..1000 {
        let (mut random, has_links) = (fastrand::Rng::with_seed(seed), seed % 2 == 0);
        let mut files: Vec<(String, String)> = Vec::new();
        let mut commit = |random: &mut fastrand::Rng| {
            let path = any_path(random, &["a", "b", "c"]);
            files.retain(|(other, _)| !path.starts_with(other) && !other.starts_with(&path));
            match random.u8(..6) {
                0 => {}
                1 if has_links => files.push((path, format!("->{}", any_path(random, &["a", "b", "c", ".."])))),
                content => files.push((path, content.to_string())),
            }
            tree(&files.iter().map(|(path, content)| (path.as_str(), content.as_str())).collect::<Vec<_>>())
        };
        let first = (0..8).map(|_| commit(&mut random)).reduce(|_, later| later).unwrap();
        for _ in 0..3 {
            let path = any_path(&mut random, &["a", "b", "c", "a", "b", ".."]);
            let _ = match random.u8(..3) {
                0 => first.kind(&path).is_ok(),
                1 => first.read(&path).is_ok(),
                _ => first.list(&path).is_ok(),
            };
        }
        let mut footprint = Footprint::of(&first.reads(), &first).unwrap();
        for _ in 0..6 {
            let later = commit(&mut random);
            let holds = footprint.holds_in(&later);
            assert!(!holds || first.reads().hold_in(&later), "seed {seed}");
            verdicts[usize::from(holds)] += 1;
        }
        assert!(footprint.holds_in(&first), "seed {seed}");
    }
    assert!(verdicts.iter().all(|count| *count > 1000), "{verdicts:?}");
}

#[test]
fn adopted_reads_become_ones_own() {
    let first = tree(&[("a", "1")]);
    first.read("a").unwrap();
    let (same, changed) = (first.unread(), tree(&[("a", "2")]));
    assert!(same.reads().is_empty() && same.adopt(&first.reads()) && !same.reads().hold_in(&changed));
    assert!(!changed.adopt(&first.reads()) && changed.reads().is_empty());
}

#[test]
fn the_disk_is_read_as_the_system_reads_it() {
    let folder = tempfile::tempdir().unwrap();
    let (disk, root) = (Snapshot::disk(), folder.path().to_str().unwrap());
    let (good, bad) = (path::join(root, "good"), path::join(root, "bad"));
    std::fs::write(&good, "é").unwrap();
    std::fs::write(&bad, b"a\nb\xe9").unwrap();
    assert_eq!(disk.list(root).unwrap().iter().map(|child| &child.name).collect::<Vec<_>>(), ["bad", "good"]);
    assert_eq!(disk.read_text(&good).unwrap(), "é");
    assert!(disk.read_text(&bad).unwrap_err().to_string().contains("bad:2: not UTF-8"));
    assert!(disk.reads().hold_in(&Snapshot::disk()));
    std::fs::write(&good, "longer").unwrap();
    assert!(!disk.reads().hold_in(&Snapshot::disk()));
}
