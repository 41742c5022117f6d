//! Picks the check for an object's kind.

use std::collections::BTreeMap;

use serde_json::Value;
use tiphys_model::{Health, HealthStatus};

use crate::object::Fields;
use crate::settings::Scripts;
use crate::{kubernetes, operators};

/// Held by a hook until its result has been read, so a hook that deletes itself still reports how it ended.
const HOOK_FINALIZER: &str = "argocd.argoproj.io/hook-finalizer";

#[derive(Default)]
pub struct Checks {
    scripts: Scripts,
}

impl Checks {
    /// Compiles the scripts in `argocd-cm`'s data. One that does not compile makes its kind `Unknown`.
    pub fn from_settings(settings: &BTreeMap<String, String>) -> Self {
        Self { scripts: Scripts::from_settings(settings) }
    }

    /// What is wrong with the health settings, each entry naming its key.
    pub fn problems(&self) -> &[String] {
        &self.scripts.problems
    }

    pub fn covers(&self, group: &str, kind: &str) -> bool {
        self.scripts.find(group, kind).is_some()
            || kubernetes::find(group, kind).is_some()
            || operators::find(group, kind).is_some()
    }

    /// The health that the object adds to its Application. An object of any kind is `Progressing` while it is being
    /// deleted.
    pub fn assess(&self, object: &Value) -> Option<Health> {
        pending_deletion(object).or_else(|| self.run_check(object))
    }

    /// What the check for the object's kind says. `None` if there is no check, or a script gives no verdict.
    ///
    /// A script runs on the calling thread, for a second at most.
    pub fn run_check(&self, object: &Value) -> Option<Health> {
        let (group, version) = object.text("apiVersion").split_once('/').unwrap_or_default();
        let kind = object.text("kind");
        if let Some(script) = self.scripts.find(group, kind) {
            return script.run(object);
        }
        match kubernetes::find(group, kind) {
            // Kubernetes' controllers leave the last status in place while they tear an object down.
            Some(check) => pending_deletion(object).or_else(|| Some(check(object))),
            None => operators::find(group, kind).filter(|it| it.describes(version)).map(|it| it.judge(object)),
        }
    }
}

pub fn is_being_deleted(object: &Value) -> bool {
    !object.at("metadata.deletionTimestamp").is_null()
        && !object.list("metadata.finalizers").iter().any(|finalizer| finalizer == HOOK_FINALIZER)
}

fn pending_deletion(object: &Value) -> Option<Health> {
    is_being_deleted(object).then(|| Health::new(HealthStatus::Progressing, "Pending deletion"))
}
