use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use aws_lc_rs::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use axum::Json;
use axum::response::IntoResponse;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::StatusCode;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tiphys_source::{Access, RepositorySecret};

use crate::rig::{Files, LOGIN, Rig, access, assert_has, git, keyring, secret};
use crate::server::{Authority, Server, basic, header, socks_proxy};

fn rig() -> Rig {
    let rig = Rig::new();
    rig.repo("org/app").commit(&[("a", "1")]);
    rig
}

#[tokio::test]
async fn each_kind_of_login_gets_in() {
    let rig = rig();
    let server = Server::private(&rig);
    let url = server.at("org/app");
    assert_has(&rig.head(&url, &Access::default()).await, "401 Unauthorized for the repository; if it is private");
    assert_eq!(rig.head(&url.replace("://", "://reader:open%20sesame@"), &Access::default()).await, "a=1");
    let template = RepositorySecret { is_template: true, ..secret("all", &server.at("org"), &LOGIN) };
    assert_eq!(rig.head(&url, &keyring(vec![template], "", None).access("any")).await, "a=1");
    let logins: [(Files, String); 2] = [
        (&[("bearerToken", "token\n")], "Bearer token".into()),
        (&[("password", "token")], basic("x-access-token", "token")),
    ];
    for (values, required) in logins {
        server.state().required = Some(required);
        assert_eq!(rig.head(&url, &access(&url, values)).await, "a=1");
    }
}

#[tokio::test]
async fn a_plugin_is_handed_a_password_and_nothing_else() {
    let rig = Rig::new();
    let login = async |url: &str, values: Files| match rig.sources.git_login(url, &access(url, values)).await {
        Ok(login) => login.map_or("none".into(), |(user, password)| format!("{user}:{}", password.expose_secret())),
        Err(error) => error.to_string(),
    };
    assert_eq!(login("https://127.0.0.1/app", &LOGIN).await, "reader:open sesame");
    assert_eq!(login("https://127.0.0.1/app", &[]).await, "none");
    assert_has(
        &login("https://127.0.0.1/app", &[("bearerToken", "t")]).await,
        "bearerToken in the Secret login cannot",
    );
    assert_has(&login("git@127.0.0.1:app", &[("sshPrivateKey", "k")]).await, "not an SSH key");
}

#[tokio::test]
async fn cached_content_goes_only_to_those_who_can_fetch_it() {
    let mut rig = Rig::new();
    let (commit, server) = (rig.repo("app").commit(&[("a", "1")]), Server::private(&rig));
    let (url, start) = (server.at("app"), Instant::now());
    let red = secret("red", &url, &[LOGIN[0], LOGIN[1], ("project", "red")]);
    let green = secret("green", &url, &[LOGIN[0], ("password", "a guess"), ("project", "green")]);
    let keyring = keyring(vec![red, green], "", None);
    for revision in ["main", &commit, &commit[..8]] {
        assert_eq!(rig.outcome(&git(&url, revision), &keyring.access("red")).await, "a=1");
        for project in ["blue", "green", ""] {
            assert!(rig.sources.fetch(&git(&url, revision), &keyring.access(project), start).await.is_err());
        }
    }
    // Nor through a repository of one's own.
    rig.repo("mine").commit(&[("b", "2")]);
    let open = Server::start(&rig);
    assert_has(
        &rig.outcome(&git(&open.at("mine"), &commit), &keyring.access("blue")).await,
        "no branch, tag or commit",
    );

    server.state().required = Some("another".into());
    for _ in 0..2 {
        assert_has(&rig.outcome(&git(&url, &commit), &keyring.access("red")).await, "the Secret red");
        rig.restart();
    }
}

#[tokio::test]
async fn errors_name_the_key_and_never_a_credential() {
    let rig = rig();
    let server = Server::private(&rig);
    let url = server.at("org/app");
    for spelled in ["http://me:hunter2@", "http://hunter2@", "htp://me:hunter2@", "http://me:hunter2/#@"] {
        let error = rig.fetch(&git(&url.replace("http://", spelled), ""), &Access::default()).await.err().unwrap();
        assert!(!format!("{error} {error:?}").contains("hunter2"), "{error}");
    }
    for (key, value, expected) in [
        ("enableLfs", "true", "is not supported"),
        ("useAzureWorkloadIdentity", "true", "is not supported"),
        ("gcpServiceAccountKey", "hunter2", "is not supported"),
        ("insecure", "hunter2", "must be true or false"),
        ("proxy", "http://me:hunter2@[", "is not an http://, https:// or socks5:// URL"),
        ("proxy", "ftp://127.0.0.1", "is not an http://, https:// or socks5:// URL"),
        ("tlsClientCertData", "hunter2", "is not a PEM certificate"),
        ("githubAppPrivateKey", "hunter2", "is not an unencrypted PEM private key"),
    ] {
        let values = [(key, value), ("githubAppEnterpriseBaseUrl", &server.url)];
        let message = rig.head(&url, &access(&url, &values)).await;
        assert_eq!(message, format!("cannot fetch {url}: {key} in the Secret login {expected}"));
        assert!(!format!("{:?}", secret("login", &url, &values)).contains(key));
    }
}

#[tokio::test]
async fn credentials_follow_a_redirect_only_within_their_server() {
    let rig = rig();
    let (home, other) = (Server::private(&rig), Server::start(&rig));
    home.redirect("/old", home.at("org/app"));
    assert_eq!(rig.head(&home.at("old"), &access(&home.at("old"), &LOGIN)).await, "a=1");
    home.redirect("/moved", other.at("org/app"));
    assert_eq!(rig.head(&home.at("moved"), &access(&home.at("moved"), &LOGIN)).await, "a=1");
    let posted = "POST /org/app/git-upload-pack";
    assert_eq!(other.requests(), ["GET /org/app/info/refs", posted, posted]);
    home.redirect("/loop", home.at("loop"));
    assert_has(&rig.head(&home.at("loop"), &Access::default()).await, "more than 10 redirects");
}

#[tokio::test]
async fn server_certificates_are_checked_against_the_listed_ones() {
    let (rig, authority) = (rig(), Authority::new());
    let [ours, theirs] = [&authority, &Authority::new()].map(|authority| authority.own()[0].clone());
    let [good, expired, misnamed] = [("127.0.0.1", 2999), ("127.0.0.1", 2001), ("other.example", 2999)]
        .map(|(name, year)| authority.issue(name, year));
    for (served, listed, insecure, expected) in [
        (&good, Some(&ours), "false", "a=1"),
        (&good, Some(&good[0]), "false", "a=1"),
        (&authority.own(), Some(&ours), "false", "a=1"),
        (&expired, None, "true", "a=1"),
        (&good, None, "false", "invalid peer certificate"),
        (&good, Some(&theirs), "false", "invalid peer certificate"),
        (&authority.own(), Some(&theirs), "false", "invalid peer certificate"),
        (&expired, Some(&expired[0]), "false", "expired"),
        (&misnamed, Some(&misnamed[0]), "false", "not valid for name"),
        (&good, Some(&"text".into()), "false", "argocd-tls-certs-cm is not a list of PEM certificates"),
    ] {
        let url = Server::secure(&rig, served, None).at("org/app");
        let keyring = keyring(vec![secret("login", &url, &[("insecure", insecure)])], "", listed.map(String::as_str));
        assert_has(&rig.head(&url, &keyring.access("")).await, expected);
    }
}

#[tokio::test]
async fn a_client_certificate_is_shown_to_its_own_server_alone() {
    let (rig, authority) = (rig(), Authority::new());
    let [home, other] = [(); 2].map(|()| Server::secure(&rig, &authority.issue("127.0.0.1", 2999), Some(&authority)));
    let [certificate, key] = authority.issue("reader", 2999);
    let values = [("tlsClientCertData", &*certificate), ("tlsClientCertKey", &key)];
    let template = RepositorySecret { is_template: true, ..secret("all", &home.url, &values) };
    let access = keyring(vec![template], "", Some(&authority.own()[0])).access("");
    assert_eq!(rig.head(&home.at("org/app"), &access).await, "a=1");
    home.redirect("/moved", other.at("org/app"));
    assert_has(&rig.head(&home.at("moved"), &access).await, "cannot fetch");
    assert!(other.requests().is_empty());
    home.redirect("/plain", Server::start(&rig).at("org/app"));
    assert_has(&rig.head(&home.at("plain"), &access).await, "from HTTPS to an unencrypted address");
}

#[tokio::test]
async fn a_proxy_is_used_unless_the_host_is_exempt() {
    let rig = rig();
    // Any server can stand in for a proxy of plain HTTP, as it is sent the whole URL.
    let (server, proxy) = (Server::start(&rig), Server::start(&rig));
    let url = server.at("org/app");
    for (exempt, is_proxied) in [("other.example", true), ("other.example,127.0.0.1", false)] {
        assert_eq!(rig.head(&url, &access(&url, &[("proxy", &proxy.url), ("noProxy", exempt)])).await, "a=1");
        assert_eq!([server.requests().is_empty(), !proxy.requests().is_empty()], [is_proxied; 2]);
    }
    let (socks, mut used) = socks_proxy(url::Url::parse(&url).unwrap().port().unwrap()).await;
    assert_eq!(rig.head(&url, &access(&url, &[("proxy", &socks)])).await, "a=1");
    used.try_recv().unwrap();
}

#[tokio::test]
async fn a_github_app_trades_its_key_for_a_token_and_renews_a_refused_one() {
    let (rig, issued) = (rig(), Arc::new(AtomicUsize::new(0)));
    let (server, api) = (Server::start(&rig), Server::start(&rig));
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap();
    let (public, count) =
        (UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, key.public_key_raw().to_vec()), issued.clone());
    api.intercept(move |request| {
        let (signed, signature) =
            header(&request.headers, "authorization").strip_prefix("Bearer ")?.rsplit_once('.')?;
        public.verify(signed.as_bytes(), &BASE64_URL_SAFE_NO_PAD.decode(signature).ok()?).ok()?;
        let claims: Value =
            serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(signed.split_once('.')?.1).ok()?).ok()?;
        let (now, time) = (jiff::Timestamp::now().as_second(), |name| claims[name].as_i64());
        let is_valid = claims["iss"] == "12" && time("iat")? <= now && (now..now + 600).contains(&time("exp")?);
        Some(match (request.method.as_str(), request.uri.path()) {
            _ if !is_valid => StatusCode::UNAUTHORIZED.into_response(),
            ("GET", "/api/v3/repos/org/app/installation") => Json(json!({"id": 34})).into_response(),
            ("POST", "/api/v3/app/installations/34/access_tokens") => {
                let token = format!("token{}", count.fetch_add(1, Ordering::Relaxed));
                (StatusCode::CREATED, Json(json!({"token": token, "expires_at": "2999-01-01T00:00:00Z"})))
                    .into_response()
            }
            _ => StatusCode::NOT_FOUND.into_response(),
        })
    });
    let (url, pem, base) = (server.at("org/app"), key.serialize_pem(), api.at("api/v3"));
    let app = |id, installation| {
        let identity = [("githubAppID", id), ("githubAppInstallationID", installation), ("githubAppPrivateKey", &*pem)];
        access(&url, &[&identity[..], &[("githubAppEnterpriseBaseUrl", &base)]].concat())
    };
    for (installation, token, total) in
        [("34", "token0", 1), ("34", "token0", 1), ("34", "token1", 2), ("", "token2", 3)]
    {
        server.state().required = Some(basic("x-access-token", token));
        assert_eq!(rig.head(&url, &app("12", installation)).await, "a=1");
        assert_eq!(issued.load(Ordering::Relaxed), total);
    }
    assert_has(&rig.head(&url, &app("13", "34")).await, "401 Unauthorized for the GitHub App's token");
    assert_has(&rig.head(&url, &app("12", "35")).await, "404 Not Found for the GitHub App's token");
}
