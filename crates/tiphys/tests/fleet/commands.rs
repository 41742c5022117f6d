//! `tiphys app`.

use serde_json::{Value, json};
use tiphys_testbed::OUTCOME;

use crate::case::{Case, wait_until};
use crate::objects::*;

fn manual() -> Value {
    json!({"syncPolicy": null})
}

fn parsed(output: &str) -> Value {
    serde_json::from_str(output).unwrap()
}

fn line_with<'a>(output: &'a str, word: &str) -> Vec<&'a str> {
    let line = output.lines().find(|line| line.contains(word)).unwrap_or_else(|| panic!("{word} is not in {output}"));
    line.split_whitespace().collect()
}

#[test]
fn list_and_get_show_the_state_as_text_and_as_json() {
    let case = Case::start("listing");
    case.deliver("done", &[config_map("present")]);
    case.push("pending", &[config_map("absent")]);
    case.declare("pending", manual());
    case.await_status("pending", "OutOfSync");

    let table = case.succeed("list");
    for (name, words) in [("listing-done", ["Synced", "Healthy"]), ("listing-pending", ["OutOfSync", "Missing"])] {
        assert!(words.iter().all(|word| line_with(&table, name).contains(word)), "{table}");
    }
    assert!(!table.contains('\u{1b}'), "a pipe gets no colour");
    let listed = parsed(&case.succeed("list -o json"));
    assert_eq!(items(&listed).iter().map(Object::name).collect::<Vec<_>>(), ["listing-done", "listing-pending"]);

    assert!(line_with(&case.succeed("get @pending"), "absent").contains(&"OutOfSync"));
    assert_eq!(parsed(&case.succeed("get @pending -o json"))["status"]["sync"]["status"], "OutOfSync");
}

#[test]
fn an_unknown_application_is_a_failure_and_bad_usage_is_not() {
    let case = Case::prepare("unknown");
    for verb in ["get", "diff", "sync", "wait", "refresh", "history", "terminate"] {
        let ran = case.run(&format!("{verb} @nothing"));
        assert!(ran.code == 1 && ran.stdout.is_empty() && ran.stderr.contains("unknown-nothing"), "{verb}: {ran:?}");
    }
    assert_eq!(case.run("get").code, 2);
}

#[test]
fn diff_shows_what_sync_then_does() {
    let case = Case::start("manual");
    case.push("app", &[setting("changed", "old"), config_map("dropped"), config_map("steady")]);
    case.declare("app", manual());
    case.succeed("sync @app");
    assert_eq!(case.succeed("diff @app --exit-code"), "");

    // Without a webhook: a command must not work from a stale commit.
    case.write("app", &[setting("changed", "new"), config_map("added"), config_map("steady")]);
    case.repository.commit("Change").unwrap();
    let diff = case.succeed("diff @app");
    for expected in ["-  value: old", "+  value: new", "added", "dropped"] {
        assert!(diff.contains(expected), "{expected} is not in {diff}");
    }
    assert!(!diff.contains("steady"), "{diff}");
    assert_eq!(case.run("diff @app --exit-code").code, 1);

    case.succeed("sync @app --dry-run --prune");
    assert_eq!(case.value("changed"), "old");
    case.run("sync @app");
    assert_eq!(case.config_maps(), ["added", "changed", "dropped", "steady"]);
    case.succeed("sync @app --prune");
    wait_until("the pruned object to be collected", || case.config_maps() == ["added", "changed", "steady"]);
    assert_eq!(case.value("changed"), "new");
}

#[test]
fn a_failed_sync_exits_1_and_names_the_object() {
    let case = Case::start("failing");
    case.push("app", &[job("doomed").annotated(HOOK, "PreSync").annotated(OUTCOME, "fail"), config_map("later")]);
    case.declare("app", manual());
    let ran = case.run("sync @app");
    assert!(ran.code == 1 && format!("{ran:?}").contains("doomed"), "{ran:?}");
}

#[test]
fn wait_returns_on_health_and_fails_at_its_timeout() {
    let case = Case::start("waiting");
    case.deliver("app", &[workload("Deployment", "slow").annotated(OUTCOME, "hold")]);
    let ran = case.run("wait @app --timeout 1");
    assert!(ran.code == 1 && ran.stderr.contains("Progressing"), "{ran:?}");

    case.push("app", &[workload("Deployment", "slow")]);
    case.succeed("wait @app --timeout 120");
    assert_eq!(case.find_application("app").unwrap()["status"]["health"]["status"], "Healthy");
}

#[test]
fn refresh_returns_once_the_new_commit_is_seen() {
    let case = Case::start("refresh");
    case.deliver("app", &[config_map("app")]);
    for words in ["refresh @app", "refresh @app --hard"] {
        let commit = case.repository.commit("Change nothing").unwrap();
        case.succeed(words);
        assert_eq!(case.find_application("app").unwrap()["status"]["sync"]["revision"], commit);
    }
}

#[test]
fn rollback_returns_to_an_entry_of_the_history_unless_automation_would_undo_it() {
    let case = Case::start("rollback");
    case.declare("app", manual());
    let commits = ["old", "new"].map(|value| {
        let commit = case.push("app", &[setting("app", value)]);
        case.succeed("sync @app");
        commit
    });
    let history = parsed(&case.succeed("history @app -o json"));
    assert_eq!(items(&history).iter().map(|entry| &entry["revision"]).collect::<Vec<_>>(), [&commits[0], &commits[1]]);
    assert_eq!(line_with(&case.succeed("history @app"), &commits[1][..7])[0], history[1]["id"].to_string());

    assert_eq!(case.run("rollback @app 99").code, 1);
    case.succeed(&format!("rollback @app {}", history[0]["id"]));
    assert_eq!(case.value("app"), "old");
    case.await_status("app", "OutOfSync");

    case.declare("app", json!({}));
    case.await_synced("app");
    let refused = case.run(&format!("rollback @app {}", history[0]["id"]));
    assert!(refused.code == 1 && refused.stderr.contains("automat"), "{refused:?}");
    assert_eq!(case.value("app"), "new");
}

#[test]
fn refresh_returns_for_an_application_whose_deletion_is_waiting() {
    let case = Case::start("lingering");
    case.deliver("app", &[config_map("precious").annotated(SYNC_OPTIONS, "Delete=confirm")]);
    case.delete_application("app");
    case.await_complaint("app", "precious");
    assert!(complaints(&case.reconsider("app")).contains("precious"));
}
