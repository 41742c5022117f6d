use std::io::Write;
use std::time::Instant;

use axum::response::IntoResponse;
use tiphys_snapshot::Remote;
use tiphys_source::Access;

use crate::rig::{LOGIN, Rig, access, assert_has, chart, contents, sha256, tar_gz};
use crate::server::Server;

/// Adds a version of `web` to the index under `/stable`, and returns its archive, which the index says is at `url`.
pub fn list(server: &Server, version: &str, url: &str) -> Vec<u8> {
    let (archive, mut state) = (tar_gz(&[("web/Chart.yaml", version)]), server.state());
    let index = state.files.entry("/stable/index.yaml".into()).or_insert("entries:\n  web:\n".into());
    writeln!(index, "  - {{version: {version}, urls: ['{url}'], digest: {}}}", sha256(&archive)).unwrap();
    archive
}

fn publish(server: &Server, version: &str) {
    let archive = list(server, version, &format!("files/web-{version}.tgz"));
    server.state().files.insert(format!("/stable/files/web-{version}.tgz"), archive);
}

#[tokio::test]
async fn the_newest_version_in_range_is_downloaded_once() {
    let mut rig = Rig::new();
    let server = Server::private(&rig);
    ["1.2.0", "1.10.0", "1.11.0-rc.1", "v2.0.0"].iter().for_each(|version| publish(&server, version));
    let url = server.at("stable/");
    let (access, since) = (access(&server.at("stable"), &[LOGIN[0], LOGIN[1], ("name", "shop")]), Instant::now());
    let cases = [("1.x", "1.10.0"), ("1.10.0", "1.10.0"), ("", "v2.0.0"), ("2.0.0", "v2.0.0"), ("1.2", "1.2.0")];
    let fetches = cases.iter().cycle().take(50).map(async |(range, version)| {
        let fetched = rig.sources.fetch(&chart(&url, range), &access, since).await.unwrap();
        assert_eq!((&*fetched.revision, contents(&fetched.snapshot)), (*version, format!("Chart.yaml={version}")));
    });
    futures::future::join_all(fetches).await;
    assert_eq!(server.requests().len(), 4);

    server.state().bytes_sent = 0;
    assert_has(&rig.outcome(&chart(&url, "3.x"), &access).await, "the chart web has no version that matches \"3.x\"");
    assert_eq!(server.state().bytes_sent, 0);
    assert_has(&rig.outcome(&chart(&url, "1.x"), &Access::default()).await, "401 Unauthorized for index.yaml");
    rig.restart();
    server.requests();
    assert_eq!(rig.outcome(&chart(&url, "1.x"), &access).await, "Chart.yaml=1.10.0");
    assert_eq!(server.requests().len(), 1);
    publish(&server, "1.11.0");
    assert_eq!(rig.outcome(&chart("@shop", "1.x"), &access).await, "Chart.yaml=1.11.0");
}

#[tokio::test]
async fn another_host_gets_the_password_only_when_it_is_passed() {
    let rig = Rig::new();
    let (home, other) = (Server::private(&rig), Server::private(&rig));
    other.state().files.insert("/web.tgz".into(), list(&home, "1.0.0", &other.at("web.tgz")));
    let (remote, access) = (chart(&home.at("stable"), "1.0.0"), access(&home.at("stable"), &LOGIN));
    assert_has(&rig.outcome(&remote, &access).await, "it is not the repository's own server");
    assert_eq!(other.requests(), ["GET /web.tgz"]);
    assert_eq!(rig.outcome(&remote, &access.passing_credentials()).await, "Chart.yaml=1.0.0");
}

#[tokio::test]
async fn a_digest_is_verified_and_opens_no_one_elses_cache() {
    let mut rig = Rig::new();
    let (private, open) = (Server::private(&rig), Server::start(&rig));
    publish(&private, "1.0.0");
    let (remote, access) = (chart(&private.at("stable"), "1.0.0"), access(&private.at("stable"), &LOGIN));
    assert_eq!(rig.outcome(&remote, &access).await, "Chart.yaml=1.0.0");
    list(&open, "1.0.0", "web.tgz");
    open.state().files.insert("/stable/web.tgz".into(), tar_gz(&[("web/Chart.yaml", "another")]));
    assert_has(&rig.outcome(&chart(&open.at("stable"), "1.0.0"), &Access::default()).await, "was promised");

    std::fs::write(rig.cached("content").pop().unwrap(), tar_gz(&[("web/Chart.yaml", "altered")])).unwrap();
    rig.restart();
    assert_eq!(rig.outcome(&remote, &access).await, "Chart.yaml=1.0.0");
}

#[tokio::test]
async fn a_compressed_index_and_an_archive_are_held_to_the_limit() {
    let mut rig = Rig::new();
    rig.options.most_bytes = 10_000;
    rig.restart();
    let (server, long) = (Server::start(&rig), "#".repeat(20_000));
    server.state().files.insert("/web.tgz".into(), tar_gz(&[("web/Chart.yaml", &long)]));
    for (comment, expected) in [("", "the unpacked archive"), (&*long, "index.yaml")] {
        let mut index = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        write!(index, "entries: {{web: [{{version: 1.0.0, urls: [/web.tgz]}}]}}\n{comment}").unwrap();
        let index = index.finish().unwrap();
        server.intercept(move |request| {
            request
                .uri
                .path()
                .ends_with("index.yaml")
                .then(|| ([("content-encoding", "gzip")], index.clone()).into_response())
        });
        let message = rig.outcome(&chart(&server.at("stable"), "*"), &Access::default()).await;
        assert_has(&message, &format!("{expected} is larger than the limit of 10000 bytes"));
    }
}

#[tokio::test]
async fn a_single_file_is_fetched_with_no_secret_and_follows_changes() {
    let rig = Rig::new();
    let server = Server::start(&rig);
    let (remote, access) = (Remote::File { url: server.at("all.yaml") }, access(&server.at("all.yaml"), &LOGIN));
    assert_has(&rig.outcome(&remote, &access).await, "404 Not Found for the file");
    for text in ["one", "two"] {
        server.state().files.insert("/all.yaml".into(), text.into());
        let fetched = rig.fetch(&remote, &access).await.unwrap();
        assert_eq!(
            (contents(&fetched.snapshot), fetched.revision),
            (format!("content={text}"), sha256(text.as_bytes()))
        );
    }
    assert_eq!(server.requests(), ["GET /all.yaml"; 3]);
}
