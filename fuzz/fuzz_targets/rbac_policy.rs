//! A policy, as globs, as regular expressions and in a project's role, is read or refused with its line.

#![no_main]

use tiphys_access::{Policy, check_roles};
use tiphys_model::{AppProject, ProjectRole};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut project = AppProject::default();
    project.metadata.name = "shop".into();
    project.spec.roles = vec![ProjectRole { name: "ci".into(), policies: vec![text.into()], ..Default::default() }];
    drop(check_roles(&project));
    for mode in ["glob", "regex"] {
        let data = [("policy.csv", text), ("policy.matchMode", mode)].map(|(key, value)| (key.into(), value.into()));
        let refusal = Policy::new(&data.into(), [&project]).unreadable;
        assert!(refusal.is_none_or(|cause| cause.starts_with("argocd-rbac-cm: policy.csv, line ")));
    }
});
