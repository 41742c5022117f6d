use std::fs;
use std::process::Command;

use tiphys_source::Access;

use crate::git::check_revisions;
use crate::rig::{Daemon, Files, Rig, assert_has, free_port, keyring, program, run, secret};
use crate::server::socks_proxy;

struct Sshd {
    _daemon: Daemon,
    port: u16,
    /// Of the repository `it's app`.
    url: String,
}

/// Makes the key `name`, and returns its private and public text.
fn key(rig: &Rig, name: &str, kind: &str) -> [String; 2] {
    let files = [rig.path(name), rig.path(&format!("{name}.pub"))];
    if !files[0].exists() {
        run(Command::new("ssh-keygen").args(["-q", "-N", "", "-f"]).arg(&files[0]).args(kind.split(' ')), b"");
    }
    files.map(|file| fs::read_to_string(file).unwrap())
}

const ED25519: &str = "-t ed25519";
const RSA: &str = "-t rsa -b 2048 -m PEM";

impl Sshd {
    fn start(rig: &Rig, more_settings: &str) -> Option<Self> {
        let (sshd, port, folder) = (program(&["/usr/sbin/sshd"])?, free_port(), rig.folder.path().display());
        // Only root needs it, and can make it.
        let _ = fs::create_dir("/run/sshd");
        let [_, _, user, old_user] = [("host", ED25519), ("old-host", RSA), ("user", ED25519), ("old-user", RSA)]
            .map(|(name, kind)| key(rig, name, kind)[1].clone());
        fs::write(rig.path("authorized"), user + &old_user).unwrap();
        let user = String::from_utf8(run(Command::new("id").arg("-un"), b"")).unwrap();
        // Without PAM, sshd turns away a root whose password is locked. With it, sshd has to be root.
        let pam = if user.trim() == "root" { "yes" } else { "no" };
        let settings = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nHostKey {folder}/old-host\nPidFile none\n\
             AuthorizedKeysFile {folder}/authorized\nStrictModes no\nAuthenticationMethods publickey\nUsePAM {pam}\n\
             SetEnv HOME={folder}\n{more_settings}\n"
        );
        fs::write(rig.path("sshd_config"), settings).unwrap();
        let daemon = Daemon::start(Command::new(sshd).args(["-D", "-e", "-f"]).arg(rig.path("sshd_config")), port);
        Some(Self { _daemon: daemon, port, url: format!("ssh://{}@127.0.0.1:{port}{folder}/it's app", user.trim()) })
    }

    fn known_as(&self, rig: &Rig, name: &str) -> String {
        format!("[127.0.0.1]:{} {}", self.port, key(rig, name, ED25519)[1])
    }

    fn access(&self, rig: &Rig, name: &str, known_hosts: &str, more: Files) -> Access {
        let [private, _] = key(rig, name, ED25519);
        let values = [more, &[("sshPrivateKey", &private)]].concat();
        keyring(vec![secret("login", &self.url, &values)], known_hosts, None).access("")
    }
}

#[tokio::test]
async fn revisions_resolve_over_ssh_in_both_protocol_versions() {
    for settings in ["AcceptEnv GIT_PROTOCOL", ""] {
        let mut rig = Rig::new();
        let Some(sshd) = Sshd::start(&rig, settings) else { return };
        let (repo, access) = (rig.repo("it's app"), sshd.access(&rig, "user", &sshd.known_as(&rig, "host"), &[]));
        check_revisions(&mut rig, &repo, &sshd.url, &access).await;
    }
}

#[tokio::test]
async fn both_sides_prove_who_they_are() {
    let rig = Rig::new();
    let Some(sshd) = Sshd::start(&rig, "") else { return };
    let known = sshd.known_as(&rig, "host");
    assert_has(
        &rig.head(&sshd.url, &sshd.access(&rig, "user", &known, &[])).await,
        "does not appear to be a git repository",
    );
    rig.repo("it's app").commit(&[("a", "1")]);
    fs::write(rig.path("hashed"), &known).unwrap();
    run(Command::new("ssh-keygen").args(["-H", "-f"]).arg(rig.path("hashed")), b"");
    fs::write(rig.path("windows"), key(&rig, "user", ED25519)[0].trim().replace('\n', "\r\n")).unwrap();
    fs::write(rig.path("windows.pub"), "").unwrap();
    for (user, known_hosts, insecure, expected) in [
        ("user", &*fs::read_to_string(rig.path("hashed")).unwrap(), "false", "a=1"),
        ("old-user", &sshd.known_as(&rig, "old-host"), "false", "a=1"),
        ("windows", &known, "false", "a=1"),
        ("user", "", "true", "a=1"),
        ("user", "", "false", "is unknown; if it is right"),
        ("user", &sshd.known_as(&rig, "stranger"), "false", "differs from the one in the SSH known hosts"),
        ("user", &format!("{known}@revoked {known}"), "false", "has been revoked"),
        ("stranger", &known, "false", "accepted no SSH key; check the credentials in the Secret login"),
    ] {
        let access = sshd.access(&rig, user, known_hosts, &[("insecure", insecure)]);
        assert_has(&rig.head(&sshd.url, &access).await, expected);
    }
    assert_has(
        &rig.head(&sshd.url, &keyring(Vec::new(), &known, None).access("")).await,
        "needs a Secret with sshPrivateKey",
    );

    fs::create_dir(rig.path(".ssh")).unwrap();
    fs::write(rig.path(".ssh/known_hosts"), known).unwrap();
    fs::copy(rig.path("user"), rig.path(".ssh/id_ed25519")).unwrap();
    assert_eq!(rig.head(&sshd.url, &Access::of_user(rig.folder.path())).await, "a=1");
}

#[tokio::test]
async fn ssh_goes_through_a_socks_proxy() {
    let rig = Rig::new();
    let Some(sshd) = Sshd::start(&rig, "") else { return };
    rig.repo("it's app").commit(&[("a", "1")]);
    let (proxy, mut used) = socks_proxy(sshd.port).await;
    let access = sshd.access(&rig, "user", &sshd.known_as(&rig, "host"), &[("proxy", &proxy)]);
    assert_eq!(rig.head(&sshd.url, &access).await, "a=1");
    used.try_recv().unwrap();
}
