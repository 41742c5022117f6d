//! A source that a plugin rendered must not turn into a plain folder because the plugin is absent.

use tiphys_model::{Application, SourceType};

/// Refuses a render in which a source lost its plugin although neither the spec nor the revisions changed, as happens
/// while a sidecar starts. The folder's raw files would be applied, and the plugin's objects pruned.
pub fn check_source_types(app: &Application, revisions: &[String], now: &[SourceType]) -> Result<(), String> {
    let (status, sync) = (&app.status, &app.status.sync);
    let before = status.source_type.iter().chain(&status.source_types);
    let lost_plugin = before.zip(now).any(|(before, now)| *before == SourceType::Plugin && now != before);
    // A refusal leaves the status without revisions.
    let seen = || std::iter::once(&sync.revision).filter(|revision| !revision.is_empty()).chain(&sync.revisions);
    let same_revisions = seen().next().is_none() || seen().eq(revisions);
    let same_sources = (sync.compared_to.as_ref())
        .is_some_and(|compared| compared.source.iter().chain(&compared.sources).eq(app.spec.all_sources()));
    if lost_plugin && same_revisions && same_sources {
        return Err("a plugin rendered this source before, and none takes it now; start the plugin, or accept the \
                    change with a hard refresh"
            .into());
    }
    Ok(())
}

#[test]
fn only_a_change_that_nobody_made_is_refused() {
    use serde_json::json;

    let source = |path: &str| json!({"repoURL": "https://git.example.com/fleet", "path": path});
    for (path, revision, now, is_refused) in [
        ("app", "c1", SourceType::Directory, true),
        ("app", "", SourceType::Helm, true),
        ("app", "c1", SourceType::Plugin, false),
        ("app", "c0", SourceType::Directory, false),
        ("old", "c1", SourceType::Directory, false),
    ] {
        let sync = json!({"status": "Synced", "revision": revision, "comparedTo": {"source": source(path), "destination": {}}});
        let spec = json!({"project": "default", "destination": {}, "source": source("app")});
        let app = json!({"metadata": {"name": "a"}, "spec": spec, "status": {"sourceType": "Plugin", "sync": sync}});
        let app = serde_json::from_value(app).unwrap();
        assert_eq!(check_source_types(&app, &["c1".into()], &[now]).is_err(), is_refused, "{path} {revision} {now:?}");
    }
}
