//! What annotations and sync options ask for.

use serde_json::Value;
use tiphys_model::names::annotation;
use tiphys_model::{ObjectExt, Stage};

/// Whether an object may be deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consent {
    Given,
    AfterApproval,
    Withheld,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Propagation {
    #[default]
    Foreground,
    Background,
    Orphan,
}

/// Sync options, of an Application or of one object. What an object leaves unsaid comes from its Application.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SyncOptions {
    pub prune: Option<Consent>,
    pub delete: Option<Consent>,
    pub propagation: Option<Propagation>,
    switched_on: u16,
    switched_off: u16,
}

macro_rules! switches {
    ($($bit:literal $option:literal $($method:ident $default:literal)?),*) => {
        const SWITCHES: &[(&str, u16)] = &[$(($option, 1 << $bit)),*];

        impl SyncOptions {$($(
            pub fn $method(&self) -> bool {
                if $default { self.switched_off & 1 << $bit == 0 } else { self.switched_on & 1 << $bit != 0 }
            }
        )?)*}
    };
}

switches! {
    0 "Validate" validate true,
    1 "CreateNamespace" create_namespace false,
    2 "Replace" replace false,
    3 "Force" force false,
    4 "PruneLast" prune_last false,
    5 "SkipDryRunOnMissingResource" tolerate_missing_kind false,
    6 "RespectIgnoreDifferences" respect_ignored false,
    7 "FailOnSharedResource" fail_on_shared false,
    8 "ClientSideApplyMigration" migrate_ownership true,
    9 "ApplyOutOfSyncOnly" only_out_of_sync false,
    10 "ServerSideApply"
}

impl SyncOptions {
    /// The options, and the entries that are none.
    pub fn parse<'a>(entries: impl IntoIterator<Item = &'a str>) -> (Self, Vec<&'a str>) {
        let mut options = Self::default();
        let unknown = entries.into_iter().map(str::trim).filter(|entry| !entry.is_empty() && !options.set(entry));
        let unknown = unknown.collect();
        (options, unknown)
    }

    fn set(&mut self, entry: &str) -> bool {
        let (name, value) = entry.split_once('=').unwrap_or((entry, ""));
        // A misspelled answer to "may this be deleted?" is a no.
        let consent = match value {
            "true" => Consent::Given,
            "confirm" => Consent::AfterApproval,
            _ => Consent::Withheld,
        };
        let switch = SWITCHES.iter().find(|switch| switch.0 == name).map(|switch| switch.1);
        match (name, value, switch) {
            ("Prune", ..) => self.prune = Some(consent),
            ("Delete", ..) => self.delete = Some(consent),
            ("PrunePropagationPolicy", "foreground", _) => self.propagation = Some(Propagation::Foreground),
            ("PrunePropagationPolicy", "background", _) => self.propagation = Some(Propagation::Background),
            ("PrunePropagationPolicy", "orphan", _) => self.propagation = Some(Propagation::Orphan),
            (_, "true", Some(bit)) => self.switched_on |= bit,
            (_, "false", Some(bit)) => self.switched_off |= bit,
            _ => return false,
        }
        true
    }

    pub fn over(self, base: Self) -> Self {
        let unsaid = !(self.switched_on | self.switched_off);
        Self {
            prune: self.prune.or(base.prune),
            delete: self.delete.or(base.delete),
            propagation: self.propagation.or(base.propagation),
            switched_on: self.switched_on | (base.switched_on & unsaid),
            switched_off: self.switched_off | (base.switched_off & unsaid),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Directives {
    pub wave: i64,
    /// For a hook, the stages in which it runs: none for one that never does, such as a Helm test.
    pub hook: Option<Vec<Stage>>,
    pub delete_before_creation: bool,
    pub delete_on_success: bool,
    pub delete_on_failure: bool,
    pub options: SyncOptions,
    pub ignore_extraneous: bool,
    pub ignore_health: bool,
    /// Helm's `resource-policy: keep`.
    pub keep: bool,
    /// Annotations that say nothing we know, and so have no effect.
    pub unknown: Vec<String>,
}

impl Directives {
    pub fn of(object: &Value) -> Self {
        let words =
            |name| object.annotation(name).unwrap_or_default().split(',').map(str::trim).filter(|w| !w.is_empty());
        let (options, unknown) = SyncOptions::parse(words(annotation::SYNC_OPTIONS));
        let mut unknown: Vec<String> = unknown.iter().map(|entry| format!("sync option {entry:?}")).collect();

        let number = |name| object.annotation(name).map(|text| (text, text.trim().parse::<i64>()));
        let wave = match number(annotation::SYNC_WAVE).or_else(|| number(annotation::HELM_HOOK_WEIGHT)) {
            Some((text, parsed)) => parsed.inspect_err(|_| unknown.push(format!("sync wave {text:?}"))).unwrap_or(0),
            None => 0,
        };

        let mut stages = Vec::new();
        for word in words(annotation::HOOK) {
            match ARGO_STAGES.into_iter().find(|stage| stage.to_string() == word) {
                Some(stage) => stages.push(stage),
                None => unknown.push(format!("hook {word:?}")),
            }
        }
        if stages.is_empty() {
            stages.extend(words(annotation::HELM_HOOK).filter_map(helm_stage));
        }
        stages.retain(|stage| *stage != Stage::Skip);
        stages.sort();
        stages.dedup();
        let is_hook = words(annotation::HOOK).chain(words(annotation::HELM_HOOK)).any(|word| word != "crd-install");

        let policy = |ours, helms| {
            words(annotation::HOOK_DELETE_POLICY).any(|word| word == ours)
                || words(annotation::HELM_HOOK_DELETE_POLICY).any(|word| word == helms)
        };
        let (on_success, on_failure) = (policy("HookSucceeded", "hook-succeeded"), policy("HookFailed", "hook-failed"));
        Self {
            wave,
            hook: is_hook.then_some(stages),
            delete_before_creation: policy("BeforeHookCreation", "before-hook-creation") || !(on_success || on_failure),
            delete_on_success: on_success,
            delete_on_failure: on_failure,
            options,
            ignore_extraneous: words(annotation::COMPARE_OPTIONS).any(|word| word == "IgnoreExtraneous"),
            ignore_health: object.annotation(annotation::IGNORE_HEALTH) == Some("true"),
            keep: words(annotation::HELM_RESOURCE_POLICY).any(|word| word == "keep"),
            unknown,
        }
    }

    pub fn runs_in(&self, stage: Stage) -> bool {
        self.hook.as_ref().is_some_and(|stages| stages.contains(&stage))
    }
}

const ARGO_STAGES: [Stage; 7] =
    [Stage::PreSync, Stage::Sync, Stage::PostSync, Stage::SyncFail, Stage::PreDelete, Stage::PostDelete, Stage::Skip];

fn helm_stage(word: &str) -> Option<Stage> {
    match word {
        "pre-install" | "pre-upgrade" => Some(Stage::PreSync),
        "post-install" | "post-upgrade" => Some(Stage::PostSync),
        "pre-delete" => Some(Stage::PreDelete),
        "post-delete" => Some(Stage::PostDelete),
        _ => None,
    }
}
