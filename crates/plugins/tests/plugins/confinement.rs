use serde_json::json;
use tiphys_plugins::{Confinement, Options, Plugins};

use crate::support::{Rig, Way, can_confine, shell, write_plugin};

#[tokio::test]
async fn a_child_sees_its_copy_its_own_folder_and_what_the_operator_adds() {
    if !can_confine().await {
        return eprintln!("skipped: this kernel has no Landlock");
    }
    let outside = tempfile::tempdir().unwrap();
    let [secret, shared] = ["secret", "shared"].map(|name| outside.path().join(name));
    [&secret, &shared].into_iter().for_each(|file| std::fs::write(file, "content").unwrap());
    let confinement =
        Confinement { readable: vec![shared.clone()], variables: vec!["CARGO_PKG_NAME".into()], protected: vec![] };
    let rig = Rig::start_with(Way::Child, &[("a", json!({"generate": {"command": ["sh", "run"]}}))], confinement).await;
    let (secret, shared, own) = (secret.display(), shared.display(), rig.folder.path().join("plugins/a/plugin.yaml"));
    let own = own.display();
    for (script, expected) in [
        (format!("cat {shared}; test -s {own} && grep -c kind {own}"), "a: content1"),
        ("echo a > $HOME/b && cat $TMPDIR/b 2> /dev/null".into(), "a: a"),
        ("env | grep ^CARGO".into(), "a: CARGO_PKG_NAME=tiphys-plugins"),
        (format!("cat {secret}"), "Permission denied"),
        (format!("ln -s {secret} link; cat link"), "Permission denied"),
        (format!("echo a > {shared}"), "Permission denied"),
        (format!("echo a > {own}"), "Permission denied"),
        ("ls ../../..".into(), "Permission denied"),
        ("cat /proc/$PPID/environ".into(), "Permission denied"),
    ] {
        let said = rig.say("a", &[("app/run", &script)]).await;
        assert!(said.ends_with(expected), "{script}: {said}");
    }
    assert_eq!(std::fs::read_to_string(secret.to_string()).unwrap(), "content", "this process itself is not confined");
}

#[test]
fn plugins_that_could_read_credentials_do_not_start() {
    let folder = tempfile::tempdir().unwrap();
    let kubeconfig = write_plugin(folder.path(), "a", &json!({"generate": shell("true")})).join("kubeconfig");
    std::fs::write(&kubeconfig, "").unwrap();
    let confinement = Confinement { protected: vec![kubeconfig], ..Confinement::default() };
    let refusal =
        Plugins::new(Options { folder: Some(folder.path().into()), sockets: None, confinement }).err().unwrap();
    assert!(refusal.to_string().starts_with("plugins could read "), "{refusal}");
}
