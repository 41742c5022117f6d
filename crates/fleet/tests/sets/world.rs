//! What the tests' sets can see, and the one way to expand them.

use serde_json::{Value, json};
use tiphys_fleet::{Answer, Branch, Cluster, Expansion, Input, Inputs, Limits, Need, PullRequest, Recipe, Step};
use tiphys_snapshot::{Fetched, MemoryTree};

pub const FILES: &[(&str, &str)] = &[
    ("apps/cart/app.yaml", "team: blue"),
    ("apps/cart/docs/a.md", ""),
    ("apps/Search_2/app.yaml", "team: red"),
    ("apps/.hidden/app.yaml", "team: none"),
    ("apps/README.md", ""),
    ("eu/dns/a.yaml", ""),
    ("us/mail/a.yaml", ""),
    ("us/vpn/a.yaml", ""),
    ("site.yaml", "{account: 123456789012, huge: 9007199254740993, ratio: 0.5, db: {size: s, zones: [a, b]}}"),
    ("tenants.json", "[{\"name\": \"acme\"}, {\"name\": \"globex\"}]"),
    ("saved/windows.json", "\u{feff}{\r\n\t\"city\": \"Zürich\"\r\n}\r\n"),
    ("saved/empty.yaml", "# nothing yet\n"),
    ("broken/a.yaml", "fine: 1\nwrong: [\n"),
    ("broken/b.yaml", "[just, words]"),
];

pub fn yaml(text: &str) -> Value {
    tiphys_yaml::parse(text).unwrap()
}

pub fn clusters() -> Vec<Cluster> {
    let secret = |name: &str, region: &str| {
        let metadata = json!({"labels": {"region": region, "example.com/tier": "gold"}});
        Cluster::from_secret(
            &json!({"metadata": metadata, "stringData": {"name": name, "server": format!("https://{name}")}}),
        )
    };
    Cluster::and_hub(vec![secret("paris", "eu"), secret("Ohio_1", "us")])
}

pub fn files(files: &[(&str, &str)]) -> Answer {
    Answer::Known(Input::Files(Fetched {
        snapshot: MemoryTree::of(files.iter().copied()).unwrap(),
        revision: "1".into(),
    }))
}

pub fn answer(need: &Need) -> Answer {
    let pull = |number, branch: &str, title: &str| PullRequest {
        number,
        title: title.into(),
        branch: branch.into(),
        target_branch: "main".into(),
        head_sha: "0123456789abcdef".into(),
        labels: vec!["preview".into(), "ui".into()],
        ..PullRequest::default()
    };
    Answer::Known(match need {
        Need::Clusters => Input::Clusters(clusters().into()),
        Need::Files(remote) if remote.url() == "down" => return Answer::Failed("the server is down".into()),
        Need::Files(remote) if remote.url() == "far" => return Answer::Unknown("there is no network".into()),
        Need::Files(_) => return files(FILES),
        Need::Plugin { parameters, .. } => Input::Parameters([yaml("{db: {port: 5432}}").as_object().unwrap().clone(), parameters.clone()].into()),
        Need::PullRequests { .. } => {
            let long = "a-branch-whose-name-goes-on-and-on-for-rather-longer-than-a-label-may";
            Input::PullRequests([pull(7, "Fix/Café_&_Bar", "Fix it"), pull(8, long, "WIP: more")].into())
        }
        Need::Branches { .. } => {
            let (organization, repository, name, sha) = ("acme".into(), "shop".into(), "Feature/X".into(), "0123456789".into());
            Input::Branches([Branch { organization, repository, name, sha, repository_id: 12_345_678, labels: vec!["a".into(), "b".into()], ..Branch::default() }].into())
        }
        Need::Decisions { .. } => Input::Decisions {
            settings: serde_json::from_value(yaml("{kind: placements, statusListKey: decisions, matchKey: clusterName}")).unwrap(),
            resources: [
                yaml("{metadata: {name: one, labels: {app: x}}, status: {decisions: [{clusterName: paris, weight: 2}, {clusterName: gone}]}}"),
                yaml("{metadata: {name: two, labels: {app: x}}, status: {decisions: [{clusterName: Ohio_1, weight: 1}]}}"),
            ]
            .into(),
        },
    })
}

/// The expansion, and how many rounds of fetching it took.
pub fn expand_with(recipe: &Recipe, limits: &Limits, answer: impl Fn(&Need) -> Answer) -> (Expansion, usize) {
    let mut inputs = Inputs::default();
    for round in 0..20 {
        match recipe.expand(&inputs, limits) {
            Step::Done(expansion) => return (expansion, round),
            Step::Needs(needs) => inputs.extend(needs.into_keys().map(|need| (need.clone(), answer(&need)))),
        }
    }
    panic!("the set never stops needing more")
}

/// `written` is laid over a set with Go templates, whose Applications are named by the parameter `name`.
pub fn spec(written: &str) -> Value {
    let mut spec = yaml(
        "{goTemplate: true, template: {metadata: {name: '{{ .name }}'}, spec: {project: default, destination: {name: hub}}}}",
    );
    json_patch::merge(&mut spec, &yaml(written));
    spec
}

pub fn expand(spec: &Value) -> Result<Expansion, String> {
    Recipe::new(spec).map(|recipe| expand_with(&recipe, &Limits::default(), answer).0)
}

/// The first thing that is wrong with the set.
pub fn fault(spec: &Value) -> String {
    let first = |expansion: Expansion| {
        expansion
            .gaps
            .into_iter()
            .map(|gap| gap.message)
            .chain(expansion.refusals.into_iter().map(|it| it.message))
            .next()
    };
    expand(spec).map_or_else(Some, first).unwrap_or_else(|| panic!("{spec} is accepted"))
}

fn showing(generator: &str, shown: &str) -> Value {
    let mut spec = spec("{goTemplateOptions: [missingkey=error]}");
    spec["generators"] = json!([yaml(generator)]);
    spec["template"]["metadata"] = json!({"name": "{{ toJson . | sha1sum }}", "annotations": {"shown": shown}});
    spec
}

/// Each case is a generator, a template, and what that gives for each element, sorted and joined by `; `.
#[track_caller]
pub fn check(cases: &[(&str, &str, &str)]) {
    for (generator, shown, wanted) in cases {
        let expansion = expand(&showing(generator, shown)).unwrap();
        assert_eq!((&expansion.gaps[..], &expansion.refusals[..]), (&[][..], &[][..]), "{generator}");
        let mut found: Vec<_> =
            expansion.children.iter().map(|child| child.wanted.metadata.annotations["shown"].clone()).collect();
        found.sort();
        assert_eq!(found.join("; "), *wanted, "{generator}");
    }
}

/// Each case is a generator, and the message about it.
#[track_caller]
pub fn check_faults(cases: &[(&str, &str)]) {
    for (generator, wanted) in cases {
        let found = fault(&showing(generator, ""));
        assert!(found.starts_with(wanted), "{generator}\n found: {found}\nwanted: {wanted}");
    }
}
