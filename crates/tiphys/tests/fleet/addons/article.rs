//! JsonnetSources, from each kind of source to a cluster.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use aws_lc_rs::digest::{SHA256, digest};
use tiphys_testbed::GitServer;

use super::*;

const GIT_REPOSITORY: &str = "source.toolkit.fluxcd.io/v1/GitRepository";
const DEPLOYMENT: &str = "apps/v1/Deployment";
const PROGRAM: &str = "
local name = std.extVar('deploymentName');
{
  apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: name, namespace: std.extVar('namespace') },
  spec: {
    replicas: std.parseInt(std.extVar('replicas')),
    selector: { matchLabels: { app: name } },
    template: { metadata: { labels: { app: name } }, spec: { containers: [{ name: name, image: 'IMAGE' }] } },
  },
}";

fn source(name: &str, spec: Value) -> Value {
    object(SOURCE, name).with(json!({"spec": spec}))
}

/// The guide's profile and template, in `v1alpha1`.
fn deploy(corner: &Corner, namespace: &str, source: &str) {
    let template = "{{ (index .MgmtResources \"JsonnetSource\").status.resources }}\n";
    corner.apply(
        object(CONFIG_MAP, "resources").annotated(TEMPLATE, "true").with(json!({"data": {"resource.yaml": template}})),
    );
    let (api_version, kind) = SOURCE.rsplit_once('/').unwrap();
    let resource = json!({"apiVersion": api_version, "kind": kind, "name": source, "namespace": namespace});
    let spec = json!({
        "clusterSelector": format!("env={}", corner.name),
        "templateResourceRefs": [{"resource": resource, "identifier": "JsonnetSource"}],
        "policyRefs": [{"kind": "ConfigMap", "name": "resources", "namespace": corner.name}],
    });
    let profile = object("config.projectsveltos.io/v1alpha1/ClusterProfile", &corner.name_of("jsonnet"));
    hub().apply(&profile.with(json!({"spec": spec}))).unwrap();
    corner.await_state("jsonnet", "Provisioned", "");
}

/// Answers every request with these bytes, as Flux's source-controller serves an artifact.
fn serve(content: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/gitrepository/flux-system/flux-system/latest.tar.gz", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", content.len());
            stream.write_all(&[head.as_bytes(), &content].concat()).unwrap_or_default();
        }
    });
    url
}

#[test]
fn a_flux_repository_is_delivered_with_or_without_flux() {
    let corner = Corner::new("flux");
    let git = GitServer::start().unwrap();
    let repository = git.repository("jsonnet-examples").unwrap();
    let program = |image| PROGRAM.replace("IMAGE", image);
    let commit = |image| {
        repository.write("variables/deployment.jsonnet", program(image)).unwrap();
        repository.commit("Change").unwrap();
    };
    commit("web:1");
    repository.require_login("flux", "letmein");
    hub().create_namespace("flux-system").unwrap();
    hub()
        .apply(&secret("flux-system", json!({"username": "flux", "password": "letmein"})).within("flux-system"))
        .unwrap();
    let origin = object(GIT_REPOSITORY, "flux-system").within("flux-system").with(json!({
        "metadata": {"finalizers": ["finalizers.fluxcd.io"]},
        "spec": {
            "interval": "1m0s", "ref": {"branch": "main"}, "secretRef": {"name": "flux-system"}, "timeout": "60s",
            "url": repository.url,
        },
    }));
    hub().apply(&origin).unwrap();
    let spec = json!({
        "namespace": "flux-system", "name": "flux-system", "kind": "GitRepository", "path": "./variables/deployment.jsonnet",
        "variables": {"deploymentName": "eng", "namespace": "staging", "replicas": "3"},
    });
    hub().create_namespace("default").unwrap();
    hub().apply(&source("jsonnetsource-flux", spec.clone()).within("default")).unwrap();
    deploy(&corner, "default", "jsonnetsource-flux");
    let live = || edge().api.get(DEPLOYMENT, "staging", "eng").unwrap().unwrap()["spec"].take();
    let await_image = |image: &str| wait_until(image, || live()["template"]["spec"]["containers"][0]["image"] == image);
    assert_eq!(live()["replicas"], 3);
    let table = addons("--namespace flux");
    let row: Vec<_> = table.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(row[..5], ["flux/edge", "apps:Deployment", "staging", "eng", "N/A"]);
    assert_eq!(row.last(), Some(&"ClusterProfile/flux-jsonnet"));

    commit("web:2");
    with_case(|case| case.controller().notify(&repository).unwrap());
    await_image("web:2");

    // Flux arrives, and from now on only its artifact counts.
    let publish = |content: Vec<u8>, stated: &[u8]| {
        let artifact = json!({
            "url": serve(content), "digest": format!("sha256:{}", hex::encode(digest(&SHA256, stated))),
            "revision": "main@sha1:0", "path": "latest.tar.gz", "lastUpdateTime": "2026-01-01T00:00:00Z",
        });
        let status = json!({"status": {"observedGeneration": 1, "artifact": artifact}});
        hub().patch(GIT_REPOSITORY, "flux-system", "flux-system/status", &status).unwrap();
    };
    let content = tarball(&[("variables/deployment.jsonnet", &program("web:3"))]);
    publish(content.clone(), b"other bytes");
    corner.await_state("jsonnet", "Failed", "does not have the digest");
    await_image("web:2");
    publish(content.clone(), &content);
    await_image("web:3");

    corner.apply(source("curious", spec));
    await_status(SOURCE, "flux", "curious", |it| says(&it["failureMessage"], "tiphys.dev/readable-from"));
    hub().apply(&origin.annotated("tiphys.dev/readable-from", "other, fl*")).unwrap();
    await_status(SOURCE, "flux", "curious", |it| says(&it["resources"], "web:3") && it["failureMessage"].is_null());
}

#[test]
fn a_tarball_is_delivered_and_a_broken_one_withdraws_nothing() {
    let corner = Corner::new("tarball");
    let library = "function(name) { apiVersion: 'v1', kind: 'ConfigMap', data: { value: '<&>' }, \
                   metadata: { name: name, namespace: std.extVar('namespace') } }";
    let upload = |main| {
        corner.apply(archive(
            "jsonnet",
            "jsonnet.tar.gz",
            &[("main.jsonnet", main), ("lib/deep/make.libsonnet", library)],
        ))
    };
    upload("std.map(import 'make.libsonnet', ['a', 'b'])");
    let spec = json!({"namespace": "tarball", "name": "jsonnet", "kind": "ConfigMap", "path": "./main.jsonnet"});
    corner.apply(source("source", spec.with(json!({"variables": {"namespace": "tarball"}}))));
    let document = |name| {
        let start = r#"{"apiVersion":"v1","data":{"value":"\u003c\u0026\u003e"},"kind":"ConfigMap""#;
        format!("---\n{start},\"metadata\":{{\"name\":\"{name}\",\"namespace\":\"tarball\"}}}}\n")
    };
    let status = await_status(SOURCE, "tarball", "source", Value::is_object);
    assert_eq!(status, json!({"resources": document("a") + &document("b")}));
    deploy(&corner, "tarball", "source");
    assert_eq!(corner.config_maps(), ["a", "b"]);

    let broken = [
        ("error 'on purpose'", "on purpose"),
        ("importstr '../../etc/hostname'", "outside"),
        ("{ web: { kind: 'ConfigMap' } }", "has no kind"),
        ("[]", "yield no objects"),
    ];
    for (program, words) in broken {
        upload(program);
        corner.await_state("jsonnet", "Failed", words);
        assert_eq!(corner.config_maps(), ["a", "b"]);
    }
    upload("std.map(import 'make.libsonnet', ['a', 'c'])");
    wait_until("b to give way to c", || corner.config_maps() == ["a", "c"]);
    corner.label("edge", "elsewhere");
    wait_until("the withdrawal", || {
        corner.config_maps().is_empty() && hub().list(SUMMARY, "tarball").unwrap().is_empty()
    });
}

#[test]
fn a_secret_is_a_source_only_with_the_right_type() {
    let corner = Corner::new("typed");
    let content = BASE64_STANDARD.encode(tarball(&[("main.jsonnet", "{ kind: 'Thing' }")]));
    for (name, kind) in [("plain", "Opaque"), ("meant", "addons.projectsveltos.io/cluster-profile")] {
        corner.apply(object("v1/Secret", name).with(json!({"type": kind, "data": {"jsonnet.tar.gz": content}})));
        corner.apply(source(name, json!({"kind": "Secret", "name": name, "path": "main.jsonnet"})));
    }
    await_status(SOURCE, "typed", "plain", |it| says(&it["failureMessage"], "unsupported secret type"));
    await_status(SOURCE, "typed", "meant", |it| it["resources"] == "{\"kind\":\"Thing\"}\n");
}
