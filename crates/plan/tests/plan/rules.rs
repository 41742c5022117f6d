//! Projects, settings, windows, retries and dependencies.

use serde_json::json;
use tiphys_model::{ObjectKey, Retry, Strings};
use tiphys_plan::{ClusterIdentity, Project, Settings, dependencies, operation};

use crate::world::yaml;

fn project(spec: &str) -> Result<Project, String> {
    Project::new(&serde_json::from_value(json!({"metadata": {"name": "team"}, "spec": yaml(spec)})).unwrap())
}

fn edge() -> ClusterIdentity {
    ClusterIdentity { server: "https://edge".into(), name: "edge".into(), project: String::new() }
}

#[test]
fn source_patterns_stop_at_slashes_and_deny_wins() {
    let project =
        project("sourceRepos: ['https://git.test/team/*', 'git@git.test:all/**', 'https://git.test/x']").unwrap();
    for (url, allowed) in [
        ("https://GIT.test/team/shop.git", true),
        ("https://git.test/team/a/b", false),
        ("https://git.test/team/..", false),
        ("ssh://git@git.test/all/a/b/c", true),
        ("git@git.test:all/a", true),
        ("https://git.test/x/", true),
        ("https://git.test/own", true),
        ("https://git.test/other", false),
    ] {
        assert_eq!(project.admits_source(url, &["https://git.test/own.git".into()]).is_ok(), allowed, "{url}");
    }
    let denying = self::project("sourceRepos: ['*', '!https://git.test/secret*']").unwrap();
    assert!(denying.admits_source("https://git.test/secrets.git", &[]).is_err());
}

#[test]
fn destinations_allow_and_deny() {
    for (destinations, namespace, allowed) in [
        ("[{server: '*', namespace: 'team-*'}]", "team-a", true),
        ("[{name: edge, namespace: 'team-*'}]", "other", false),
        ("[{server: '*', namespace: '*'}, {server: '*', namespace: '!kube-*'}]", "kube-system", false),
        ("[{server: '*', namespace: '*'}, {name: edge, namespace: '!kube-*'}]", "kube-system", false),
        ("[{server: '*', namespace: '*'}, {server: '!https://edge', namespace: a}]", "b", true),
        ("[{server: '*', namespace: '*'}, {name: '!edge', namespace: '*'}]", "a", false),
        ("[]", "a", false),
    ] {
        let project = project(&format!("destinations: {destinations}")).unwrap();
        assert_eq!(project.admits_destination(&edge(), namespace).is_ok(), allowed, "{destinations}");
    }
}

#[test]
fn cluster_scoped_objects_are_allowed_by_kind_and_name() {
    let project = project("clusterResourceWhitelist: [{group: '', kind: Namespace, name: 'team-*'}]").unwrap();
    let admits = |kind, name| project.admits_object(&edge(), &ObjectKey::new("", kind, "", name)).is_ok();
    assert_eq!(
        [admits("Namespace", "team-a"), admits("Namespace", "kube-system"), admits("Node", "team-a")],
        [true, false, false]
    );
}

#[test]
fn a_rule_that_cannot_be_enforced_refuses_the_project() {
    for spec in [
        "signatureKeys: [{keyID: AB}]",
        "sourceRepos: ['!https://[']",
        "syncWindows: [{kind: deny, schedule: daily, duration: 1h}]",
    ] {
        assert!(project(spec).unwrap_err().starts_with("project 'team' cannot be enforced"), "{spec}");
    }
}

#[test]
fn windows_follow_their_schedule_and_zone() {
    let night = "schedule: '0 22 * * *', duration: 2h, timeZone: Asia/Tokyo";
    for (window, time, manual, open) in [
        ("kind: deny, applications: ['s*']", "13:00", false, false),
        ("kind: deny, applications: ['s*']", "14:59", true, false),
        ("kind: deny, applications: ['s*']", "15:00", false, true),
        ("kind: deny, applications: ['s*'], manualSync: true", "14:00", true, true),
        ("kind: deny, applications: ['s*'], clusters: [hub], andOperator: true", "14:00", false, true),
        ("kind: allow, clusters: [edge]", "12:59", false, false),
        ("kind: allow, namespaces: [web]", "13:30", false, true),
    ] {
        let project = project(&format!("syncWindows: [{{{window}, {night}}}]")).unwrap();
        let now = format!("2030-01-05T{time}:00Z").parse().unwrap();
        assert_eq!(project.is_open("shop", &edge(), "web", manual, now), open, "{window} at {time}");
    }
}

#[test]
fn settings_exclude_kinds_and_refuse_what_they_cannot_read() {
    let settings = |key: &str, value: &str| Settings::new(&Strings::from([(key.into(), value.into())]));
    let only = settings("resource.inclusions", "[{apiGroups: [apps], clusters: ['https://edge']}]").unwrap();
    let excluded = [("apps", "https://edge"), ("batch", "https://edge"), ("batch", "https://hub")]
        .map(|(group, server)| only.excludes(group, "Any", server));
    assert_eq!(excluded, [false, true, false]);
    for (key, value) in [
        ("resource.exclusions", "{a: [}"),
        ("application.resourceTrackingMethod", "tag"),
        ("globalProjects", "- projectName: a"),
    ] {
        assert!(settings(key, value).unwrap_err().contains(key), "{key}");
    }
}

#[test]
fn retries_back_off_to_their_limit() {
    let retry: Retry = serde_json::from_value(yaml("backoff: {duration: '2', factor: 3, maxDuration: 1m}")).unwrap();
    assert_eq!(
        [1, 2, 3, 5, 900].map(|number| operation::retry_pause(&retry, number).unwrap().as_secs()),
        [2, 6, 18, 60, 60]
    );
}

#[test]
fn a_cycle_is_found_only_through_its_members() {
    let needs = |name: &str| {
        ["ab", "bc", "ca", "da"].iter().filter_map(|edge| edge.strip_prefix(name)).map(String::from).collect()
    };
    assert_eq!(dependencies::cycle("a", needs).unwrap(), ["a", "b", "c", "a"]);
    assert_eq!(dependencies::cycle("d", needs), None);
}
