//! Charts rendered through the public interface.

#![allow(clippy::unwrap_used, clippy::panic)]

mod cases;
mod dependencies;
mod generated;
mod inputs;

use std::collections::BTreeMap;

use tiphys_helm::{Cache, Error, Options, Output};
use tiphys_snapshot::{MemoryTree, NoRemotes, Snapshot};

fn description(name: &str, version: &str) -> String {
    format!("{{apiVersion: v2, name: {name}, version: {version}}}")
}

/// A tree with the chart `top`. Paths start there, and each chart that lacks a `Chart.yaml` gets one.
fn tree(files: &[(&str, &str)]) -> Snapshot {
    let mut all = BTreeMap::from([("top/Chart.yaml".to_owned(), description("top", "1.0.0"))]);
    for (path, content) in files {
        for (start, _) in path.match_indices("charts/") {
            if let Some((name, _)) = path[start + 7..].split_once('/') {
                all.entry(format!("top/{}charts/{name}/Chart.yaml", &path[..start]))
                    .or_insert(description(name, "1.0.0"));
            }
        }
        all.insert(format!("top/{path}"), (*content).into());
    }
    MemoryTree::of(all).unwrap()
}

fn render(files: &Snapshot, options: &Options) -> Result<Output, Error> {
    tiphys_helm::render(files, "top", options, &NoRemotes, &Cache::default())
}
