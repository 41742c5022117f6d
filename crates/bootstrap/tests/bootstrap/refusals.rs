use crate::support::*;

fn refusals(cluster: &str, secrets: &str) -> String {
    read(cluster, secrets).err().map(|refusals| refusals.to_string()).unwrap_or_default()
}

/// Each line is the third of cluster.yaml, under `argocd:`.
#[test]
fn each_rule_of_the_cluster_file() {
    let cases = [
        ("admns: []", "argocd.admns is not a known key; did you mean admins?"),
        ("admins: a@example.com", "argocd.admins must be a list, as in [one, two], and is text"),
        ("users: [7]", "argocd.users has an entry that must be text, and is a number; put it in quotes"),
        ("users: [' ']", "argocd.users has a blank entry"),
        ("sync: 'false'", "argocd.sync must be true or false, without quotes, and is text"),
        ("automated: 1", "argocd.automated must be true or false, without quotes, and is a number"),
        ("git: x", "argocd.git must be a mapping, and is text"),
        ("infra: [x]", "argocd.infra must be a mapping, and is a list"),
        ("git: {branch: x}", "argocd.git.branch is not a known key; the keys here are url, username, token"),
        ("infra: {uri: x}", "argocd.infra.uri is not a known key; did you mean url?"),
        ("git: {url: x}", "argocd.git.url needs argocd.infra.url; set both or neither"),
        ("infra: {url: x}", "argocd.infra.url needs argocd.git.url; set both or neither"),
        ("{git: {url: ' '}, infra: {url: x}}", "argocd.git.url must not be blank"),
        ("{git: {url: x}, infra: {url: }}", "argocd.infra.url must be text, and is empty"),
        ("metallb:", "argocd.metallb must be a mapping, and is empty"),
        ("ingress: true", "argocd.ingress must be a mapping, and is a boolean"),
        ("cinder: {enabeld: true}", "argocd.cinder.enabeld is not a known key; did you mean enabled?"),
        ("nfs: {enabled: 'true'}", "argocd.nfs.enabled must be true or false, without quotes, and is text"),
        ("metallb: {version: 1.2}", "argocd.metallb.version must be text, and is a number; put it in quotes"),
        ("sealedsecrets: {version: ''}", "argocd.sealedsecrets.version must not be blank"),
        (
            "ingress: {version: '1'}",
            "argocd.ingress.version would be ignored; pin Traefik with argocd.ingress.traefik.version",
        ),
        ("nfs: {version: '1'}", "argocd.nfs.version would be ignored; the infrastructure chart chooses it"),
        ("monitoring: {version: }", "argocd.monitoring.version would be ignored; the infrastructure chart chooses it"),
        ("ingress: {traefik: '1'}", "argocd.ingress.traefik must be a mapping, and is text"),
        ("ingress: {traefik: {a: b}}", "argocd.ingress.traefik.a is not a known key; the keys here are version"),
        ("ingress: {traefik: {version: ''}}", "argocd.ingress.traefik.version must not be blank"),
        ("ingress: {class: [a]}", "argocd.ingress.class must be text, and is a list"),
        ("nfs: {servers: [a]}", "argocd.nfs.servers must be a mapping, and is a list"),
        ("nfs: {servers: {a: b}}", "argocd.nfs.servers.a must be a mapping, and is text"),
        (
            "cinder: {enabled: true}",
            "argocd.cinder.enabled needs openstack.url and openstack.credential_id and openstack.credential_secret",
        ),
        ("kubeconfig: x", "argocd.kubeconfig belongs in secrets.yaml"),
        ("{git: {url: x, token: t}, infra: {url: x}}", "argocd.git.token belongs in secrets.yaml"),
        ("{sync: true, sync: false}", "argocd.sync is already set at line 3"),
    ];
    for (line, expected) in cases {
        assert_eq!(refusals(&format!("name: pier\nargocd:\n  {line}\n"), ""), format!("cluster.yaml:3: {expected}"));
    }
}

#[test]
fn each_rule_of_the_secrets_file() {
    let no_way = "is not a supported way to the hub; set argocd.kubeconfig or argocd.context";
    let cases = [
        ("argocd: text", "argocd must be a mapping, and is text"),
        ("argocd: {kubeconfg: x}", "argocd.kubeconfg is not a known key; did you mean kubeconfig?"),
        ("argocd: {context: 5}", "argocd.context must be text, and is a number; put it in quotes"),
        ("argocd: {context: a, token: [x]}", "argocd.token must be text, and is a list"),
        ("argocd: {url: https://hub.example.com}", &format!("argocd.url {no_way}")),
        ("argocd: {token: t, kubeconfig: ''}", &format!("argocd.token {no_way}")),
        ("argocd: {git: {tokn: t}}", "argocd.git.tokn is not a known key; did you mean token?"),
        ("argocd: {git: {token: 1234}}", "argocd.git.token must be text, and is a number; put it in quotes"),
        ("argocd: {git: {username: deploy}}", "argocd.git.username needs argocd.git.url"),
        ("argocd: {git: {token: t}}", "argocd.git.token needs argocd.git.url"),
        ("argocd: {sync: true}", "argocd.sync belongs in cluster.yaml"),
        ("openstack: {credential_id: 1}", "openstack.credential_id must be text, and is a number; put it in quotes"),
        ("name: other", "name is already set at cluster.yaml:1"),
        ("- a", "the file must be a mapping, and is a list"),
    ];
    for (line, expected) in cases {
        assert_eq!(refusals("name: pier", line), format!("secrets.yaml:1: {expected}"));
    }
}

#[test]
fn each_rule_outside_the_section() {
    let cases = [
        ("argocd: {}", "cluster.yaml: name is missing"),
        ("name: Pier", "cluster.yaml:1: name must be at most 63"),
        ("name: default", "cluster.yaml:1: name must not be default"),
        ("name: a\nargcod: {}", "cluster.yaml:2: argcod is not read; did you mean argocd?"),
        ("name: a\nopenstack: {}\nproxmox: {}", "cluster.yaml:3: proxmox and openstack cannot both be set"),
        ("name: a\nnetwork: {external: {ingress_pool: 1.2.3-4}}", "cluster.yaml:2: network.external.ingress_pool must"),
        (
            "name: a\nargocd: {nfs: {enabled: true}}\ncharts: {nfs: {}}",
            "cluster.yaml:2: argocd.nfs.enabled would install",
        ),
        ("name: a\n---\nname: b", "cluster.yaml:3: a second document"),
        ("name: a\nargocd: [", "cluster.yaml:2: "),
        ("name: a\ninclude: []", "cluster.yaml:2: include must list secrets.yaml"),
        ("name: a\ninclude: [secrets.yaml, gone.yaml]", "gone.yaml: cannot be read"),
    ];
    for (text, expected) in cases {
        let found = refusals(text, "");
        assert!(found.starts_with(expected) && !found.contains('\n'), "{text}: {found}");
    }
}

#[test]
fn these_are_accepted() {
    let cases = [
        ("name: pier\nargocd:", "argocd:"),
        ("name: pier\nargocd: {sync: yes, automated: , ingress: {traefik: , class: }, nfs: {servers: }}", ""),
        ("name: pier", "argocd: {context: hub, url: https://hub.example.com, token: t, kubeconfig: }"),
        ("name: pier", "argocd: {git: {username: '', token: ''}}"),
        ("name: pier\ntalos: {a: .inf}\nmetal: 1\ntags: []\nworkers: {}\nnetwork: {}", "tailscale: {auth_key: k}"),
        ("name: pier\nargocd: {nfs: {enabled: true}}\ncharts: {nfs: {enabled: false}, metallb: {}}", ""),
        ("\u{feff}---\r\nname: pier # é\r\nargocd:\r\n  sync: true\r\n---\r\n", "# nothing yet\n"),
        ("name: pier\nx: &on {enabled: true}\nargocd: {metallb: {<<: *on, version: '1'}}", ""),
    ];
    for (cluster, secrets) in cases {
        assert_eq!(refusals(cluster, secrets), "", "{cluster}");
    }
    assert!(read_files(&[("cluster.yaml", "name: pier")]).is_ok());
}

#[test]
fn all_are_reported_together_and_none_quotes_a_value() {
    let found = refusals("name: pier\nargocd:\n  sync: hush\n\n  metalb: {}\n", "argocd:\n  git:\n    token: [hush]\n");
    let places: Vec<_> = found.lines().map(|line| line.split_once(": ").unwrap().0).collect();
    assert_eq!(places, ["cluster.yaml:3", "cluster.yaml:5", "secrets.yaml:3"]);
    assert!(!found.contains("hush"), "{found}");
}

#[test]
fn a_login_in_a_repository_url_is_refused() {
    let refusal = |url: &str| refusals(&format!("name: a\nargocd: {{git: {{url: '{url}'}}, infra: {{url: x}}}}"), "");
    for url in ["https://u:hush@h/r", "https://hush@h/r", "ssh://u:hush@h/r", "https://u:hush/1@h/r"] {
        assert!(refusal(url).contains("holds a login") && !refusal(url).contains("hush"), "{url}");
    }
    for url in ["git@h:r.git", "ssh://deploy@h:22/r", "https://h:8443/r@v", "https://h/@scope/r"] {
        assert_eq!(refusal(url), "", "{url}");
    }
}

#[test]
fn with_include_a_key_may_be_in_any_one_file() {
    let cluster = ("cluster.yaml", "name: pier\ninclude: [secrets.yaml, more.yaml]\nargocd: {context: hub}");
    let config = read_files(&[cluster, ("secrets.yaml", "argocd: {sync: true}"), ("more.yaml", "")]).unwrap();
    assert_eq!(config.hub_context.as_deref(), Some("hub"));
    let twice = read_files(&[cluster, ("secrets.yaml", ""), ("more.yaml", "argocd: {context: other}")]);
    assert_eq!(twice.err().unwrap().to_string(), "more.yaml:1: argocd.context is already set at cluster.yaml:3");
}
