//! Which objects an Application may change and delete.

use serde_json::{Value, json};

use crate::case::{Case, names_in, wait_until};
use crate::objects::*;

const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";
const INSTALLATION_ID: &str = "argocd.argoproj.io/installation-id";

/// Copies a live ConfigMap with its labels and annotations, as replicating controllers and `kubectl` users do.
fn copy(case: &Case, original: &str, namespace: &str, name: &str) {
    let metadata = &case.live(CONFIG_MAP, original).unwrap()["metadata"];
    let marks = json!({"metadata": {"labels": metadata["labels"], "annotations": metadata["annotations"]}});
    case.api.create(&config_map(name).within(namespace).with(marks)).unwrap();
}

fn uid(case: &Case, kind: &str, name: &str) -> Value {
    case.live(kind, name).unwrap_or_else(|| panic!("{name} is gone"))["metadata"]["uid"].take()
}

#[test]
fn each_tracking_method_marks_its_objects_and_spares_copies() {
    for (name, method, has_annotation, has_label) in [
        ("by-annotation", "annotation", true, false),
        ("by-both", "annotation+label", true, true),
        ("by-label", "label", false, true),
    ] {
        let mut case = Case::prepare(name);
        case.settings(json!({"application.resourceTrackingMethod": method}));
        case.serve(&[]);
        case.deliver("app", &[config_map("original"), config_map("dropped")]);
        let (live, application) = (case.live(CONFIG_MAP, "original").unwrap(), case.name_of("app"));
        let mark = format!("{application}:/ConfigMap:{name}/original");
        assert_eq!(live.annotation(TRACKING_ID), has_annotation.then_some(mark.as_str()), "{method}");
        assert_eq!(live["metadata"]["labels"][INSTANCE_LABEL] == application, has_label, "{method}");

        let elsewhere = case.name_of("elsewhere");
        case.api.create_namespace(&elsewhere).unwrap();
        copy(&case, "original", name, "copy");
        copy(&case, "original", &elsewhere, "original");
        case.push("app", &[config_map("original")]);
        case.await_synced("app");
        assert_eq!(case.config_maps(), ["copy", "original"], "{method}");

        case.delete_application("app");
        case.await_gone("app");
        assert_eq!(case.config_maps(), ["copy"], "{method}");
        assert_eq!(names_in(case.api, CONFIG_MAP, &elsewhere), ["original"], "{method}");
    }
}

#[test]
fn another_installations_object_is_spared_though_the_application_has_the_same_name() {
    let mut case = Case::prepare("installation");
    case.settings(json!({"installationID": "ours"}));
    case.serve(&[]);
    for (name, installation) in [("ours", Some("ours")), ("theirs", Some("theirs")), ("unsigned", None)] {
        let mark = format!("{}:/ConfigMap:{}/{name}", case.name_of("app"), case.name);
        let annotations = json!({TRACKING_ID: mark, INSTALLATION_ID: installation});
        case.api
            .create(&config_map(name).within(case.name).with(json!({"metadata": {"annotations": annotations}})))
            .unwrap();
    }
    case.deliver("app", &[config_map("wanted")]);
    assert_eq!(case.config_maps(), ["theirs", "unsigned", "wanted"]);
    assert_eq!(case.live(CONFIG_MAP, "wanted").unwrap().annotation(INSTALLATION_ID), Some("ours"));
}

#[test]
fn an_object_that_moves_between_applications_is_handed_over() {
    let case = Case::start("handover");
    case.deliver("left", &[config_map("left"), config_map("moving")]);
    case.deliver("right", &[config_map("right")]);
    let original = uid(&case, CONFIG_MAP, "moving");
    for (from, to) in [("left", "right"), ("right", "left"), ("left", "right")] {
        case.write(from, &[config_map(from)]);
        case.push(to, &[config_map(to), setting("moving", to)]);
        case.await_synced(to);
        case.await_synced(from);
        let live = case.live(CONFIG_MAP, "moving").unwrap();
        assert_eq!((&live["metadata"]["uid"], &live["data"]["value"]), (&original, &json!(to)));
        assert!(live.annotation(TRACKING_ID).unwrap().starts_with(&case.name_of(to)));
    }
    assert!(case.deletions().is_empty());
}

#[test]
fn an_object_that_moved_while_the_controller_was_down_is_handed_over() {
    let mut case = Case::start("moved");
    case.deliver("early", &[config_map("early"), config_map("moving")]);
    case.crash();
    case.write("early", &[config_map("early")]);
    case.push("late", &[config_map("moving")]);
    case.declare("late", json!({}));
    case.serve(&[]);
    case.await_synced("late");
    case.await_synced("early");
    assert!(case.deletions().is_empty());
}

#[test]
fn two_applications_do_not_fight_and_both_say_so() {
    let case = Case::start("fight");
    case.deliver("first", &[setting("shared", "first")]);
    case.push("second", &[setting("shared", "second")]);
    case.declare("second", json!({}));
    for (folder, other) in [("second", "first"), ("first", "second")] {
        assert!(case.await_condition(folder, "SharedResourceWarning").contains(&case.name_of(other)));
        case.reconsider(folder);
    }
    case.delete_application("second");
    case.await_gone("second");
    assert_eq!(case.value("shared"), "first");
    assert_eq!(case.writes().iter().filter(|write| write.name == "shared").count(), 1);
    case.await_application("first", "the warning to clear", |application| complaints(application).is_empty());
}

#[test]
fn a_definition_is_never_marked_pruned_or_cascaded() {
    let case = Case::start("definitions");
    let (pruned, cascaded) = (definition("pruned.example.com"), definition("cascaded.example.com"));
    case.deliver("app", &[pruned.clone(), cascaded.clone()]);
    case.push("app", std::slice::from_ref(&cascaded));
    case.await_synced("app");
    case.delete_application("app");
    case.await_gone("app");
    for definition in [pruned, cascaded] {
        assert_eq!(case.live(DEFINITION, definition.name()).unwrap().annotation(TRACKING_ID), None);
    }
    assert!(case.deletions().is_empty());
}

#[test]
fn a_cascade_spares_kept_objects_and_does_not_wait_for_the_application_itself() {
    let case = Case::start("kept");
    let kept = config_map("kept").annotated("helm.sh/resource-policy", "keep");
    case.deliver("app", &[kept, config_map("ordinary"), case.application("app", json!({}))]);
    case.delete_application("app");
    case.await_gone("app");
    assert_eq!(case.config_maps(), ["kept"]);
    assert_eq!(case.deletions(), ["ordinary"]);
}

#[test]
fn a_namespace_that_holds_another_applications_objects_is_not_deleted() {
    let case = Case::start("tenants");
    let [pruned, cascaded, vacant] =
        ["pruned", "cascaded", "vacant"].map(|name| object(NAMESPACE, &case.name_of(name)));
    case.deliver("landlord", &[pruned.clone(), cascaded.clone(), vacant.clone()]);
    case.deliver("tenant", &[&pruned, &cascaded].map(|namespace| config_map("lodger").within(namespace.name())));

    case.push("landlord", std::slice::from_ref(&cascaded));
    wait_until("the vacant namespace to be pruned", || !case.deletions().is_empty());
    case.delete_application("landlord");
    case.await_gone("landlord");
    assert_eq!(case.deletions(), [vacant.name()]);
}

#[test]
fn force_recreates_an_ordinary_object_but_no_namespace_definition_or_volume() {
    let case = Case::start("force");
    let storage = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": "old"});
    let claim_spec = storage.clone().with(json!({"resources": {"requests": {"storage": "1Gi"}}}));
    let volume_spec = storage.with(json!({"capacity": {"storage": "1Gi"}, "hostPath": {"path": "/old"}}));
    // Each with a change that needs a recreation, where its kind has one.
    let cases = [
        ("ordinary", config_map("frozen").with(json!({"immutable": true})), json!({"data": {"value": "new"}})),
        (
            "claim",
            object("v1/PersistentVolumeClaim", "claim").with(json!({"spec": claim_spec})),
            json!({"spec": {"storageClassName": "new"}}),
        ),
        (
            "volume",
            object("v1/PersistentVolume", "force-volume").with(json!({"spec": volume_spec})),
            json!({"spec": {"hostPath": {"path": "/new"}}}),
        ),
        ("definition", definition("force.example.com"), json!({"spec": {"scope": "Cluster"}})),
        ("namespace", object(NAMESPACE, "force-inner"), json!({}).labelled("changed", "yes")),
    ];
    for (folder, object, change) in cases {
        let object = object.annotated(SYNC_OPTIONS, "Force=true,Replace=true");
        case.deliver(folder, std::slice::from_ref(&object));
        case.push(folder, &[object.with(change)]);
        match folder {
            "ordinary" | "namespace" => case.await_synced(folder),
            _ => case.await_application(folder, "a failed sync", |application| !complaints(application).is_empty()),
        };
    }
    assert_eq!(case.value("frozen"), "new");
    assert_eq!(case.deletions(), ["frozen"]);
}

#[test]
fn an_object_waits_for_a_new_owner_that_syncs_by_hand() {
    let case = Case::start("slow-heir");
    case.deliver("old", &[config_map("old"), config_map("moving")]);
    case.push("new", &[config_map("new")]);
    case.declare("new", json!({"syncPolicy": null}));
    case.write("old", &[setting("old", "changed")]);
    case.push("new", &[config_map("new"), config_map("moving")]);
    wait_until("the old owner's sync", || case.value("old") == "changed");
    case.delete_application("old");
    case.await_gone("old");
    case.succeed("sync @new");
    assert_eq!(case.deletions(), ["old"]);
}

#[test]
fn an_object_that_changes_its_api_version_is_the_same_object() {
    let case = Case::start("versions");
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    let autoscaler = |version: &str, most: u32| {
        let spec = json!({"scaleTargetRef": target, "maxReplicas": most});
        object(&format!("autoscaling/{version}/HorizontalPodAutoscaler"), "web").with(json!({"spec": spec}))
    };
    case.deliver("app", &[autoscaler("v1", 2)]);
    case.push("app", &[autoscaler("v2", 3)]);
    case.await_synced("app");
    assert_eq!(case.live("autoscaling/v2/HorizontalPodAutoscaler", "web").unwrap()["spec"]["maxReplicas"], 3);
    assert!(case.deletions().is_empty());
}

#[test]
fn a_hook_does_not_delete_another_applications_object_of_the_same_name() {
    let case = Case::start("namesake");
    case.deliver("owner", &[setting("shared", "owner")]);
    case.push("hooked", &[setting("shared", "hook").annotated(HOOK, "PreSync"), config_map("hooked")]);
    case.declare("hooked", json!({}));
    case.await_complaint("hooked", "shared");
    case.reconsider("hooked");
    assert!(case.deletions().is_empty());
    assert_eq!(case.value("shared"), "owner");
}

#[test]
fn a_definition_or_a_namespace_that_is_a_hook_is_not_deleted_for_the_next_sync() {
    let case = Case::start("hook-kinds");
    let hooks =
        [definition("hook.example.com"), object(NAMESPACE, "hook-kinds-inner")].map(|it| it.annotated(HOOK, "PreSync"));
    let version = |value| [&hooks[..], &[setting("app", value).within("hook-kinds-inner")]].concat();
    case.deliver("app", &version("old"));
    case.push("app", &version("new"));
    case.await_synced("app");
    assert!(case.deletions().is_empty());
}

#[test]
fn a_namespace_is_not_pruned_from_under_objects_that_must_stay() {
    let case = Case::start("rug");
    let [wanted, kept] = ["wanted", "kept"].map(|name| object(NAMESPACE, &case.name_of(name)));
    let resident = |value| setting("resident", value).within(wanted.name());
    let heirloom = config_map("heirloom").within(kept.name()).annotated(SYNC_OPTIONS, "Prune=false,Delete=false");
    case.deliver("app", &[wanted.clone(), kept, resident("old"), heirloom]);
    let commit = case.push("app", &[resident("new")]);
    case.await_application("app", "the sync", |application| {
        application["status"]["operationState"]["syncResult"]["revision"] == commit && is_idle(application)
    });
    assert!(case.deletions().is_empty(), "{:?}", case.deletions());
}

#[test]
fn a_long_name_is_tracked_by_both_marks() {
    let mut case = Case::prepare("long");
    case.settings(json!({"application.resourceTrackingMethod": "annotation+label"}));
    case.serve(&[]);
    // A label holds 63 characters, and must not end in a dash.
    let folder = format!("{}-tail", "x".repeat(57));
    case.deliver(&folder, &[config_map("kept"), config_map("dropped")]);
    case.push(&folder, &[config_map("kept")]);
    case.await_synced(&folder);
    assert_eq!(case.config_maps(), ["kept"]);
}

#[test]
fn a_new_destination_namespace_takes_the_objects_and_a_created_one_outlives_them() {
    let case = Case::start("relocate");
    case.deliver("app", &[config_map("traveller")]);
    let elsewhere = case.name_of("elsewhere");
    case.declare(
        "app",
        json!({"destination": {"namespace": elsewhere}, "syncPolicy": {"syncOptions": ["CreateNamespace=true"]}}),
    );
    wait_until("the move", || names_in(case.api, CONFIG_MAP, &elsewhere) == ["traveller"]);
    wait_until("the prune", || case.config_maps().is_empty());
    case.delete_application("app");
    case.await_gone("app");
    assert_eq!(case.deletions(), ["traveller", "traveller"]);
}

#[test]
fn an_object_that_its_heir_never_takes_goes_with_its_application() {
    let case = Case::start("fickle-heir");
    case.deliver("old", &[config_map("bequest")]);
    let gate = job("gate").annotated(HOOK, "PreSync").with(json!({"spec": {"suspend": true}}));
    case.push("new", &[gate, config_map("own"), config_map("bequest")]);
    case.declare("new", json!({}));
    wait_until("the hook", || case.live(JOB, "gate").is_some());
    case.delete_application("old");
    case.await_complaint("old", "waiting for Application fickle-heir-new to take over");
    assert_eq!(case.config_maps(), ["bequest"]);
    case.delete_application("new");
    ["old", "new"].iter().for_each(|folder| case.await_gone(folder));
    assert_eq!(case.config_maps(), [""; 0]);
}
