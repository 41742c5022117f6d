//! Times the expansion of clusters × 10 providers × 4 tools, and the decision that finds nothing to do.
//!
//! `cargo run --release -p tiphys-fleet --example expansion_benchmark [CLUSTERS]`

use std::error::Error;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tiphys_fleet::decide::{Existing, Owners, decide};
use tiphys_fleet::{Answer, Cluster, Input, Inputs, Limits, Need, Recipe, Step};
use tiphys_model::{Application, Metadata, SetStatus};
use tiphys_snapshot::{Fetched, MemoryTree};

const RUNS: usize = 5;
const SET: &str = r#"
goTemplate: true
goTemplateOptions: [missingkey=error]
generators:
  - matrix:
      generators:
        - clusters: {selector: {matchLabels: {monitored: "true"}}}
        - git: {repoURL: https://git.example.com/fleet.git, files: [{path: "providers/{{ .metadata.labels.region }}/*.yaml"}]}
        - list: {elementsYaml: "{{ .tools | toJson }}"}
template:
  metadata:
    name: "{{ .tool }}-{{ .provider }}-{{ .nameNormalized }}"
    labels: {region: "{{ .metadata.labels.region }}", provider: "{{ .provider }}", tool: "{{ .tool }}"}
  spec:
    project: observability
    source:
      repoURL: https://git.example.com/fleet.git
      targetRevision: main
      path: "tools/{{ .tool }}"
      helm:
        valueFiles: ["/{{ .path.path }}/{{ .path.filename }}"]
        valuesObject: {host: '{{ printf "%s.%s.example.com" .tool .name | lower }}', retention: "{{ .retention.days }}d"}
    destination: {server: "{{ .server }}", namespace: "observability-{{ .provider }}"}
    syncPolicy: {automated: {prune: true}, syncOptions: [CreateNamespace=true]}
"#;

fn main() -> Result<(), Box<dyn Error>> {
    let count: usize = std::env::args().nth(1).map_or(Ok(500), |text| text.parse())?;
    let regions = ["eu", "us", "ap"];
    let cluster = |at: usize| {
        let labels = json!({"monitored": "true", "region": regions[at % regions.len()], "cloud": "any"});
        let data = json!({"name": format!("Cluster-{at}"), "server": format!("https://cluster-{at}.example.com:6443")});
        Cluster::from_secret(&json!({"metadata": {"labels": labels}, "stringData": data}))
    };
    let clusters = Input::Clusters((0..count).map(cluster).collect());
    let tools = ["grafana", "prometheus", "loki", "tempo"].map(|tool| json!({"tool": tool}));
    let file = |region, at| {
        (
            format!("providers/{region}/p{at}.yaml"),
            json!({"provider": format!("p{at}"), "retention": {"days": 30}, "tools": tools}).to_string(),
        )
    };
    let files = regions.iter().flat_map(|region| (0..10).map(move |at| file(region, at)));
    let files = Input::Files(Fetched { snapshot: MemoryTree::of(files)?, revision: String::new() });

    let spec = tiphys_yaml::parse(SET)?;
    let (expanding, (recipe, expansion)) = fastest(|| {
        let (recipe, mut inputs) = (Recipe::new(&spec)?, Inputs::default());
        loop {
            let answer =
                |need| (Answer::Known(if need == Need::Clusters { clusters.clone() } else { files.clone() }), need);
            match recipe.expand(&inputs, &Limits { applications: usize::MAX, ..Limits::default() }) {
                Step::Needs(needs) => inputs.extend(needs.into_keys().map(answer).map(|(answer, need)| (need, answer))),
                Step::Done(expansion) => return Ok((recipe, expansion)),
            }
        }
    })?;
    println!("{} Applications, {} gaps: expanded in {expanding:.1?}", expansion.children.len(), expansion.gaps.len());

    let set = Metadata::default();
    let owners: Owners = serde_json::from_value(Owners::default().under(&set))?;
    let objects = expansion.children.iter().map(|child| child.object("argocd"));
    let stored: Vec<Application> =
        objects.map(|object: Value| serde_json::from_value(object)).collect::<Result<_, _>>()?;
    let (deciding, writes) = fastest(|| {
        let existing =
            stored.iter().map(|app| (app.metadata.name.as_str(), Existing { app, owners: &owners })).collect();
        let decision = decide(&set, &SetStatus::default(), &recipe, &expansion, &existing, |_| Ok(()));
        Ok(decision.create.len() + decision.update.len() + decision.delete.len())
    })?;
    println!("{writes} writes once they exist: decided in {deciding:.1?}");
    Ok(())
}

fn fastest<T>(mut work: impl FnMut() -> Result<T, String>) -> Result<(Duration, T), String> {
    let mut timed = || {
        let began = Instant::now();
        work().map(|outcome| (began.elapsed(), outcome))
    };
    let shortest = (1..RUNS).try_fold(Duration::MAX, |shortest, _| timed().map(|(took, _)| took.min(shortest)))?;
    timed().map(|(took, outcome)| (took.min(shortest), outcome))
}
