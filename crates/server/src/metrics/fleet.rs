//! The series about Applications, sets, clusters and repositories.

use std::collections::BTreeMap;
use std::fmt;

use tiphys_controller::{MeteredApplication, MeteredCluster, Reading, Setup, StoredSet};
use tiphys_model::{Application, Strings, redact_url};
use tiphys_source::RequestCounts;

use super::MetricOptions;
use super::sheet::Sheet;

fn identity(it: &MeteredApplication) -> [(&str, &str); 3] {
    let Application { metadata, spec, .. } = &it.record.app;
    [("namespace", &metadata.namespace), ("name", &metadata.name), ("project", spec.project_name())]
}

fn set_identity(it: &StoredSet) -> [(&str, &str); 2] {
    [("namespace", &it.set.metadata.namespace), ("name", &it.set.metadata.name)]
}

/// As Argo CD spells it there: in lower case, with no `.git`, and an SSH address as `git@host/path`.
fn repository_label(url: &str) -> String {
    let url = redact_url(url).to_lowercase();
    let url = if url.contains("://") || !url.contains('@') { url } else { url.replacen(':', "/", 1) };
    url.trim_start_matches("ssh://").trim_end_matches(".git").into()
}

/// The labels that are asked for, each under a name that Prometheus takes. Of two that come to one name, the last counts.
struct Chosen<'a>(BTreeMap<String, &'a String>);

impl<'a> Chosen<'a> {
    fn new(keys: &'a [String]) -> Option<Self> {
        let named =
            |key: &'a String| (format!("label_{}", key.replace(|c: char| !c.is_ascii_alphanumeric(), "_")), key);
        (!keys.is_empty()).then(|| Self(keys.iter().map(named).collect()))
    }

    fn of<'l>(&'l self, labels: &'l Strings) -> Vec<(&'l str, &'l str)> {
        self.0.iter().map(|(name, key)| (name.as_str(), labels.get(*key).map_or("", String::as_str))).collect()
    }
}

pub(super) fn applications(sheet: &mut Sheet, reading: &Reading, options: &MetricOptions) -> fmt::Result {
    let all = || reading.applications.iter();
    let info = all().map(|it| {
        let app = &it.record.app;
        let operation = match (&app.metadata.deletion_timestamp, &app.operation) {
            (Some(_), _) => "delete",
            (_, Some(operation)) if operation.sync.is_some() => "sync",
            _ => "",
        };
        let made = [
            ("repo", repository_label(app.spec.all_sources().first().map_or("", |source| &source.repo_url))),
            ("dest_server", redact_url(&it.server)),
            ("sync_status", app.status.sync.status.to_string()),
            ("health_status", app.status.health.status.unwrap_or_default().to_string()),
        ];
        let autosync = if app.spec.automation().is_some() { "true" } else { "false" };
        let given = [
            ("dest_namespace", &*app.spec.destination.namespace),
            ("autosync_enabled", autosync),
            ("operation", operation),
        ];
        (((identity(it), given), made), 1)
    });
    sheet.gauges(("argocd_app_info", "An Application's state."), info)?;

    let placed = |it| (identity(it), [("dest_server", redact_url(&it.server))]);
    let syncs =
        all().flat_map(|it| it.tally.syncs.iter().map(move |ended| (it, ended))).map(|(it, (phase, is_dry, count))| {
            ((placed(it), [("phase", phase.to_string()), ("dry_run", is_dry.to_string())]), *count)
        });
    sheet.counters(("argocd_app_sync", "Syncs that have ended."), syncs)?;
    let seconds = all().filter(|it| !it.tally.syncs.is_empty()).map(|it| (placed(it), it.tally.sync_seconds));
    sheet.counters(("argocd_app_sync_duration_seconds", "The time that those syncs took."), seconds)?;
    let orphans = all().filter_map(|it| Some((identity(it), it.tally.orphans?)));
    sheet.gauges(
        ("argocd_app_orphaned_resources_count", "Objects in its namespace that no Application manages."),
        orphans,
    )?;
    let passes = reading.passes.iter();
    let passes = passes.map(|((namespace, server), times)| {
        ([("namespace", namespace.clone()), ("dest_server", redact_url(server))], times)
    });
    sheet.histograms(("argocd_app_reconcile", "Seconds for one pass over an Application."), passes)?;

    if let Some(chosen) = Chosen::new(&options.application_labels) {
        let labels = all().map(|it| ((identity(it), chosen.of(&it.record.app.metadata.labels)), 1));
        sheet.gauges(("argocd_app_labels", "An Application's labels."), labels)?;
    }
    let conditions = all().flat_map(|it| {
        let mut counts = BTreeMap::<&str, u32>::new();
        let wanted =
            it.record.app.status.conditions.iter().filter(|held| options.application_conditions.contains(&held.kind));
        wanted.for_each(|held| *counts.entry(&held.kind).or_default() += 1);
        counts.into_iter().map(move |(kind, count)| ((identity(it), [("condition", kind)]), count))
    });
    sheet.gauges(("argocd_app_condition", "How many conditions of a type an Application has."), conditions)
}

pub(super) fn sets(sheet: &mut Sheet, reading: &Reading, options: &MetricOptions) -> fmt::Result {
    let all = || reading.sets.iter();
    let info = all().map(|it| {
        let condition = it.set.status.conditions.iter().find(|condition| condition.kind == "ResourcesUpToDate");
        (
            (
                set_identity(it),
                [("resource_update_status", condition.map_or("Unknown", |condition| &condition.reason))],
            ),
            1,
        )
    });
    sheet.gauges(("argocd_appset_info", "An ApplicationSet's state."), info)?;
    let owned =
        all().map(|it| (set_identity(it), it.set.status.resources_count.max(it.set.status.resources.len() as i64)));
    sheet.gauges(("argocd_appset_owned_applications", "The Applications that it owns."), owned)?;
    if let Some(chosen) = Chosen::new(&options.set_labels) {
        let labels = all().map(|it| ((set_identity(it), chosen.of(&it.set.metadata.labels)), 1));
        sheet.gauges(("argocd_appset_labels", "An ApplicationSet's labels."), labels)?;
    }
    let passes =
        reading.set_passes.iter().map(|((namespace, name), times)| ([("namespace", namespace), ("name", name)], times));
    sheet.histograms(("argocd_appset_reconcile", "Seconds for one pass over an ApplicationSet."), passes)
}

pub(super) fn clusters(sheet: &mut Sheet, reading: &Reading, setup: &Setup, options: &MetricOptions) -> fmt::Result {
    let all = || reading.clusters.iter();
    let server = |it: &MeteredCluster| [("server", redact_url(&it.server))];
    let name = |it: &MeteredCluster| [("name", redact_url(&it.name))];
    let versioned = |it: &MeteredCluster| (server(it), [("k8s_version", it.census.version.clone())]);
    sheet
        .gauges(("argocd_cluster_info", "A cluster that is in use."), all().map(|it| ((versioned(it), name(it)), 1)))?;
    let connections = all().filter_map(|it| Some((versioned(it), u32::from(it.census.is_connected?))));
    sheet.gauges(("argocd_cluster_connection_status", "1 while the cluster answers."), connections)?;
    sheet.gauges(
        ("argocd_cluster_api_resources", "Kinds that are watched."),
        all().map(|it| (server(it), it.census.kinds.len())),
    )?;
    let objects = all().map(|it| (server(it), it.census.kinds.iter().map(|kind| kind.objects).sum::<usize>()));
    sheet.gauges(("argocd_cluster_api_resource_objects", "Objects of those kinds."), objects)?;
    let events = all().flat_map(|it| it.census.kinds.iter().map(move |watched| (it, watched))).map(|(it, watched)| {
        ((server(it), [("group", &watched.kind.group), ("kind", &watched.kind.kind)]), watched.events)
    });
    sheet.counters(("argocd_cluster_events", "Changes that watches have told of."), events)?;

    let Some(chosen) = Chosen::new(&options.cluster_labels) else { return Ok(()) };
    let known: BTreeMap<_, _> = setup.fleet.iter().map(|it| (it.server.trim_end_matches('/'), &it.labels)).collect();
    let labels = all().filter_map(|it| Some((((server(it), name(it)), chosen.of(known.get(it.server.as_str())?)), 1)));
    sheet.gauges(("argocd_cluster_labels", "The labels of a cluster's Secret."), labels)
}

pub(super) fn repositories(sheet: &mut Sheet, counts: &RequestCounts) -> fmt::Result {
    let all =
        || counts.iter().map(|((url, kind), requests)| ([("repo", url.as_str()), ("request_type", *kind)], requests));
    sheet.counters(("argocd_git_request", "Requests to Git servers."), all().map(|(labels, it)| (labels, it.count)))?;
    let times = all().map(|(labels, it)| (labels, &it.seconds));
    sheet.histograms(("argocd_git_request_duration_seconds", "The time that those requests took."), times)?;
    for (name, wanted) in [("argocd_git_lsremote_fail", "ls-remote"), ("argocd_git_fetch_fail", "fetch")] {
        let failures = all().filter(|([_, (_, kind)], _)| *kind == wanted).map(|([repo, _], it)| ([repo], it.failures));
        sheet.counters((name, "Requests that have failed."), failures)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_repository_is_spelled_as_argo_cd_spells_it_and_without_credentials() {
        for (url, label) in [
            ("https://Git.Example.com/Shop/Apps.git", "https://git.example.com/shop/apps"),
            ("https://ci:hunter2@git.example.com/apps?token=x", "https://git.example.com/apps"),
            ("git@git.example.com:shop/apps.git", "git@git.example.com/shop/apps"),
            ("ssh://git@git.example.com:2222/apps", "git@git.example.com:2222/apps"),
            ("registry.example.com:5000/charts", "registry.example.com:5000/charts"),
        ] {
            assert_eq!(super::repository_label(url), label);
        }
    }
}
