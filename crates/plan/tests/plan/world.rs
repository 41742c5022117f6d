//! A cluster in a map, driven by plans.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use tiphys_model::{Health, HealthStatus, KindId, Manifest, ObjectExt, ObjectKey, Phase, Strings};
use tiphys_plan::{
    Action, Comparison, Desired, Entry, Next, Owner, Placement, Plan, Request, Results, Seen, Settings, Verdict,
};

pub const APP: &str = "shop";

pub fn yaml(text: &str) -> Value {
    tiphys_yaml::parse(text).unwrap()
}

/// `Kind/name`, then annotations as `key=value` under `argocd.argoproj.io/`, and `v=` for its content.
pub fn object(line: &str) -> Value {
    let mut words = line.split(' ');
    let (kind, name) = words.next().unwrap().split_once('/').unwrap();
    let api_version = match kind {
        "Job" => "batch/v1",
        "Deployment" => "apps/v1",
        "CustomResourceDefinition" => "apiextensions.k8s.io/v1",
        _ => "v1",
    };
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {}});
    object["metadata"][if name.ends_with('-') { "generateName" } else { "name" }] = name.into();
    for (key, value) in words.map(|word| word.split_once('=').unwrap()) {
        match key {
            "v" => object["spec"] = value.into(),
            _ if key.contains('/') => object["metadata"]["annotations"][key] = value.into(),
            _ => object["metadata"]["annotations"][format!("argocd.argoproj.io/{key}")] = value.into(),
        }
    }
    object
}

pub fn desire(application: &str, objects: &[Value]) -> Result<Desired, String> {
    let manifest = |(index, object): (usize, &Value)| Manifest {
        json: object.to_string().into(),
        file: "app.yaml".into(),
        line: index as u32 + 1,
        generated: Vec::new(),
    };
    let manifests: Vec<_> = objects.iter().enumerate().map(manifest).collect();
    let placement = Placement {
        application,
        server: "https://edge",
        namespace: "web",
        settings: &Settings::new(&Strings::new()).unwrap(),
        is_namespaced: &|kind: &KindId| Some(!["Namespace", "CustomResourceDefinition"].contains(&kind.kind.as_str())),
        keep_generated: true,
        create_namespace: None,
    };
    Desired::new(manifests.iter(), &placement)
}

pub fn desired(lines: &[&str]) -> Desired {
    desire(APP, &lines.iter().map(|line| object(line)).collect::<Vec<_>>()).unwrap()
}

pub fn request() -> Request {
    Request {
        prune: true,
        hooks: true,
        run: "1".into(),
        revision: "abcdef012".into(),
        started: 7,
        ..Request::default()
    }
}

#[derive(Clone, Default)]
pub struct World {
    pub objects: BTreeMap<ObjectKey, Value>,
    /// Of workloads, by name. They are Healthy unless listed.
    pub health: BTreeMap<String, HealthStatus>,
    /// Objects that another Application wants.
    pub rivals: Vec<ObjectKey>,
    /// One line for each batch that has run.
    pub log: Vec<String>,
}

impl World {
    pub fn with(lines: &[&str]) -> Self {
        let mut world = Self::default();
        world.add(&desired(lines));
        world
    }

    pub fn add(&mut self, desired: &Desired) {
        self.objects.extend(desired.objects.iter().map(|wanted| (wanted.key.clone(), wanted.object(None))));
    }

    pub fn compare(&self, desired: &Desired) -> Comparison {
        let tracking = Settings::new(&Strings::new()).unwrap().tracking;
        let mut entries: BTreeMap<_, _> =
            desired.objects.iter().map(|w| (w.key.clone(), Entry::new(w.key.clone(), Some(w.clone())))).collect();
        // Every live object is offered, whoever owns it: the planner must not rely on its caller to filter.
        for (key, live) in &self.objects {
            let owner = match tracking.read(key, |_| None, |name| live.annotation(name)) {
                Some(mark) if mark.application == APP => Owner::Us,
                Some(mark) => Owner::Other(mark.application),
                None => Owner::Nobody,
            };
            let status = self.health.get(key.name()).copied().unwrap_or(HealthStatus::Healthy);
            let entry = entries.entry(key.clone()).or_insert_with(|| Entry::new(key.clone(), None));
            entry.live = Some(Arc::new(Seen::new(live, owner, has_health(key).then(|| Health::new(status, "")))));
            entry.rival = self.rivals.contains(key).then(|| "rival".into());
            if entry.wanted.as_ref().is_some_and(|wanted| wanted.object(None) == *live) {
                entry.verdict = Verdict::InSync;
            }
        }
        Comparison { entries: entries.into_values().collect(), namespace: None }
    }

    /// Runs until the sync ends or waits. Returns its last word.
    pub fn run(&mut self, desired: &Desired, request: &Request, results: &mut Results) -> (Phase, String) {
        for _ in 0..200 {
            let plan = Plan::sync(&self.compare(desired), request);
            let batch = match plan.advance(results) {
                Next::Run(batch) => batch,
                Next::Wait(reason) => return (Phase::Running, reason),
                Next::Finish(phase, message) => return (phase, message),
            };
            let mut line = Vec::new();
            for step in batch {
                match step
                    .object(None, request, has_health(&step.key))
                    .filter(|_| matches!(step.action, Action::Write(_)))
                {
                    Some(object) => line
                        .push(format!("+{}", self.objects.entry(step.key.clone()).insert_entry(object).key().name())),
                    None => line.push(format!("-{}", self.objects.remove(&step.key).unwrap().name())),
                }
                if step.action != Action::MakeWay {
                    results.record(step, Ok(step.outcome()));
                }
            }
            self.log.push(line.join(" "));
        }
        panic!("the sync does not end: {:?}", self.log)
    }
}

fn has_health(key: &ObjectKey) -> bool {
    ["Job", "Deployment"].contains(&key.kind())
}
