//! The decisions about profiles. What they lead to on real clusters is in the binary's `fleet` tests.

#![allow(clippy::unwrap_used, clippy::panic)]

mod conflicts;
mod orders;
mod reading;

use serde_json::{Value, json};
use tiphys_addons::{Cluster, Profile};

fn profile(name: &str, spec: Value) -> Profile {
    Profile::read(&json!({"metadata": {"name": name, "generation": 1}, "spec": spec})).unwrap()
}

fn cluster(name: &str, env: &str) -> Cluster {
    let metadata = json!({"name": name, "namespace": "fleet", "labels": {"env": env}});
    let (version, status) = ("lib.projectsveltos.io/v1beta1", json!({"ready": true}));
    Cluster::read(json!({"apiVersion": version, "kind": "SveltosCluster", "metadata": metadata, "status": status}))
        .unwrap()
}
