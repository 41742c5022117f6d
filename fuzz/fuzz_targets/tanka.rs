//! Any text in the place of a project's settings gives objects or an error, and no package leads out of `vendor/`.

#![no_main]

use tiphys_snapshot::{MemoryTree, NoRemotes};
use tiphys_tanka::bundler::Dependency;
use tiphys_tanka::{Caches, FileNames, Layout, Settings, Tanka, Targets, indent_json};

const MAIN: &str = "[import 'x', std.native('helmTemplate')('a', 'charts/a', { calledFrom: std.thisFile })]";

libfuzzer_sys::fuzz_target!(|input: (u8, &str)| {
    let (which, text) = input;
    let name = ["spec.json", "jsonnetfile.json", "chartfile.yaml"][usize::from(which) % 3];
    let files = [("spec.json", "{}"), ("jsonnetfile.json", "{}"), ("main.jsonnet", MAIN), (name, text)];
    let library = (name != "jsonnetfile.json").then_some(("x", "{}"));
    let files = MemoryTree::of(files.into_iter().chain(library)).unwrap();
    let ((parsed, charts, kustomizations, sums), settings) = (Default::default(), Settings::default());
    let caches = Caches { parsed: &parsed, charts: &charts, kustomizations: &kustomizations, sums: &sums };
    assert!(Tanka::new(&files, &NoRemotes, caches, &settings).load(&Layout::find(&files, "").unwrap(), "").is_err());

    if let Ok(dependency) = Dependency::from_uri(&files, text) {
        assert!(dependency.package().split('/').all(|segment| !matches!(segment, "" | "..")));
    }
    if let Ok(indented) = indent_json(text, 1) {
        assert_eq!(indent_json(&indented, 1).unwrap(), indented);
    }
    drop((FileNames::parse(text, "yaml"), Targets::parse(&[text.into()])));
});
