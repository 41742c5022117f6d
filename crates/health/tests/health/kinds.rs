use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use tiphys_health::Checks;

use crate::verdict;

const CASES: &str = include_str!("cases.txt");

#[test]
fn every_case_gets_its_verdict() {
    let mut lines = CASES.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mut kind = "";
    while let Some(line) = lines.next() {
        match line.strip_prefix('[') {
            Some(heading) => kind = heading.trim_end_matches(']'),
            None => assert_eq!(verdict(&Checks::default(), kind, line), lines.next().unwrap().trim(), "{kind} {line}"),
        }
    }
}

fn odd_values() -> impl Strategy<Value = Value> {
    let key =
        "conditions|type|status|replicas|updatedReplicas|readyReplicas|observedGeneration|generation|nodeSets|count";
    let leaf = prop::sample::select(vec![json!(null), json!(true), json!("True"), json!(i64::MIN), json!(i64::MAX)]);
    leaf.prop_recursive(3, 24, 5, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::btree_map(key, inner, 0..6).prop_map(|fields| json!(fields)),
        ]
    })
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_covered_kind_gets_a_verdict_whatever_its_fields_hold([metadata, spec, status] in [(); 3].map(|()| odd_values())) {
        let checks = Checks::default();
        for heading in CASES.lines().filter_map(|line| line.strip_prefix('[')?.strip_suffix(']')) {
            let (version, kind) = heading.rsplit_once('/').unwrap();
            let object = json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec, "status": status});
            let group = version.split_once('/').map_or("", |(group, _)| group);
            prop_assert_eq!(checks.assess(&object).is_some(), checks.covers(group, kind));
        }
    }
}
