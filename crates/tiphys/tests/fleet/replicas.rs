//! Several controllers on one control namespace.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};
use tiphys_cluster::{Client, Cluster, Door, Fence, Observer, Registration};
use tiphys_model::{KindId, ObjectKey};
use tiphys_testbed::{Controller, Signal, Testbed};

use crate::case::{Case, define_kinds, edge, wait_until};
use crate::objects::*;

const LEASE: &str = "coordination.k8s.io/v1/Lease";
/// No test can pass by waiting this out.
const HOUR: &str = "3600";

impl Case {
    pub fn replica(&self, name: &str, lease: &str) -> Controller {
        self.installation.serve(&["--replica", name, "--lease", lease]).unwrap()
    }

    /// The holder of each Lease in this role.
    pub fn holders(&self, role: &str) -> BTreeMap<String, String> {
        let all = self.api.list(LEASE, self.control()).unwrap();
        let held = |it: &Value| (it.name().to_owned(), it["spec"]["holderIdentity"].as_str().unwrap_or("").to_owned());
        all.iter().filter(|it| it["metadata"]["labels"]["tiphys.dev/lease"] == role).map(held).collect()
    }

    pub fn await_holders(&self, role: &str, names: &[&str]) {
        wait_until(&format!("{names:?} to hold the {role} Leases"), || {
            let mut holders: Vec<_> = self.holders(role).into_values().collect();
            holders.sort();
            holders == names
        });
    }

    /// `here` on the hub and `there` on the edge, from one repository.
    fn declare_both(&self, changes: Value) {
        self.write_both("1");
        self.declare("here", changes.clone());
        self.declare("there", self.register_edge(json!({"bearerToken": edge().token}), json!({})).with(changes));
    }

    fn write_both(&self, value: &str) {
        ["here", "there"].iter().for_each(|folder| self.write(folder, &[setting(folder, value)]));
        self.publish();
    }

    fn both_values(&self) -> [Value; 2] {
        let there = edge().api.get(CONFIG_MAP, self.name, "there").unwrap();
        [self.value("here"), there.unwrap_or_default()["data"]["value"].take()]
    }

    fn deliver_both(&self, value: &str, told: &Controller) {
        self.write_both(value);
        told.notify(&self.repository).unwrap();
        wait_until(&format!("{value} on both clusters"), || self.both_values() == [value; 2]);
    }
}

#[test]
fn two_share_the_clusters_and_their_webhooks_and_one_that_ends_hands_over_at_once() {
    let case = Case::prepare("sharing");
    let (mut first, second) = (case.replica("a", HOUR), case.replica("b", HOUR));
    case.declare_both(json!({}));
    case.await_holders("cluster", &["a", "b"]);
    let uid = &edge().api.get(NAMESPACE, "", "kube-system").unwrap().unwrap()["metadata"]["uid"];
    assert!(case.holders("cluster").contains_key(&format!("tiphys-cluster-{}", uid.as_str().unwrap())));
    ["here", "there"].iter().for_each(|folder| _ = case.await_synced(folder));
    case.deliver_both("2", &first);
    case.deliver_both("3", &second);

    first.process.signal(Signal::TERM).unwrap();
    wait_until("the first to end well", || first.process.exit_status().unwrap().is_some_and(|it| it.success()));
    case.await_holders("cluster", &["b", "b"]);
    case.await_holders("leader", &["b"]);
    case.deliver_both("4", &second);
    assert_eq!(case.deletions(), [""; 0]);
}

#[test]
fn a_restart_takes_its_clusters_back_without_waiting() {
    let case = Case::prepare("reclaiming");
    let crashed = case.replica("a", HOUR);
    case.declare_both(json!({}));
    ["here", "there"].iter().for_each(|folder| _ = case.await_synced(folder));
    drop(crashed);
    case.write_both("2");
    let _restarted = case.replica("a", HOUR);
    wait_until("the commit to arrive", || case.both_values() == ["2"; 2]);
}

#[test]
fn one_that_wakes_after_its_lease_undoes_nothing_and_joins_again() {
    let case = Case::prepare("sleeper");
    let sleeper = case.replica("a", "2");
    case.declare_both(json!({}));
    ["here", "there"].iter().for_each(|folder| _ = case.await_synced(folder));
    sleeper.process.signal(Signal::STOP).unwrap();
    let other = case.replica("b", HOUR);
    case.write("here", &[config_map("added"), setting("here", "2")]);
    case.push("there", &[setting("there", "2")]);
    other.notify(&case.repository).unwrap();
    ["here", "there"].iter().for_each(|folder| _ = case.await_synced(folder));
    let before = case.live(CONFIG_MAP, "here");

    sleeper.process.signal(Signal::CONT).unwrap();
    case.await_holders("cluster", &["a", "b"]);
    ["here", "there"].iter().for_each(|folder| _ = case.reconsider(folder));
    assert_eq!((case.live(CONFIG_MAP, "here"), case.both_values()), (before, [json!("2"), json!("2")]));
    assert_eq!(case.deletions(), [""; 0]);
}

#[test]
fn one_that_cannot_renew_writes_nothing_until_it_can() {
    let case = Case::prepare("barred");
    let replica = case.replica("a", "1");
    case.deliver("app", &[setting("kept", "wanted")]);
    let kind = "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy";
    let rule = json!({"apiGroups": ["coordination.k8s.io"], "apiVersions": ["v1"], "operations": ["*"], "resources": ["leases"]});
    let validations = json!([{"expression": format!("request.namespace != '{}'", case.control())}]);
    let spec = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": validations});
    case.api.apply(&object(kind, case.name).with(json!({"spec": spec}))).unwrap();
    let spec = json!({"policyName": case.name, "validationActions": ["Deny"]});
    case.api.apply(&object(&format!("{kind}Binding"), case.name).with(json!({"spec": spec}))).unwrap();
    let await_refusals = |count| {
        let refused = || case.hub.writes_by(case.control()).unwrap().iter().filter(|it| !it.succeeded).count();
        let before = refused();
        wait_until("renewals to be refused", || refused() >= before + count);
    };
    await_refusals(3);

    case.api.patch(CONFIG_MAP, case.name, "kept", &json!({"data": {"value": "drift"}})).unwrap();
    await_refusals(2);
    assert_eq!(case.value("kept"), "drift");
    assert!(replica.process.log().contains("cannot renew our Lease"));
    case.api.delete(kind, "", case.name).unwrap();
    wait_until("the drift to be healed", || case.value("kept") == "wanted");
}

#[test]
fn a_second_process_under_one_name_becomes_a_second_replica() {
    let case = Case::prepare("namesakes");
    let (first, _second) = (case.replica("twin", HOUR), case.replica("twin", HOUR));
    wait_until("two replicas", || case.holders("replica").len() == 2);
    case.declare_both(json!({}));
    ["here", "there"].iter().for_each(|folder| _ = case.await_synced(folder));
    assert!(first.process.log().contains("another process has started as replica twin"));
}

#[test]
fn an_object_is_handed_over_between_two_addresses_of_one_cluster() {
    let case = Case::start("two-doors");
    let on_edge = case.register_edge(json!({"bearerToken": edge().token}), json!({}));
    let config = json!({"bearerToken": edge().token, "tlsClientConfig": {"insecure": true}}).to_string();
    let server = edge().url.replace("127.0.0.1", "localhost");
    case.register("cluster", "alias", json!({"name": "alias", "server": server, "config": config}));
    case.deliver_with("giver", &[config_map("giver"), config_map("moved")], on_edge.clone());
    case.deliver_with("taker", &[config_map("taker")], on_edge.with(json!({"destination": {"name": "alias"}})));
    assert_eq!(case.holders("cluster").len(), 1);
    let moved = || edge().api.get(CONFIG_MAP, case.name, "moved").unwrap().unwrap();
    let uid = moved()["metadata"]["uid"].take();

    case.write("giver", &[config_map("giver")]);
    case.push("taker", &[config_map("taker"), config_map("moved")]);
    ["giver", "taker"].iter().for_each(|folder| _ = case.await_synced(folder));
    assert_eq!(moved()["metadata"]["uid"], uid);
}

#[test]
fn an_application_waits_for_one_that_another_replica_delivers() {
    let case = Case::prepare("far-dependency");
    let (first, _second) = (case.replica("a", HOUR), case.replica("b", HOUR));
    case.declare_both(json!({}));
    case.await_holders("cluster", &["a", "b"]);
    case.patch_application("there", json!({}).annotated("tiphys.dev/depends-on", &case.name_of("here")));
    ["here", "there"].iter().for_each(|folder| _ = case.await_synced(folder));

    let gate = job("gate").annotated(HOOK, "PostSync").with(json!({"spec": {"suspend": true}}));
    case.write("here", &[setting("here", "2"), gate]);
    case.push("there", &[setting("there", "2")]);
    first.notify(&case.repository).unwrap();
    wait_until("the hook", || case.live(JOB, "gate").is_some());
    case.await_complaint("there", "waiting for Application");
    assert_eq!(case.both_values(), ["2", "1"]);
    case.api.patch(JOB, case.name, "gate", &json!({"spec": {"suspend": false}})).unwrap();
    wait_until("the dependent to follow", || case.both_values() == ["2"; 2]);
}

#[test]
fn an_application_that_moves_to_another_replicas_cluster_is_delivered_there() {
    let case = Case::prepare("emigrant");
    let (first, _second) = (case.replica("a", HOUR), case.replica("b", HOUR));
    case.declare_both(json!({}));
    case.await_holders("cluster", &["a", "b"]);
    case.write("moving", &[config_map("moving")]);
    case.deliver_both("2", &first);
    case.declare("moving", json!({"syncPolicy": {"automated": {"selfHeal": false}}}));
    case.await_synced("moving");
    case.patch_application("moving", json!({"spec": {"destination": {"server": null, "name": "edge"}}}));
    wait_until("it to arrive", || edge().api.get(CONFIG_MAP, case.name, "moving").unwrap().is_some());
    assert_eq!(complaints(&case.await_synced("moving")), "");

    case.push("here", &[config_map("here"), config_map("moving")]);
    first.notify(&case.repository).unwrap();
    assert_eq!(complaints(&case.await_synced("here")), "", "it no longer wants what it left behind");
}

#[test]
fn a_replica_that_does_not_lead_hands_over_what_a_profile_wants() {
    // A ClusterProfile concerns every controller on its hub.
    static OWN: LazyLock<Testbed> = LazyLock::new(|| Testbed::start(&["hub"]).unwrap());
    define_kinds(&OWN[0]);
    let case = Case::prepare_on(&OWN[0], "abroad");
    let holder = case.replica("b", HOUR);
    let on_edge = case.register_edge(json!({"bearerToken": edge().token}), json!({}));
    case.api.patch("v1/Secret", case.control(), "edge", &json!({}).labelled("env", "far")).unwrap();
    case.deliver_with("app", &[config_map("own"), config_map("contested")], on_edge);
    let contested = || edge().api.get(CONFIG_MAP, case.name, "contested").unwrap().unwrap();
    let uid = contested()["metadata"]["uid"].take();
    let _leader = case.replica("a", HOUR);
    case.api.delete(LEASE, case.control(), "tiphys-leader").unwrap();
    case.await_holders("leader", &["a"]);
    case.await_holders("cluster", &["b"]);

    let policy = tiphys_yaml::to_string(&setting("contested", "add-on").within(case.name));
    case.install(object(CONFIG_MAP, "policy").with(json!({"data": {"all": policy}})));
    let reference = json!({"kind": "ConfigMap", "namespace": case.control(), "name": "policy"});
    let spec = json!({"clusterSelector": {"matchLabels": {"env": "far"}}, "policyRefs": [reference]});
    case.api
        .apply(&object("config.projectsveltos.io/v1beta1/ClusterProfile", "far").with(json!({"spec": spec})))
        .unwrap();
    wait_until("the profile to find it taken", || {
        let summaries = case.api.list("config.projectsveltos.io/v1beta1/ClusterSummary", case.control()).unwrap();
        summaries.iter().any(|it| it["status"]["message"].to_string().contains("is part of applications"))
    });
    assert_eq!(contested()["data"]["value"], "first");

    case.push("app", &[config_map("own")]);
    holder.notify(&case.repository).unwrap();
    wait_until("the profile to take it", || contested()["data"]["value"] == "add-on");
    assert_eq!(contested()["metadata"]["uid"], uid);
    case.await_synced("app");
}

struct Nobody;

impl Observer for Nobody {
    fn is_wanted(&self, _: &ObjectKey) -> bool {
        false
    }
    fn changed(&self, _: &ObjectKey) {}
    fn wake(&self, _: &str) {}
}

#[test]
fn a_write_that_comes_late_is_refused_unless_only_the_status_has_changed() {
    let case = Case::prepare("late-write");
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let kubeconfig = kube::config::Kubeconfig::read_from(&case.hub.kubeconfig).unwrap();
    let config = runtime.block_on(kube::Config::from_custom_kubeconfig(kubeconfig, &Default::default())).unwrap();
    let tracking = tiphys_plan::Settings::new(&Default::default()).unwrap().tracking;
    let cluster = Cluster::new(Registration::in_cluster().into(), Client::new(config), tracking, Arc::new(Nobody));
    let project = tiphys_plan::Project::new(&tiphys_addons::delivery::project()).unwrap().into();
    let door = Door { cluster: cluster.into(), project, user: Ok(None), fence: Fence::default() };
    let discovery = runtime.block_on(door.cluster.discovery(std::time::Instant::now())).unwrap();
    let (resource, key) = (discovery.get(&KindId::new("apps/v1", "Deployment")).unwrap(), "web");
    let apply = |replicas: u8, over: Option<&Value>| {
        let object = workload("Deployment", key).with(json!({"spec": {"replicas": replicas}}));
        let key = ObjectKey::new("apps", "Deployment", case.name, key);
        runtime.block_on(door.apply(resource, &key, object, over, Default::default())).map(drop).map_err(|it| it.code())
    };
    let live = || case.live("apps/v1/Deployment", key).unwrap();

    assert_eq!(apply(1, None), Ok(()));
    assert_eq!(apply(2, None), Err(Some(409)));
    wait_until("a status", || live()["status"]["replicas"] == 1);
    let before_its_status = live().with(json!({"metadata": {"resourceVersion": "2"}}));
    assert_eq!(apply(3, Some(&before_its_status)), Ok(()));
    assert_eq!(apply(4, Some(&before_its_status)), Err(Some(409)));
    let last = live();
    assert_eq!(last["spec"]["replicas"], 3);
    case.api.delete("apps/v1/Deployment", case.name, key).unwrap();
    assert_eq!(apply(5, Some(&last)), Err(Some(409)));
}
