//! Any `--set`, `.helmignore`, `Chart.yaml` and template, separated by zero bytes, give objects or an error.

#![no_main]

use tiphys_helm::{Cache, Limits, Options, Typing, Values};
use tiphys_snapshot::{MemoryTree, NoRemotes};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut parts = input.split('\0');
    let mut next = || parts.next().unwrap_or_default();
    let mut values = Values::default();
    let _ = values.set(next(), Typing::Inferred);
    let files = MemoryTree::of([
        (".helmignore", next()),
        ("Chart.yaml", &format!("name: top\nversion: 1.0.0\n{}", next())),
        ("templates/a.yaml", next()),
        ("charts/sub/Chart.yaml", "name: sub\nversion: 1.0.0"),
    ]);
    let options = Options {
        values,
        limits: Limits { depth: 50, bytes: 1 << 20, steps: 1000, ..Limits::default() },
        ..Options::default()
    };
    let _ = tiphys_helm::render(&files.unwrap(), "", &options, &NoRemotes, &Cache::default());
});
