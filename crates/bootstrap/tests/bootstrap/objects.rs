use serde_json::{Value, json};
use tiphys_bootstrap::registration::{Cloud, Facts, Id, rancher_id};

use crate::support::*;

const HUB: &str = "https://kubernetes.default.svc";

fn on_openstack() -> Facts {
    let (vip, floating_ip) = ("10.0.0.9".parse().ok(), "192.0.2.7".parse().ok());
    Facts {
        cloud: Cloud { project: Some("boats".into()), vip, floating_ip },
        rancher_id: Some("c-abcde".into()),
        ..facts()
    }
}

#[test]
fn without_repositories_there_are_only_the_secret_and_the_project() {
    let cluster = "name: pier\nargocd: {admins: [a, ' b '], users: []}\nrancher: {admins: [b, '', c], url: x}";
    let rendered = render(cluster, "");
    assert_eq!(Id::WRITING.into_iter().filter(|id| rendered.get(*id).is_some()).count(), 2);
    let labels = json!({"argocd.argoproj.io/secret-type": "cluster"});
    assert_eq!(
        stored(&rendered, Id::Secret)["metadata"],
        json!({"name": "argocd-pier-secret", "namespace": "argocd", "labels": labels, "annotations": {}})
    );
    let config = r#"{"tlsClientConfig":{"caData":"Q0E=","certData":"Q0VSVA==","insecure":false,"keyData":"S0VZ"}}"#;
    assert_eq!(data(&rendered, Id::Secret), json!({"name": "pier", "server": SERVER, "config": format!("{config}\n")}));
    let expected = json!({
        "description": "pier cluster",
        "sourceRepos": ["*"],
        "destinations": [{"server": SERVER, "namespace": "*"}, {"server": HUB, "namespace": "argocd"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
        "roles": [
            {"name": "admin", "description": "Admin privileges to pier", "groups": ["a", "b", "c"],
             "policies": ["p, proj:pier:admin, applications, *, pier/*, allow"]},
            {"name": "user", "description": "Read-only privileges to pier",
             "policies": ["p, proj:pier:user, applications, get, pier/*, allow"]},
        ],
    });
    assert_eq!(stored(&rendered, Id::Project)["spec"], expected);
}

#[test]
fn repositories_bring_a_secret_and_two_applications() {
    let rendered = render(REPOSITORIES, "argocd: {git: {username: deploy, token: hush}}");
    let url = "https://git.example.com/pier.git";
    assert_eq!(
        data(&rendered, Id::Repo),
        json!({"project": "pier", "name": "pier-cluster", "url": url, "type": "git", "username": "deploy", "password": "hush"})
    );
    let expected = json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
        "metadata": {"name": "pier", "namespace": "argocd", "labels": {"cluster": "pier", "app": "pier"}},
        "spec": {
            "project": "pier",
            "destination": {"server": HUB, "namespace": "argocd"},
            "source": {
                "repoURL": url, "path": "charts/apps", "targetRevision": "HEAD",
                "helm": {"version": "v3", "releaseName": "pier", "values": "cluster: pier\n"},
            },
            "syncPolicy": {
                "syncOptions": ["CreateNamespace=true"],
                "automated": {"prune": true, "selfHeal": true, "allowEmpty": false},
            },
        },
    });
    assert_eq!(stored(&rendered, Id::Apps), expected);
    let infrastructure = stored(&rendered, Id::ClusterApps);
    assert_eq!(infrastructure["metadata"]["name"], "pier-cluster");
    assert_eq!(infrastructure["metadata"]["labels"], json!({"cluster": "pier", "app": "infrastructure"}));
    assert_eq!(infrastructure["spec"]["source"]["repoURL"], "https://git.example.com/infra.git");
}

#[test]
fn sync_and_automated_are_independent() {
    for (lines, sync, automated) in [
        ("", false, true),
        ("  sync: true\n  automated: false", true, false),
        ("  sync: true", true, true),
        ("  automated:", false, false),
    ] {
        let rendered = render(&format!("{REPOSITORIES}{lines}"), "");
        assert_eq!(values(&rendered)["sync"], sync, "{lines}");
        for id in [Id::Apps, Id::ClusterApps] {
            assert_eq!(stored(&rendered, id)["spec"]["syncPolicy"].get("automated").is_some(), automated, "{lines}");
        }
    }
}

const EVERY_APP: &str = "  metallb: {enabled: true, version: 0.14.9}
  ingress: {enabled: true, class: nginx, traefik: {version: 34.0.0}}
  certmanager: {enabled: true, email: ops@example.com, version: v1.16.1}
  sealedsecrets: {enabled: true, version: '2.1'}
  cinder: {enabled: true, version: 2.34.0}
  monitoring: {enabled: true}
  nfs: {enabled: true, servers: {shared: {server: nfs.example.com, path: /a, defaultClass: true, more: [1, {b: c}]}}}
";

#[test]
fn every_app_reaches_the_values_and_no_credential_does() {
    let rendered = render_with(&format!("{REPOSITORIES}{EVERY_APP}{OPENSTACK}"), CREDENTIAL, &on_openstack());
    let shared = json!({"server": "nfs.example.com", "path": "/a", "defaultClass": true, "more": [1, {"b": "c"}]});
    let expected = json!({
        "cluster": {"name": "pier", "url": SERVER, "rancher": {"id": "c-abcde"}},
        "openstack": {"project": "boats", "auth_url": "https://cloud.example.com/v3", "region": "East"},
        "sync": false, "notifications": {},
        "metallb": {"enabled": true, "version": "0.14.9", "addresses": ["10.0.0.9/32"]},
        "certmanager": {"enabled": true, "version": "v1.16.1", "email": "ops@example.com", "class": "nginx"},
        "ingresscontroller": {
            "enabled": true, "class": "nginx", "publicIP": "192.0.2.7", "privateIP": "10.0.0.9",
            "traefik": {"version": "34.0.0", "storageClass": "", "ports": {}},
        },
        "sealedsecrets": {"enabled": true, "version": "2.1"},
        "cinder": {"enabled": true, "version": "2.34.0"},
        "monitoring": {"enabled": true},
        "nfs": {"enabled": true, "type": "csi", "mountPermissions": "0777", "servers": {"shared": shared}},
        "gateway_crd": {"enabled": true},
        "healthmonitor": {
            "enabled": false, "targetRevision": "HEAD", "nfs": false,
            "notifiers": {"console": {"report": "change", "threshold": 0}},
        },
        "longhorn": {"enabled": false, "replicas": 3},
        "manila": {"enabled": false, "protocols": []},
        "raw": {"enabled": true, "resources": [], "templates": []},
    });
    assert_eq!(values(&rendered), expected);
    assert_eq!(stored(&rendered, Id::Secret)["metadata"]["annotations"]["rancher.cattle.io/cluster-id"], "c-abcde");
    let conf = "[Global]\nauth-url=https://cloud.example.com/v3\nregion=East\napplication-credential-id=id-1\n\
                application-credential-secret=hush-1";
    assert_eq!(data(&rendered, Id::CinderSecret), json!({"cloud.conf": conf}));
}

#[test]
fn what_is_off_or_absent_leaves_the_charts_defaults() {
    let lines = "  nfs: {servers: {a: {server: b}}}\n  ingress: {class: ''}\n";
    let values = values(&render_with(&format!("{REPOSITORIES}{lines}"), "", &on_openstack()));
    assert_eq!(values["nfs"], json!({"enabled": false, "type": "csi", "mountPermissions": "0777"}));
    assert_eq!(values["metallb"], json!({"enabled": false, "addresses": []}));
    assert_eq!(values["certmanager"], json!({"enabled": false, "email": "", "class": "traefik"}));
    assert_eq!(values["ingresscontroller"]["traefik"].get("version"), None);
    assert_eq!(values["openstack"]["region"], "RegionOne");
}

#[test]
fn on_proxmox_the_pool_is_the_range_and_ingress_has_no_address() {
    for (provider, expected) in [
        ("proxmox: {network: {external: {ingress_pool: 10.0.0.5-10.0.0.9}}}", json!(["10.0.0.5-10.0.0.9"])),
        ("proxmox: {}\nnetwork: {external: {ingress_pool: 10.0.0.0/28}}", json!(["10.0.0.0/28"])),
        ("proxmox: {}\nnetwork: {external: {ingress_pool: 'fd00::5'}}", json!(["fd00::5/128"])),
        ("proxmox: {}", json!([])),
    ] {
        let values = values(&render(&format!("{REPOSITORIES}  metallb: {{enabled: true}}\n{provider}"), ""));
        assert_eq!(values["metallb"]["addresses"], expected);
        assert_eq!([&values["ingresscontroller"]["publicIP"], &values["ingresscontroller"]["privateIP"]], ["", ""]);
    }
}

#[test]
fn the_clouds_facts_are_needed_where_they_matter() {
    let flags = |lines: &str, provider: &str, cloud: &Cloud| {
        let complaints = read(&format!("{REPOSITORIES}{lines}\n{provider}"), "").unwrap().check_cloud(cloud);
        complaints.iter().map(|it| it.split(' ').next().unwrap()).collect::<Vec<_>>().join(" ")
    };
    let (none, all) = (Cloud::default(), on_openstack().cloud);
    assert_eq!(flags("", OPENSTACK, &none), "");
    assert_eq!(flags("  metallb: {enabled: true}", OPENSTACK, &none), "--ingress-vip");
    assert_eq!(flags("  ingress: {enabled: true}", OPENSTACK, &none), "--ingress-vip --floating-ip");
    assert_eq!(flags("  nfs: {enabled: true}", OPENSTACK, &none), "--openstack-project");
    assert_eq!(flags("  ingress: {enabled: true}", OPENSTACK, &all), "");
    assert_eq!(flags("  ingress: {enabled: true}", "proxmox: {}", &none), "");
    assert_eq!(flags("", "proxmox: {}", &all), "--openstack-project --ingress-vip --floating-ip");
}

#[test]
fn a_cinder_credential_stays_one_value() {
    let secrets = r#"openstack: {credential_id: "a#b", credential_secret: "c\"\nregion=x\\"}"#;
    let rendered = render(&format!("{REPOSITORIES}  cinder: {{enabled: true}}\n{OPENSTACK}"), secrets);
    let conf = data(&rendered, Id::CinderSecret)["cloud.conf"].take();
    let lines: Vec<_> = conf.as_str().unwrap().lines().skip(3).collect();
    assert_eq!(lines, [r#"application-credential-id="a#b""#, r#"application-credential-secret="c\"\nregion=x\\""#]);
}

#[test]
fn the_rancher_id_is_in_the_first_readable_agent_secret() {
    let secret = |name: &str, namespace: &str| json!({"metadata": {"name": name}, "data": {"namespace": namespace}});
    let secrets: [Value; 3] =
        [secret("other", "Yy14"), secret("cattle-credentials-1", "%"), secret("cattle-credentials-2", "Yy1hYmNkZQ==")];
    assert_eq!(rancher_id(&secrets).as_deref(), Some("c-abcde"));
    assert_eq!(rancher_id(&secrets[..2]), None);
}
