//! Any file in a directory source gives objects or an error.

#![no_main]

use tiphys_render::{Job, Limits, render_local};
use tiphys_snapshot::{Fetched, MemoryTree, NoRemotes};

libfuzzer_sys::fuzz_target!(|content: &[u8]| {
    for name in ["a.yaml", "a.json", ".argocd-source.yaml"] {
        let snapshot = MemoryTree::of([(name, content)]).unwrap();
        let job = Job::new(Default::default(), Fetched { snapshot, revision: String::new() });
        let _ = render_local(&job, &NoRemotes, &Limits::default(), |object| {
            assert!(object.value["kind"].is_string());
            0
        });
    }
});
