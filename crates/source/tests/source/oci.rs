use std::fs;
use std::process::Command;

use axum::Json;
use axum::response::IntoResponse;
use http::StatusCode;
use serde_json::{Value, json};
use tiphys_snapshot::Remote;

use crate::charts::list;
use crate::rig::{
    Daemon, LOGIN, Rig, access, assert_has, chart, contents, free_port, keyring, program, secret, sha256, tar_gz,
};
use crate::server::{Authority, Server, basic, header};

const CHART: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
const FILES: &str = "application/vnd.oci.image.layer.v1.tar+gzip";
const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

/// Debian's `docker-registry`, with TLS and a password.
struct Registry {
    _daemon: Daemon,
    host: String,
    authority: String,
    client: reqwest::Client,
}

fn manifest(layers: &[(&str, &[u8])]) -> Vec<u8> {
    let describe = |(kind, blob): &(&str, &[u8])| json!({"mediaType": kind, "digest": format!("sha256:{}", sha256(blob)), "size": blob.len()});
    let config = describe(&("application/vnd.oci.empty.v1+json", b"{}"));
    let layers: Vec<Value> = layers.iter().map(describe).collect();
    json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": layers}).to_string().into()
}

fn artifact(url: &str, revision: &str) -> Remote {
    Remote::Oci { url: url.into(), revision: revision.into() }
}

impl Registry {
    fn start(rig: &Rig) -> Option<Self> {
        let (server, port, authority) = (program(&["/usr/bin/docker-registry"])?, free_port(), Authority::new());
        let ([certificate, key], host) = (authority.issue("127.0.0.1", 2999), format!("127.0.0.1:{port}"));
        let hash = bcrypt::hash_with_salt(LOGIN[1].1, 4, [1; 16]).unwrap();
        let settings = json!({
            "version": "0.1",
            "storage": {"inmemory": {}},
            "http": {"addr": host, "tls": {"certificate": "certificate", "key": "key"}},
            "auth": {"htpasswd": {"realm": "test", "path": "users"}},
        });
        let users = format!("{}:{hash}", LOGIN[0].1);
        for (name, text) in
            [("certificate", certificate), ("key", key), ("users", users), ("settings", settings.to_string())]
        {
            fs::write(rig.path(name), text).unwrap();
        }
        let daemon = Daemon::start(Command::new(server).args(["serve", "settings"]).current_dir(rig.path("")), port);
        let [authority, _] = authority.own();
        let trusted = reqwest::Certificate::from_pem(authority.as_bytes()).unwrap();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([trusted]).build().unwrap();
        Some(Self { _daemon: daemon, host, authority, client })
    }

    /// Returns the manifest's digest.
    async fn push(&self, name: &str, tag: &str, layers: &[(&str, &[u8])]) -> String {
        let send = async |request: reqwest::RequestBuilder| {
            request.basic_auth(LOGIN[0].1, Some(LOGIN[1].1)).send().await.unwrap().error_for_status().unwrap()
        };
        let base = format!("https://{}/v2/{name}", self.host);
        for blob in layers.iter().map(|(_, blob)| *blob).chain([&b"{}"[..]]) {
            let upload = send(self.client.post(format!("{base}/blobs/uploads/"))).await;
            let url = format!("{}&digest=sha256:{}", header(upload.headers(), "location"), sha256(blob));
            send(self.client.put(url).body(blob.to_vec())).await;
        }
        let request = self.client.put(format!("{base}/manifests/{tag}")).header("content-type", MANIFEST);
        header(send(request.body(manifest(layers))).await.headers(), "docker-content-digest").into()
    }
}

#[tokio::test]
async fn charts_and_artifacts_come_from_a_real_registry() {
    let rig = Rig::new();
    let Some(registry) = Registry::start(&rig) else { return };
    let (bare, full) = (format!("{}/org", registry.host), format!("oci://{}/org", registry.host));
    let login = secret("login", &bare, &[LOGIN[0], LOGIN[1], ("enableOCI", "true"), ("project", "red")]);
    let keyring = keyring(vec![login], "", Some(&registry.authority));
    let access = keyring.access("red");

    for version in ["1.2.0", "1.10.0+build", "2.0.0"] {
        let archive = tar_gz(&[("web/Chart.yaml", version)]);
        let layers = [(CHART, &archive[..]), ("application/vnd.cncf.helm.chart.provenance.v1.prov", b"signed")];
        registry.push("org/web", &version.replace('+', "_"), &layers).await;
    }
    let index = Server::start(&rig);
    list(&index, "1.2.0", &format!("{full}/web:1.2.0"));
    for (url, range, version) in [
        (&bare, "1.x", "1.10.0+build"),
        (&full, "1.10.0+build", "1.10.0+build"),
        (&full, "", "2.0.0"),
        (&index.at("stable"), "1.x", "1.2.0"),
    ] {
        let fetched = rig.fetch(&chart(url, range), &access).await.unwrap();
        assert_eq!((&*fetched.revision, contents(&fetched.snapshot)), (version, format!("Chart.yaml={version}")));
    }
    assert_eq!(rig.outcome(&artifact(&format!("{full}/web"), "~1.2"), &access).await, "Chart.yaml=1.2.0");
    assert_has(&rig.outcome(&chart(&bare, "3.0.0"), &access).await, "404 Not Found for org/web:3.0.0");

    let (url, mut digests) = (format!("{full}/site"), Vec::new());
    for text in ["one", "two"] {
        digests.push(registry.push("org/site", "latest", &[(FILES, &tar_gz(&[("./app/a", text)]))]).await);
        let fetched = rig.fetch(&artifact(&url, "latest"), &access).await.unwrap();
        assert_eq!((Some(&fetched.revision), contents(&fetched.snapshot)), (digests.last(), format!("app/a={text}")));
    }
    assert_eq!(rig.outcome(&artifact(&url, &digests[0]), &access).await, "app/a=one");
    assert_has(&rig.outcome(&artifact(&url, &digests[0]), &keyring.access("blue")).await, "401 Unauthorized");
    assert_has(&rig.outcome(&artifact(&url, "../x"), &access).await, "is not a tag, a digest or a version range");
    registry.push("org/site", "image", &[(FILES, b"1"), (FILES, b"2")]).await;
    assert_has(&rig.outcome(&artifact(&url, "image"), &access).await, "has 2 tar or tar+gzip layers");
}

/// As the hosted registries work: tokens from another host, tags in pages, and layers in a storage service.
#[tokio::test]
async fn tokens_pages_and_redirects_are_followed_and_digests_verified() {
    let rig = Rig::new();
    let [registry, tokens, storage] = [(); 3].map(|()| Server::start(&rig));
    tokens.intercept(|request| {
        let is_right = request.uri.query() == Some("service=registry&scope=repository%3Aorg%2Fweb%3Apull")
            && header(&request.headers, "authorization") == basic(LOGIN[0].1, LOGIN[1].1);
        Some(if is_right {
            Json(json!({"access_token": "t"})).into_response()
        } else {
            StatusCode::UNAUTHORIZED.into_response()
        })
    });
    let (challenge, layer_url) = (format!(r#"Bearer realm="{}",service="registry""#, tokens.url), storage.at("layer"));
    registry.intercept(move |request| {
        Some(match request.uri.path_and_query()?.as_str().strip_prefix("/v2/org/web/")? {
            _ if header(&request.headers, "authorization") != "Bearer t" => {
                (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge.clone())]).into_response()
            }
            "tags/list" => {
                let next = [("link", r#"</v2/org/web/tags/list?last=1.0.0>; rel="next""#)];
                (next, Json(json!({"tags": ["1.0.0"]}))).into_response()
            }
            "tags/list?last=1.0.0" => Json(json!({"tags": ["1.1.0"]})).into_response(),
            "manifests/9.0.0" => StatusCode::TOO_MANY_REQUESTS.into_response(),
            path if path.starts_with("blobs/") => {
                (StatusCode::TEMPORARY_REDIRECT, [("location", layer_url.clone())]).into_response()
            }
            _ => return None,
        })
    });
    let (archive, forged) = (tar_gz(&[("web/Chart.yaml", "1.1.0")]), format!("sha256:{}", sha256(b"other")));
    for reference in ["1.1.0", &forged] {
        registry.state().files.insert(format!("/v2/org/web/manifests/{reference}"), manifest(&[(CHART, &archive)]));
    }
    let url = registry.at("org").replace("http", "oci");
    let [right, wrong] = [LOGIN[1], ("password", "a guess")]
        .map(|password| access(&url, &[LOGIN[0], password, ("insecureOCIForceHttp", "true")]));

    storage.state().files.insert("/layer".into(), tar_gz(&[("web/Chart.yaml", "altered")]));
    assert_has(&rig.outcome(&chart(&url, "1.x"), &right).await, "was promised");
    storage.state().files.insert("/layer".into(), archive);
    assert_eq!(rig.outcome(&chart(&url, "1.x"), &right).await, "Chart.yaml=1.1.0");
    assert_has(&rig.outcome(&artifact(&format!("{url}/web"), &forged), &right).await, "was promised");
    assert_has(&rig.outcome(&chart(&url, "9.0.0"), &right).await, "429 Too Many Requests");
    assert_eq!((tokens.requests().len(), storage.requests()), (1, vec!["GET /layer".to_string(); 2]));
    assert_has(&rig.outcome(&chart(&url, "1.1.0"), &wrong).await, "the registry refused the login");
}
