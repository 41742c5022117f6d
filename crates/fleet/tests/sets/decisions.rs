use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};
use tiphys_fleet::decide::{Existing, Owners, decide};
use tiphys_fleet::{Recipe, status};
use tiphys_model::{Application, Metadata, SetStatus, Time};

use crate::world::{expand, spec, yaml};

/// A set and the Applications of its namespace, which each pass changes as an API server would.
#[derive(Default)]
pub struct Hub {
    set: Metadata,
    status: SetStatus,
    pub apps: BTreeMap<String, Value>,
}

pub fn listing<T: AsRef<str>>(names: impl IntoIterator<Item = T>, more: &str) -> Value {
    let mut spec = spec(more);
    spec["generators"] = json!([{"list": {"elements": names.into_iter().map(|name| json!({"name": name.as_ref()})).collect::<Value>()}}]);
    spec
}

fn numbered(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|at| format!("{prefix}{at:02}")).collect()
}

impl Hub {
    pub fn with(spec: &Value) -> Self {
        let mut hub =
            Self { set: Metadata { name: "set".into(), uid: "1".into(), ..Metadata::default() }, ..Self::default() };
        hub.pass(spec);
        hub
    }

    /// What one pass does: `+created ~updated -deleted !refused`, and `held`.
    pub fn pass(&mut self, spec: &Value) -> String {
        let (recipe, expansion) = (Recipe::new(spec).unwrap(), expand(spec).unwrap());
        let read = |app: &Value| {
            (
                Application::deserialize(app).unwrap(),
                Owners::deserialize(&app["metadata"]["ownerReferences"]).unwrap_or_default(),
            )
        };
        let stored: Vec<_> = self.apps.values().map(read).collect();
        let existing =
            stored.iter().map(|(app, owners)| (app.metadata.name.as_str(), Existing { app, owners })).collect();
        let admits = |spec: &tiphys_model::ApplicationSpec| {
            if spec.project == "default" { Ok(()) } else { Err("no such project".into()) }
        };
        let decision = decide(&self.set, &self.status, &recipe, &expansion, &existing, admits);
        status::record_hold(&mut self.status, decision.held.as_deref(), Time::default());
        let mut done = Vec::new();
        for child in decision.create {
            self.apps.insert(child.name().into(), child.object("argocd"));
            self.edit(child.name(), &json!({"metadata": {"ownerReferences": Owners::default().under(&self.set)}}));
            done.push(format!("+{}", child.name()));
        }
        for (name, patch) in decision.update {
            self.edit(name, &patch);
            done.push(format!("~{name}"));
        }
        done.extend(
            decision
                .delete
                .iter()
                .filter_map(|app| self.apps.remove_entry(&app.metadata.name))
                .map(|(name, _)| format!("-{name}")),
        );
        done.extend(decision.refusals.iter().map(|refusal| format!("!{}", refusal.name)));
        done.extend(decision.held.map(|_| "held".into()));
        done.join(" ")
    }

    pub fn edit(&mut self, name: &str, patch: &Value) {
        json_patch::merge(self.apps.get_mut(name).unwrap(), patch);
    }

    fn allow(&mut self, what: &str) {
        self.set.annotations.insert(format!("tiphys.dev/allow-{what}"), "true".into());
    }
}

#[test]
fn the_policy_limits_what_is_done() {
    for (policy, wanted) in
        [("sync", "+c ~a -b"), ("create-only", "+c"), ("create-update", "+c ~a"), ("create-delete", "+c -b")]
    {
        let next = listing(
            ["a", "c"],
            &format!("{{syncPolicy: {{applicationsSync: {policy}}}, template: {{metadata: {{labels: {{v: '2'}}}}}}}}"),
        );
        let mut hub = Hub::with(&listing(["a", "b"], "{}"));
        assert_eq!([hub.pass(&next), hub.pass(&next)], [wanted, ""]);
    }
}

#[test]
fn what_others_may_add_stays_and_the_rest_goes() {
    let set = listing(
        ["a"],
        "{preservedFields: {labels: [frozen]}, template: {metadata: {annotations: {argocd.argoproj.io/refresh: normal}}}}",
    );
    let mut hub = Hub::with(&set);
    let kept = "{labels: {frozen: x}, annotations: {argocd.argoproj.io/refresh: null, argocd.argoproj.io/deletion-approved: x},
        finalizers: [pre-delete-finalizer.argocd.argoproj.io/cleanup, resources-finalizer.argocd.argoproj.io]}";
    hub.edit(
        "a",
        &json!({"metadata": yaml(kept), "status": {"sync": {"status": "Synced"}}, "operation": {"sync": {}}}),
    );
    let before = hub.apps["a"].clone();
    assert_eq!(hub.pass(&set), "");
    hub.edit(
        "a",
        &yaml("{metadata: {labels: {stray: x}, annotations: {stray: x}}, spec: {syncPolicy: {automated: {}}}}"),
    );
    assert_eq!(hub.pass(&set), "~a");
    hub.edit("a", &yaml("metadata: {uid: null}"));
    assert_eq!(hub.apps["a"], before);
}

#[test]
fn an_ignored_difference_survives_changes_beside_it() {
    let cases = [
        (
            "jsonPointers: [/spec/syncPolicy/automated]",
            "{syncPolicy: {syncOptions: [A=1]}}",
            "{syncPolicy: {automated: {}}}",
            "{}",
            "{syncPolicy: {automated: {}}}",
        ),
        (
            "jsonPointers: [/spec/syncPolicy]",
            "{syncPolicy: {automated: {}}}",
            "{syncPolicy: null}",
            "{syncPolicy: {automated: {}}, revisionHistoryLimit: 1}",
            "{revisionHistoryLimit: 1}",
        ),
        (
            "jqPathExpressions: ['.spec.sources[] | select(.repoURL == \"a\").targetRevision']",
            "{sources: [{repoURL: a}, {repoURL: b}]}",
            "{sources: [{repoURL: a, targetRevision: fix}, {repoURL: b}]}",
            "{sources: [{repoURL: a}, {repoURL: b, path: new}]}",
            "{sources: [{repoURL: a, targetRevision: fix}, {repoURL: b, path: new}]}",
        ),
        (
            "jqPathExpressions: ['.spec.source.helm.parameters[] | select(.name == \"tag\")']",
            "{source: {repoURL: a, helm: {parameters: [{name: size, value: s}]}}}",
            "{source: {helm: {parameters: [{name: tag, value: v2}, {name: size, value: s}]}}}",
            "{source: {repoURL: a, helm: {parameters: [{name: size, value: xl}]}}}",
            "{source: {repoURL: a, helm: {parameters: [{name: size, value: xl}, {name: tag, value: v2}]}}}",
        ),
    ];
    for (rule, first, edit, second, wanted) in cases {
        let set = |spec| {
            listing(["a"], &format!("{{ignoreApplicationDifferences: [{{{rule}}}], template: {{spec: {spec}}}}}"))
        };
        let mut hub = Hub::with(&set(first));
        hub.edit("a", &json!({"spec": yaml(edit)}));
        assert_eq!([hub.pass(&set(first)), hub.pass(&set(second)), hub.pass(&set(second))], ["", "~a", ""], "{rule}");
        hub.edit("a", &yaml("spec: {project: null, destination: null}"));
        assert_eq!(hub.apps["a"]["spec"], yaml(wanted), "{rule}");
    }
}

#[test]
fn an_unowned_application_is_adopted_and_anothers_is_left() {
    let set = listing(["a", "b", "c"], "{}");
    let mut hub = Hub::with(&set);
    hub.edit("a", &yaml("metadata: {ownerReferences: null}"));
    hub.edit("b", &yaml("metadata: {ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: other, controller: true}]}"));
    hub.edit("c", &yaml("metadata: {deletionTimestamp: '2026-01-01T00:00:00Z', labels: {stray: x}}"));
    assert_eq!([hub.pass(&set), hub.pass(&listing(["a"], "{}"))], ["~a !b", ""]);
}

#[test]
fn a_failing_generator_or_a_successor_that_cannot_be_created_blocks_all_deletion() {
    let mut hub = Hub::with(&listing(["a", "b"], "{}"));
    assert_eq!(
        hub.pass(&spec("generators: [list: {elements: [{name: a}]}, git: {repoURL: down, files: [{path: x}]}]")),
        ""
    );
    assert_eq!(hub.pass(&listing(["a", "B"], "{}")), "!B");
    assert_eq!(hub.pass(&listing(["c"], "template: {spec: {project: typo}}")), "!c");
    assert_eq!(hub.pass(&listing(["a", "a"], "{}")), "-b !a");
}

#[test]
fn losing_everything_waits_for_consent() {
    let (mut hub, nothing) = (Hub::with(&listing(["a"], "{}")), listing([""; 0], "{}"));
    assert_eq!([hub.pass(&nothing), hub.pass(&listing(["b"], "{}")), hub.pass(&nothing)], ["held", "+b -a", "held"]);
    assert!(
        status::held(&hub.status)
            .unwrap()
            .contains("(b). None is deleted until the set has the annotation tiphys.dev/allow-empty: \"true\"")
    );
    hub.allow("empty");
    assert_eq!(hub.pass(&nothing), "-b");
}

#[test]
fn losing_over_half_and_at_least_ten_waits_for_consent() {
    for (before, after, is_held) in [(10, 1, false), (20, 10, false), (11, 1, true), (19, 9, true)] {
        let mut hub = Hub::with(&listing(numbered("a", before), "{}"));
        hub.pass(&listing(numbered("a", after), "{}"));
        assert_eq!(hub.apps.len(), if is_held { before } else { after });
    }
}

#[test]
fn a_renamed_fleet_stays_held_once_its_successors_exist() {
    let (mut hub, renamed) = (Hub::with(&listing(numbered("old", 10), "{}")), listing(numbered("new", 30), "{}"));
    hub.allow("empty");
    assert!(hub.pass(&renamed).ends_with("+new29 held"));
    assert_eq!(hub.pass(&spec("generators: [git: {repoURL: down, files: [{path: x}]}]")), "held");
    assert_eq!(hub.pass(&renamed), "held");
    hub.allow("mass-delete");
    assert!(hub.pass(&renamed).ends_with("-old09"));
}

#[test]
fn previews_go_with_their_pull_requests_whatever_else_is_held() {
    let pulls = |title| {
        format!(
            "pullRequest: {{gitlab: {{project: p}}, filters: [{{titleMatch: '{title}'}}], template: {{metadata: {{name: 'pr-{{{{ .number }}}}'}}}}}}"
        )
    };
    let set = |title, more| spec(&format!("generators: [{}{more}]", pulls(title)));
    assert_eq!(Hub::with(&set(".", "")).pass(&set("none", "")), "-pr-7 -pr-8");
    assert_eq!(
        Hub::with(&set(".", ", list: {elements: [{name: main}]}")).pass(&set("none", ", list: {elements: []}")),
        "-pr-7 -pr-8 held"
    );
}

#[test]
fn asking_to_preserve_workloads_counts_for_what_leaves_in_the_same_edit() {
    let (mut hub, next) =
        (Hub::with(&listing(["a", "b"], "{}")), listing(["a"], "syncPolicy: {preserveResourcesOnDeletion: true}"));
    assert_eq!(hub.pass(&next), "~a ~b");
    assert_eq!(hub.apps["b"]["metadata"]["finalizers"], json!([]));
    assert_eq!(hub.pass(&next), "-b");
}
