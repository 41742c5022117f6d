use std::collections::{BTreeMap, BTreeSet};

use tiphys_addons::status::State;
use tiphys_addons::{ClusterKind, Decision, Order, PairId, Standing, decide};

use super::*;

const DONE: Standing = Standing { state: State::Provisioned, generation: Some(1), wants_turn: false, has_turn: false };

fn pair(profile: &Profile, cluster: &Cluster) -> PairId {
    PairId { profile: profile.id.clone(), cluster: cluster.id.clone() }
}

/// The profile is on each of the clusters, with the standing beside it.
fn decided(profile: &Profile, clusters: &[(Cluster, Option<Standing>)]) -> Decision {
    let standings = clusters.iter().filter_map(|(it, standing)| Some((pair(profile, it), (*standing)?))).collect();
    decide(&[profile], &clusters.iter().map(|(it, _)| it).collect::<Vec<_>>(), &[], &standings)
}

fn count(decision: &Decision, order: &Order) -> usize {
    decision.orders.values().filter(|it| *it == order).count()
}

fn many(count: usize, env: &str, standing: Option<Standing>) -> Vec<(Cluster, Option<Standing>)> {
    (0..count).map(|at| (cluster(&format!("{env}-{at}-{}", standing.is_some()), env), standing)).collect()
}

#[test]
fn a_mass_withdrawal_waits() {
    let held = Standing { state: State::Held, ..DONE };
    // Leaving, their standing, staying, arriving, and how many are withdrawn.
    let cases =
        [(9, DONE, 0, 0, 9), (10, DONE, 10, 0, 10), (10, DONE, 9, 0, 0), (10, DONE, 0, 50, 0), (10, held, 50, 0, 0)];
    for (leaving, standing, staying, arriving, withdrawn) in cases {
        let clusters =
            [many(leaving, "old", Some(standing)), many(staying, "new", Some(DONE)), many(arriving, "new", None)]
                .concat();
        let mut profile = profile("dns", json!({"clusterSelector": "env=new"}));
        let decision = decided(&profile, &clusters);
        assert_eq!(count(&decision, &Order::Withdraw), withdrawn);
        assert_eq!(decision.statuses[&profile.id].failure_message.contains("allow-mass-delete"), withdrawn == 0);
        profile.metadata.annotations.insert("tiphys.dev/allow-mass-delete".into(), "true".into());
        assert_eq!(count(&decided(&profile, &clusters), &Order::Withdraw), leaving);
    }
}

#[test]
fn doubt_withdraws_nothing() {
    let (profile, mut cluster) = (profile("dns", json!({"clusterSelector": "env=prod"})), cluster("a", "prod"));
    let standings = BTreeMap::from([(pair(&profile, &cluster), DONE)]);
    let order = |profiles: &[&Profile], clusters: &[&Cluster], unlisted: &[ClusterKind]| {
        decide(profiles, clusters, unlisted, &standings).orders.pop_first().unwrap().1
    };
    let broken = super::profile("dns", json!({"clusterSelector": "env in prod"}));
    assert!(matches!(order(&[&broken], &[&cluster], &[]), Order::Wait(_)));
    assert!(matches!(order(&[&profile], &[], &[ClusterKind::Sveltos]), Order::Wait(_)));
    assert_eq!([order(&[&profile], &[], &[]), order(&[], &[&cluster], &[])], [Order::Leave, Order::Leave]);
    cluster.is_ready = false;
    assert_eq!(order(&[&profile], &[&cluster], &[]), Order::Wait("the cluster is not ready".into()));
    (cluster.is_paused, cluster.labels) = (true, BTreeMap::new());
    assert_eq!(order(&[&profile], &[&cluster], &[]), Order::Wait("the cluster is paused".into()));
}

#[test]
fn turns_are_limited_and_rounded_up() {
    let (asks, busy) = (Standing { wants_turn: true, ..DONE }, Standing { has_turn: true, ..DONE });
    let clusters = [many(6, "a", Some(asks)), many(1, "b", Some(busy))].concat();
    for (limit, turns) in [(json!(0), 7), (json!(1), 1), (json!(3), 3), (json!("30%"), 3), (json!("1%"), 1)] {
        let decision = decided(&profile("dns", json!({"clusterSelector": "env", "maxUpdate": limit})), &clusters);
        assert_eq!(count(&decision, &Order::Deliver { has_turn: true }), turns, "{limit}");
    }
}

#[test]
fn a_prerequisite_leaves_last_and_a_cycle_is_named() {
    let (cluster, base) = (cluster("a", "prod"), profile("base", json!({})));
    let app = profile("app", json!({"dependsOn": ["base"]}));
    let standings = BTreeMap::from([(pair(&app, &cluster), DONE), (pair(&base, &cluster), DONE)]);
    let orders: Vec<_> = decide(&[&app, &base], &[&cluster], &[], &standings).orders.into_values().collect();
    assert_eq!(
        orders,
        [Order::Withdraw, Order::Wait("waiting for ClusterProfile/app, which depends on it, to go".into())]
    );
    let base = profile("base", json!({"dependsOn": ["app"]}));
    assert!(decide(&[&app, &base], &[], &[], &standings).statuses[&app.id].failure_message.contains("cycle"));
}

#[test]
fn no_two_pairs_share_a_name() {
    let words =
        ["a", "sveltos", "a-sveltos", "sveltos-a", "a-sveltos-a", "p--a", "https://Host:6443", &"long".repeat(60)];
    let pairs: Vec<_> =
        words.iter().flat_map(|a| words.iter().map(|b| pair(&profile(a, json!({})), &cluster(b, "")))).collect();
    assert_eq!(pairs[0].summary_name(), "a-sveltos-a");
    for name in [PairId::summary_name, PairId::delivery_name] {
        assert_eq!(pairs.iter().map(name).collect::<BTreeSet<_>>().len(), pairs.len());
    }
    assert!(pairs.iter().all(|it| it.summary_name().len() <= 253 && it.delivery_name().len() <= 63));
}
