//! How a build's time grows with objects and patches. Given a folder, writes the inputs there instead.

use std::time::{Duration, Instant};

use tiphys_kustomize::{Builder, Cache, ChartDocument, ChartRequest, Charts, Edits, Options};
use tiphys_snapshot::{MemoryTree, NoRemotes};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Files = Vec<(String, String)>;

struct NoCharts;

impl Charts for NoCharts {
    fn render(&self, _: ChartRequest<'_>) -> Result<Vec<ChartDocument>, String> {
        Err("these inputs have no charts".into())
    }
}

/// Four objects. With its generated ConfigMap, an app has five.
fn app(name: &str) -> String {
    format!(
        "apiVersion: apps/v1
kind: Deployment
metadata: {{name: {name}, labels: {{app: {name}}}}}
spec:
  selector: {{matchLabels: {{app: {name}}}}}
  template:
    metadata: {{labels: {{app: {name}}}}}
    spec:
      serviceAccountName: {name}
      containers:
      - name: app
        image: registry.example/{name}:1
        envFrom: [{{configMapRef: {{name: {name}}}}}]
        env: [{{name: MODE, value: quiet}}]
        ports: [{{containerPort: 80}}]
---
{{apiVersion: v1, kind: Service, metadata: {{name: {name}}}, spec: {{selector: {{app: {name}}}, ports: [{{port: 80}}]}}}}
---
{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: {name}}}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{name: {name}}}
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}}
subjects: [{{kind: ServiceAccount, name: {name}}}]
"
    )
}

/// A patch for each second app, in turn by name, by label, by pattern and without a target.
fn patches(apps: usize, name: impl Fn(usize) -> (String, String)) -> String {
    let patch = |at: usize| {
        let (name, namespace) = name(at);
        let merge = format!(
            "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}, namespace: {namespace}}}, \
             spec: {{template: {{spec: {{containers: [{{name: app, env: [{{name: NUMBER, value: n{at}}}]}}]}}}}}}}}"
        );
        let add = format!("- {{op: add, path: /spec/replicas, value: {}}}", at % 7);
        let (target, patch) = match at / 2 % 4 {
            0 => (format!("name: {name}"), add),
            1 => (format!("labelSelector: app={name}"), merge),
            2 => (format!("name: '{name}(-canary)?'"), add),
            _ => return format!("- patch: '{merge}'\n"),
        };
        format!("- {{target: {{kind: Deployment, namespace: {namespace}, {target}}}, patch: '{patch}'}}\n")
    };
    (0..apps).step_by(2).map(patch).collect()
}

fn generator(name: &str) -> String {
    format!("- {{name: {name}, literals: [colour=red]}}\n")
}

/// One base of many apps.
fn wide(apps: usize) -> Files {
    let names: Vec<String> = (0..apps).map(|at| format!("app{at}x")).collect();
    let list = |entry: &dyn Fn(&str) -> String| names.iter().map(|name| entry(name)).collect::<String>();
    let base =
        format!("resources:\n{}configMapGenerator:\n{}", list(&|name| format!("- {name}.yaml\n")), list(&generator));
    let top = format!(
        "resources: [base]\nnamespace: shop\nnamePrefix: eu-\ncommonLabels: {{team: blue}}\nimages:\n{}patches:\n{}",
        list(&|name| format!("- {{name: registry.example/{name}, newTag: v2}}\n")),
        patches(apps, |at| (names[at].clone(), "default".into())),
    );
    let objects = names.iter().map(|name| (format!("base/{name}.yaml"), app(name)));
    objects.chain([("base/kustomization.yaml".into(), base), ("kustomization.yaml".into(), top)]).collect()
}

/// Many namespaces, each with the same app under the same names.
fn tenants(apps: usize) -> Files {
    let base = format!("resources: [web.yaml]\nconfigMapGenerator:\n{}", generator("web"));
    let resources: String = (0..apps).map(|at| format!("- t{at}\n")).collect();
    let top = format!("resources:\n{resources}patches:\n{}", patches(apps, |at| ("web".into(), format!("t{at}"))));
    let overlay = |at| (format!("t{at}/kustomization.yaml"), format!("{{resources: [../base], namespace: t{at}}}"));
    let shared = [("base/web.yaml", app("web")), ("base/kustomization.yaml", base), ("kustomization.yaml", top)];
    (0..apps).map(overlay).chain(shared.map(|(path, text)| (path.into(), text))).collect()
}

fn fastest_build(files: Files) -> Result<Duration, Box<dyn std::error::Error>> {
    let snapshot = MemoryTree::of(files)?;
    let mut fastest = Duration::MAX;
    for _ in 0..15 {
        let (options, cache, start) = (Options::default(), Cache::default(), Instant::now());
        let builder = Builder { options: &options, remotes: &NoRemotes, charts: &NoCharts, cache: &cache };
        builder.build(&snapshot.unread(), "", &Edits::default())?;
        fastest = fastest.min(start.elapsed());
    }
    Ok(fastest)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    for (shape, make) in [("wide", wide as fn(usize) -> Files), ("tenants", tenants)] {
        for apps in [100, 1000, 10_000] {
            let Some(folder) = &folder else {
                println!("{shape}: {} objects, {} patches: {:.1?}", 5 * apps, apps / 2, fastest_build(make(apps))?);
                continue;
            };
            for (path, text) in make(apps) {
                let path = format!("{folder}/{shape}-{}/{path}", 5 * apps);
                std::fs::create_dir_all(tiphys_snapshot::path::parent(&path))?;
                std::fs::write(path, text)?;
            }
        }
    }
    Ok(())
}
