//! What a render depends on, and that renders which share a cache do not affect each other.

use std::cell::Cell;

use tiphys_helm::{Cache, Options};
use tiphys_snapshot::{MemoryTree, NoRemotes};

use crate::{description, render, tree};

#[test]
fn a_render_depends_on_what_it_used_even_when_the_parsed_files_are_shared() {
    let files = [
        ("values.yaml", "a: 1"),
        ("values.schema.json", "{}"),
        (
            "templates/a.yaml",
            r#"{kind: A, n: {{ .Files.Get "used" }}{{ .Files.Get "absent" }}{{ .Files.Glob "conf/*" | len }} }"#,
        ),
        ("charts/sub/values.yaml", "b: 1"),
        ("used", "1"),
        ("conf/a", "1"),
        ("envs/prod.yaml", "1"),
    ];
    let cache = Cache::default();
    for _ in 0..2 {
        let snapshot = tree(&files);
        tiphys_helm::render(&snapshot, "top", &Options::default(), &NoRemotes, &cache).unwrap();
        let survives = |path| snapshot.reads().hold_in(&tree(&[&files[..], &[(path, "changed")]].concat()));
        let used = [
            "Chart.yaml",
            "values.yaml",
            "values.schema.json",
            "templates/a.yaml",
            "templates/new.yaml",
            "charts/sub/values.yaml",
        ];
        for path in used.into_iter().chain(["used", "absent", "conf/a", "conf/new", ".helmignore"]) {
            assert!(!survives(path), "{path}");
        }
        assert!(["envs/prod.yaml", "envs/new.yaml", "../other/file"].into_iter().all(survives));
    }
}

#[test]
fn a_template_that_changes_its_values_leaves_the_next_render_alone() {
    let template = r#"{kind: A, is: "{{ .Values.m.a }}{{ .Values.l }}"}{{ $_ := set .Values.m "a" 2 }}{{ $_ := set (first .Values.l) "a" 2 }}"#;
    let (files, cache) =
        (tree(&[("values.yaml", "{m: {a: 1}, l: [{}]}"), ("templates/a.yaml", template)]), Cache::default());
    for _ in 0..2 {
        let output = tiphys_helm::render(&files, "top", &Options::default(), &NoRemotes, &cache).unwrap();
        assert_eq!(output.objects[0].value["is"], "1[map[]]");
    }
}

#[test]
fn crds_come_out_the_same_from_the_cache_and_name_their_own_file() {
    let cache = Cache::default();
    for name in ["crds/a.yaml", "crds/b.yaml", "crds/c.yaml"] {
        let (files, options) =
            (tree(&[(name, "{kind: A, f: 0.1}\n---\nkind: B")]), Options { include_crds: true, ..Options::default() });
        let objects = tiphys_helm::render(&files, "top", &options, &NoRemotes, &cache).unwrap().objects;
        let seen: Vec<_> = objects.iter().map(|object| format!("{} {}", object.file, object.value)).collect();
        assert_eq!(seen, [format!(r#"top/{name} {{"f":0.1,"kind":"A"}}"#), format!(r#"top/{name} {{"kind":"B"}}"#)]);
    }
}

#[test]
fn api_versions_are_asked_for_only_by_charts_that_reach_them() {
    for (expression, expected, asks) in [
        (".Capabilities.KubeVersion.Major", "1", false),
        (".Capabilities.APIVersions.Has \"example.com/v1\"", "true", true),
        ("tpl .Values.question .", "true", true),
        ("toJson .Capabilities | contains \"example.com/v1\"", "true", true),
    ] {
        let values = r#"question: '{{ .Capabilities.APIVersions.Has "example.com/v1" }}'"#;
        let files = tree(&[("values.yaml", values), ("templates/a.yaml", &format!("kind: '{{{{ {expression} }}}}'"))]);
        let asked = Cell::new(false);
        let api_versions = || {
            asked.set(true);
            vec!["example.com/v1".into()]
        };
        let output = render(&files, &Options { api_versions: &api_versions, ..Options::default() }).unwrap();
        assert_eq!((output.objects[0].value["kind"].as_str(), asked.get()), (Some(expected), asks), "{expression}");
    }
}

#[test]
fn links_are_followed_inside_the_tree_only() {
    for (link, target, expected) in [
        ("top/files/a", "../../shared/text", "shared"),
        ("top/files/a", "../../../text", "leads outside the repository"),
        ("top/files/a", "/text", "leads outside the repository"),
        ("top/files/a", ".", "too many levels of symbolic links"),
        ("top/charts/again", "..", "too many levels of symbolic links"),
    ] {
        let mut files = MemoryTree::default();
        files.add_file("top/Chart.yaml", description("top", "1.0.0").into()).unwrap();
        files.add_file("top/templates/a.yaml", "kind: {{ range .Files }}{{ toString . }}{{ end }}".into()).unwrap();
        files.add_file("shared/text", "shared".into()).unwrap();
        files.add_link(link, target).unwrap();
        let outcome = render(&files.finish(), &Options::default());
        let text = outcome
            .map_or_else(|error| error.to_string(), |output| output.objects[0].value["kind"].as_str().unwrap().into());
        assert!(text.ends_with(expected), "{link}: {text}");
    }
}
