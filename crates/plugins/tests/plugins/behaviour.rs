//! What holds however a plugin runs.

use std::time::Duration;

use serde_json::json;
use tiphys_plugins::{Error, Limits};
use tiphys_snapshot::MemoryTree;

use crate::support::{LIMITS, Rig, Way, request, shell, tree, ways};

/// A command that prints a ConfigMap whose `text` is what the shell makes of `words`.
fn printing(words: &str) -> serde_json::Value {
    shell(&format!(r#"printf '{{"apiVersion":"v1","kind":"ConfigMap","text":"%s"}}' "{words}""#))
}

fn printed(plugin: &str, text: &str) -> String {
    format!(r#"{plugin}: {{"apiVersion":"v1","kind":"ConfigMap","text":"{text}"}}"#)
}

#[tokio::test]
async fn a_name_or_the_first_matching_rule_chooses() {
    let generate = printing("");
    let plugins = [
        ("flat", json!({"version": "v1.0", "generate": generate, "discover": {"fileName": "./envs/*/main.{x}"}})),
        ("deep", json!({"generate": generate, "discover": {"find": {"glob": "**/*.recipe"}}})),
        ("grep", json!({"generate": generate, "discover": {"find": shell("grep wanted keep")}})),
        ("named", json!({"generate": generate})),
    ];
    for way in ways().await {
        let rig = Rig::start(way, &plugins).await;
        for (name, file, expected) in [
            ("", ("app/envs/.a/main.{x}", ""), Some("flat-v1.0")),
            ("flat", ("app/envs/a/main.{x}", ""), Some("flat-v1.0")),
            ("flat-v1.0", ("app/envs/a/b/main.{x}", ""), None),
            ("", ("app/a.recipe", ""), Some("deep")),
            ("", ("app/a/b/c.recipe", ""), Some("deep")),
            ("", ("other/a.recipe", ""), None),
            ("", ("app/keep", "wanted"), Some("grep")),
            ("named", ("app/a.recipe", ""), Some("named")),
            ("../named", ("app/a.recipe", ""), None),
        ] {
            let said = rig.say(name, &[file]).await;
            assert!(said.starts_with(&format!("{}: ", expected.unwrap_or("none"))), "{way:?} {name} {file:?}: {said}");
        }
        let said = rig.say("", &[]).await;
        assert!(
            said.contains("; flat-v1.0 (") && said.ends_with("named (it has no discovery rule, so it must be named)"),
            "{said}"
        );
    }
}

#[tokio::test]
async fn init_and_generate_share_a_fresh_copy_of_the_whole_repository() {
    let mut files = MemoryTree::default();
    // Enough for several chunks.
    let mut noise = vec![0; 600_000];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    let long = format!("{}/é", "folder-".repeat(20));
    for (path, content) in [("app/keep", Vec::new()), ("noise", noise), (&long, "far".into())] {
        files.add_file(path, content.into()).unwrap();
    }
    files.add_link("app/link", &format!("../{long}")).unwrap();
    files.add_link("app/out", "/etc/hostname").unwrap();
    let files = files.finish();
    let spec = json!({"init": shell("echo chatter; printf + >> keep"), "generate": printing("$(cat keep link) $ARGOCD_ENV_WORD $(echo *)")});
    for way in ways().await {
        let rig = Rig::start(way, &[("a", spec.clone())]).await;
        for _ in 0..2 {
            let request = request(files.clone(), LIMITS);
            assert_eq!(rig.ask("a", &request).await.unwrap(), printed("a", "+far é $x keep link"), "{way:?}");
            assert_eq!(
                request.warnings(),
                ["app/out was not given to the plugin: the link leads outside the repository"]
            );
        }
    }
}

#[tokio::test]
async fn a_failure_quotes_the_complaint_and_gives_no_output() {
    for way in ways().await {
        let rig = Rig::start(way, &[("a", json!({"generate": {"command": ["sh", "run"]}}))]).await;
        let said = rig.say("a", &[("app/run", "echo '{}'; echo 'über 100%' >&2; exit 3")]).await;
        assert!(said.starts_with("error: the plugin a failed: ") && said.ends_with("3: über 100%"), "{way:?}: {said}");
        assert_eq!(rig.say("a", &[("app/run", "")]).await, "a: ");
        let large = r#"printf '{"kind":"A","text":"'; head -c 2000000 /dev/zero | tr '\0' a; echo '"}'"#;
        assert!(rig.say("a", &[("app/run", large)]).await.contains("output limit of 1048576 bytes"), "{way:?}");
    }
}

#[tokio::test]
async fn the_deadline_kills_the_whole_process_group() {
    // The odd duration is how the grandchild is found.
    let seconds = format!("600.{}", std::process::id());
    let is_sleeping = || {
        let lines = std::fs::read_dir("/proc")
            .into_iter()
            .flatten()
            .filter_map(|entry| std::fs::read(entry.ok()?.path().join("cmdline")).ok());
        lines.into_iter().any(|line| line == format!("sleep\0{seconds}\0").as_bytes())
    };
    for way in ways().await {
        let rig = Rig::start(way, &[("a", json!({"generate": shell(&format!("sleep {seconds} & wait"))}))]).await;
        let request = request(tree(&[]), Limits { deadline: Duration::from_millis(700), ..LIMITS });
        assert_eq!(rig.ask("a", &request).await, Err(Error::Deadline));
        let gone = async {
            while is_sleeping() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        assert!(tokio::time::timeout(Duration::from_secs(30), gone).await.is_ok(), "{way:?}");
    }
}

#[tokio::test]
async fn a_bare_name_with_two_versions_is_refused() {
    let version = |version: &str| ("a", json!({"version": version, "generate": printing("")}));
    let rig =
        Rig::start(Way::Sidecar, &[version("v1"), version("2"), ("a-b", json!({"generate": printing("")}))]).await;
    assert_eq!(rig.say("a", &[]).await, "error: the plugin a has several versions; write a-2 or a-v1");
}

#[tokio::test]
async fn a_sidecar_that_is_down_is_an_error_and_not_a_no() {
    let rig = Rig::start(Way::Sidecar, &[("b", json!({"generate": printing("")}))]).await;
    let before = rig.plugins.roster().unwrap().unwrap().id;
    drop(std::os::unix::net::UnixListener::bind(rig.folder.path().join("a.sock")).unwrap());
    assert_ne!(rig.plugins.roster().unwrap().unwrap().id, before);
    assert!(matches!(rig.ask("", &request(tree(&[]), LIMITS)).await, Err(Error::Unavailable(_))));
    assert_eq!(rig.say("b", &[]).await, printed("b", ""));
}
