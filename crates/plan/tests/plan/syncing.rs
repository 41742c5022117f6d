//! Manifests and live objects go in, and the batches of a sync come out.

use tiphys_model::HealthStatus::{Degraded, Progressing};
use tiphys_model::{ObjectKey, Phase};
use tiphys_plan::automation::{self, Decision, Familiarity};
use tiphys_plan::cascade::{self, Cascade};
use tiphys_plan::{Desired, Request, Results, SyncOptions};

use crate::world::{World, desire, desired, object, request, yaml};

/// `expected` lists the batches, and then the phase.
#[track_caller]
fn check(mut world: World, wanted: &[&str], request: Request, expected: &str) -> String {
    let (phase, message) = world.run(&desired(wanted), &request, &mut Results::default());
    world.log.push(phase.to_string());
    assert_eq!(world.log.join("; "), expected, "{message}");
    message
}

fn with_options(options: &str) -> Request {
    Request { options: SyncOptions::parse(options.split(',')).0, ..request() }
}

#[test]
fn kinds_go_in_tiers_and_only_changes_are_written() {
    let wanted =
        ["Deployment/web", "Service/front", "ConfigMap/new", "ConfigMap/same", "Secret/edited v=2", "Namespace/web"];
    let world = World::with(&["ConfigMap/same", "Secret/edited v=1", "ConfigMap/old"]);
    check(world, &wanted, request(), "-old; +web; +new +edited; +front; +web; Succeeded");
}

#[test]
fn a_wave_waits_for_health_but_the_last_does_not() {
    let unwell = |status| World { health: [("db".into(), status)].into(), ..World::default() };
    let waves = ["Deployment/db sync-wave=-1", "ConfigMap/after"];
    let message = check(unwell(Progressing), &waves, request(), "+db; Running");
    assert_eq!(message, "waiting for healthy state of Deployment web/db");
    check(unwell(Degraded), &waves, request(), "+db; Failed");
    check(unwell(Degraded), &["Deployment/db"], request(), "+db; Succeeded");
}

#[test]
fn hooks_run_by_stage_and_syncfail_only_after_a_failure() {
    let all = [
        "Job/pre hook=PreSync",
        "Job/post hook=PostSync",
        "Job/alarm hook=SyncFail",
        "Job/never hook=Skip",
        "Job/bye hook=PostDelete",
        "Job/test helm.sh/hook=test",
        "ConfigMap/a",
    ];
    check(World::default(), &all, request(), "+pre; +a; +post; Succeeded");
    check(
        World { health: [("pre".into(), Degraded)].into(), ..World::default() },
        &all,
        request(),
        "+pre; +alarm; Failed",
    );
    check(World::default(), &all, Request { hooks: false, ..request() }, "+a; Succeeded");
    check(World::default(), &["Job/twice hook=PreSync,PostSync"], request(), "+twice; -twice; +twice; Succeeded");
    check(World::default(), &["Job/run- hook=Sync"], request(), "+run-abcdef0-sync-7; Succeeded");
}

#[test]
fn a_hook_is_not_repeated_when_its_result_was_lost() {
    let wanted = desired(&["Job/pre hook=PreSync", "ConfigMap/note hook=PreSync", "ConfigMap/a"]);
    let mut world = World { health: [("pre".into(), Progressing)].into(), ..World::default() };
    assert_eq!(world.run(&wanted, &request(), &mut Results::default()).0, Phase::Running);
    world.health.clear();
    assert_eq!(world.run(&wanted, &request(), &mut Results::default()).0, Phase::Succeeded);
    assert_eq!(world.log, ["+note", "+pre", "+a"]);
    world.run(&wanted, &Request { run: "2".into(), ..request() }, &mut Results::default());
    assert_eq!(world.log[3..], ["-note", "+note", "-pre", "+pre"]);
}

#[test]
fn prunes_go_in_reverse_and_obey_their_options() {
    let world = || World::with(&["ConfigMap/early sync-wave=1", "ConfigMap/late sync-wave=5"]);
    check(world(), &[], request(), "-late; -early; Succeeded");
    check(world(), &["Secret/new sync-wave=9"], with_options("PruneLast=true"), "+new; -late; -early; Succeeded");
    check(world(), &[], Request { prune: false, ..request() }, "Succeeded");
    check(world(), &[], with_options("Prune=False"), "Succeeded");
    let careful = || World::with(&["ConfigMap/a", "ConfigMap/data sync-options=Prune=confirm"]);
    check(careful(), &[], request(), "Running");
    check(careful(), &[], Request { approved: true, ..request() }, "-a -data; Succeeded");
}

#[test]
fn force_recreates_a_job_but_never_what_holds_data() {
    let before =
        ["Job/task v=1", "Namespace/web v=1", "PersistentVolumeClaim/disk v=1", "CustomResourceDefinition/x v=1"];
    let after = before.map(|line| line.replace("v=1", "v=2"));
    let after: Vec<&str> = after.iter().map(String::as_str).collect();
    check(
        World::with(&before),
        &after,
        with_options("Force=true,Replace=true"),
        "+web +x; +disk; -task; +task; Succeeded",
    );
    let rerun = ["Job/task sync-options=Force=true,Replace=true"];
    check(World::with(&rerun), &rerun, request(), "-task; +task; Succeeded");
}

#[test]
fn what_another_application_wants_is_neither_pruned_nor_taken_automatically() {
    let key = ObjectKey::new("", "ConfigMap", "web", "a");
    check(World { rivals: vec![key.clone()], ..World::with(&["ConfigMap/a"]) }, &[], request(), "Succeeded");
    let theirs = |rivals| {
        let mut world = World { rivals, ..World::default() };
        world.add(&desire("rival", &[object("ConfigMap/a")]).unwrap());
        world
    };
    let automatic = || Request { automatic: true, ..request() };
    check(theirs(vec![key.clone()]), &["ConfigMap/a"], automatic(), "Succeeded");
    check(theirs(vec![]), &["ConfigMap/a"], automatic(), "+a; Succeeded");
    check(theirs(vec![key.clone()]), &["ConfigMap/a"], request(), "+a; Succeeded");
    check(theirs(vec![key]), &["ConfigMap/a", "ConfigMap/b"], with_options("FailOnSharedResource=true"), "Failed");
}

#[test]
fn a_cascade_goes_from_the_last_wave_and_spares_what_is_kept() {
    let lines = [
        "ConfigMap/first",
        "ConfigMap/last sync-wave=2",
        "ConfigMap/kept helm.sh/resource-policy=keep",
        "ConfigMap/data sync-options=Delete=false",
        "CustomResourceDefinition/x",
        "ConfigMap/itself",
    ];
    let (mut world, itself) = (World::with(&lines), ObjectKey::new("", "ConfigMap", "web", "itself"));
    while let Cascade::Delete(doomed) =
        cascade::next(&world.compare(&Desired::default()), SyncOptions::default(), Some(&itself), false)
    {
        world.log.extend(doomed.iter().map(|entry| entry.key.name().to_owned()));
        world.objects.retain(|key, _| doomed.iter().all(|entry| entry.key != *key));
    }
    assert_eq!(world.log, ["last", "first"]);
}

#[test]
fn an_object_that_its_holder_lets_go_is_taken_even_without_self_heal() {
    let app = serde_json::from_value(yaml("spec: {syncPolicy: {automated: {}}}")).unwrap();
    let mut world = World::with(&["ConfigMap/drifted v=1"]);
    world.add(&desire("rival", &[object("ConfigMap/a")]).unwrap());
    let wanted = desired(&["ConfigMap/a", "ConfigMap/drifted"]);
    let decide = |world: &World| automation::decide(&app, &world.compare(&wanted), &[], Familiarity::Delivered);
    let Decision::Heal(operation) = decide(&world) else { panic!("it is not taken") };
    assert_eq!(operation.sync.unwrap().resources.iter().map(|r| &r.name).collect::<Vec<_>>(), ["a"]);
    world.rivals.push(ObjectKey::new("", "ConfigMap", "web", "a"));
    assert_eq!(decide(&world), Decision::Nothing);
}
