//! A set's generators as the dimensions that they span. Only what describes them is shown, and no credential.

use maud::{Markup, html};
use serde_json::{Map, Value};
use tiphys_model::{MatchExpression, ObjectExt, redact_url};

use crate::widgets::{clipped, counted};

const MOST_TERMS: usize = 8;
const LONGEST_TERM: usize = 100;
const DEEPEST: usize = 6;
const NAMES: [(&str, &str); 9] = [
    ("list", "List"),
    ("clusters", "Clusters"),
    ("git", "Git"),
    ("matrix", "Matrix"),
    ("merge", "Merge"),
    ("pullRequest", "Pull requests"),
    ("scmProvider", "Repositories"),
    ("clusterDecisionResource", "Cluster decisions"),
    ("plugin", "Plugin"),
];

fn kind_of(generator: &Map<String, Value>) -> (&'static str, &'static str, &Value) {
    let found = NAMES.into_iter().find_map(|(kind, name)| Some((kind, name, generator.get(kind)?)));
    found.unwrap_or(("", "Unknown", &Value::Null))
}

fn inner(body: &Value) -> impl Iterator<Item = &Map<String, Value>> {
    body["generators"].items().iter().filter_map(Value::as_object)
}

/// Such as `Clusters × Git`.
pub fn outline<'a>(generators: impl Iterator<Item = &'a Map<String, Value>>) -> String {
    let one = |generator| match kind_of(generator) {
        ("matrix", _, body) => inner(body).map(|it| kind_of(it).1).collect::<Vec<_>>().join(" × "),
        (_, name, _) => name.to_owned(),
    };
    clipped(&generators.map(one).collect::<Vec<_>>().join(" + "), LONGEST_TERM)
}

pub fn dimensions<'a>(generators: impl Iterator<Item = &'a Map<String, Value>>) -> Markup {
    joined(generators.collect(), "+", 0)
}

fn joined(generators: Vec<&Map<String, Value>>, sign: &str, depth: usize) -> Markup {
    html! { .dimensions {
        @for (at, generator) in generators.into_iter().enumerate() {
            @if at > 0 { span.sign { (sign) } }
            (dimension(generator, depth))
        }
    } }
}

fn dimension(generator: &Map<String, Value>, depth: usize) -> Markup {
    let (kind, name, body) = kind_of(generator);
    let texts = |list: &Value| list.items().iter().map(plain).collect::<Vec<_>>();
    let (about, mut terms) = match kind {
        "matrix" => ("Every combination".into(), Vec::new()),
        "merge" => (format!("Later ones override by {}", texts(&body["mergeKeys"]).join(", ")), Vec::new()),
        "list" if body["elementsYaml"].is_string() => ("From a template".into(), vec![plain(&body["elementsYaml"])]),
        "list" => {
            (counted(body["elements"].items().len(), "element"), body["elements"].items().iter().map(plain).collect())
        }
        "clusters" => match selector(&body["selector"]) {
            terms if terms.is_empty() => ("Every cluster".into(), terms),
            terms => ("With these labels".into(), terms),
        },
        "git" => {
            let paths = body["directories"].items().iter().chain(body["files"].items());
            let term = |it: &Value| format!("{}{}", if it["exclude"] == true { "not " } else { "" }, it["path"].text());
            (redact_url(body["repoURL"].text()), paths.map(term).collect())
        }
        "plugin" => (plain(&body["configMapRef"]["name"]), Vec::new()),
        "clusterDecisionResource" => (plain(&body["configMapRef"]), selector(&body["labelSelector"])),
        _ => {
            let host =
                ["github", "gitlab", "gitea"].into_iter().find(|host| body[host].is_object()).unwrap_or_default();
            let names = ["organization", "group", "project", "owner", "repo"].map(|field| plain(&body[host][field]));
            (host.into(), names.into_iter().filter(|name| !name.is_empty()).collect())
        }
    };
    terms.extend(generator.get("selector").into_iter().flat_map(selector).map(|term| format!("only {term}")));
    html! {
        .dimension.group[body["generators"].is_array()] {
            p { b { (name) } " " span.muted { (clipped(&about, LONGEST_TERM)) } }
            @if !terms.is_empty() { .chips {
                @for term in terms.iter().take(MOST_TERMS) { span.chip { (clipped(term, LONGEST_TERM)) } }
                @if terms.len() > MOST_TERMS { span.muted { "and " (terms.len() - MOST_TERMS) " more" } }
            } }
            @if body["generators"].is_array() && depth < DEEPEST {
                (joined(inner(body).collect(), if kind == "matrix" { "×" } else { "←" }, depth + 1))
            }
        }
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| format!("{name}={}", plain(value))).collect::<Vec<_>>().join(" ")
        }
        other => other.to_string(),
    }
}

fn selector(selector: &Value) -> Vec<String> {
    let labels = selector["matchLabels"].as_object().into_iter().flatten();
    let expressions = selector["matchExpressions"].items().iter().flat_map(|it| serde_json::from_value(it.clone()));
    labels.map(|(key, value)| format!("{key}={}", plain(value))).chain(expressions.map(|it| expression(&it))).collect()
}

pub fn expression(it: &MatchExpression) -> String {
    format!("{} {} {}", it.key, it.operator.to_lowercase(), it.values.join(", ")).trim_end().into()
}
