//! A short fault run. `cargo xtask faults` is the long one.

use std::path::Path;
use std::time::Duration;

use serde_json::json;
use tiphys_testbed::faults::{NAMESPACE, Options, Trial};

use crate::case::binary;
use crate::objects::{CONFIG_MAP, JOB, Object, job};

#[test]
fn the_fleet_survives_one_fault_of_each_kind_and_sabotage_is_noticed() {
    let evidence = Path::new(env!("CARGO_TARGET_TMPDIR")).join("faults");
    drop(std::fs::remove_dir_all(&evidence));
    let options = Options {
        binary: binary(),
        seed: 1,
        faults: 8,
        span: Duration::from_secs(15),
        pace: Duration::from_secs(1),
        lease: Duration::from_secs(3),
        clusters: 2,
        replicas: 2,
        evidence: evidence.clone(),
    };
    let trial = Trial::start(options).unwrap();
    trial.churn().unwrap();
    trial.settle();
    let report = trial.report().unwrap();
    println!("{report}\nLogs: {}", evidence.display());
    assert_eq!(report.broken_promises(), [""; 0]);
    assert_eq!(report.faults.len(), 8);

    // An object that is deleted and restored leaves no trace in the cluster, nor does a hook that is run again.
    let api = &trial.hub().api;
    let spent = api.get(JOB, NAMESPACE, "app-1-presync").unwrap().unwrap();
    let again =
        job("again").within(NAMESPACE).with(json!({"metadata": {"annotations": spent["metadata"]["annotations"]}}));
    api.create(&again).unwrap();
    api.delete(JOB, NAMESPACE, "again").unwrap();
    api.delete(CONFIG_MAP, NAMESPACE, "app-1-release").unwrap();
    assert!(trial.settle());
    assert_eq!(trial.report().unwrap().broken_promises(), ["no wanted object was ever deleted", "no hook ran twice"]);

    trial.kill_replicas();
    api.patch(CONFIG_MAP, NAMESPACE, "app-1-release", &json!({"data": {"release": "0"}})).unwrap();
    assert_eq!(trial.report().unwrap().verdicts[0].breaches, ["app-1-release of app-1 differs"]);
}
