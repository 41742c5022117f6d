//! Any text is a set or an error, and serves as a file of parameters, a path pattern and a template of either form.

#![no_main]

use serde_json::json;
use tiphys_fleet::{Answer, Cluster, Input, Inputs, Limits, Need, Recipe, Step};
use tiphys_snapshot::{Fetched, MemoryTree};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(snapshot) = MemoryTree::of([("a/b.yaml", text)]) else { return };
    let answer = |need: &Need| match need {
        Need::Clusters => Answer::Known(Input::Clusters(Cluster::and_hub(Vec::new()).into())),
        Need::Files(_) => Answer::Known(Input::Files(Fetched { snapshot: snapshot.clone(), revision: String::new() })),
        _ => Answer::Unknown(String::new()),
    };
    let using = |go: bool| {
        let git = json!({"git": {"repoURL": "r", "files": [{"path": "a"}, {"path": text}]}});
        let generators = json!([{"matrix": {"generators": [git, {"list": {"elements": [{}], "elementsYaml": text}}]}}, {"clusters": {}}]);
        json!({"goTemplate": go, "generators": generators, "template": {"metadata": {"name": text}}, "templatePatch": text})
    };
    let specs = [using(false), using(true), tiphys_yaml::parse(text).unwrap_or_default()];
    for recipe in specs.iter().filter_map(|spec| Recipe::new(spec).ok()) {
        let mut inputs = Inputs::default();
        while let Step::Needs(needs) = recipe.expand(&inputs, &Limits { applications: 100, ..Limits::default() }) {
            assert!(!needs.is_empty());
            inputs.extend(needs.into_keys().map(|need| (need.clone(), answer(&need))));
        }
    }
});
