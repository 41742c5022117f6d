//! An OpenID provider on loopback, after OpenID Connect Core and Discovery, and RFCs 6749, 7517 and 7636.
//!
//! It signs with the crypto library itself, so that it shares no JWT code with what it tests.

use std::collections::HashMap;
use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::KeySize;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair, RSA_PKCS1_SHA256, RsaKeyPair};
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use axum_server::tls_rustls::RustlsConfig;
use base64::Engine as _;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use parking_lot::Mutex;
use reqwest::Url;
use serde_json::{Value, json};

use crate::objects::*;

pub const CLIENT: &str = "tiphys";
/// It has signs that the Basic scheme must encode.
pub const SECRET: &str = "a secret:+";

type Fields = HashMap<String, String>;
type Shared = Arc<Mutex<Records>>;

pub enum Key {
    Rsa(RsaKeyPair),
    Curve(EcdsaKeyPair),
}

pub struct Records {
    issuer: String,
    pub key: Key,
    /// Changes to the next ID tokens.
    pub claims: Value,
    pub user_info: Value,
    codes: HashMap<String, Fields>,
}

pub struct Provider {
    pub url: String,
    pub certificate: String,
    pub records: Shared,
    _runtime: tokio::runtime::Runtime,
}

pub fn encoded(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

impl Key {
    pub fn curve() -> Self {
        Self::Curve(EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap())
    }

    fn public(&self) -> Value {
        let key = match self {
            Self::Rsa(pair) => {
                let (modulus, exponent) = (pair.public_key().modulus(), pair.public_key().exponent());
                let [n, e] = [modulus.big_endian_without_leading_zero(), exponent.big_endian_without_leading_zero()];
                json!({"kty": "RSA", "alg": "RS256", "n": encoded(n), "e": encoded(e)})
            }
            Self::Curve(pair) => {
                let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
                json!({"kty": "EC", "alg": "ES256", "crv": "P-256", "x": encoded(x), "y": encoded(y)})
            }
        };
        let id = encoded(digest(&SHA256, key.to_string().as_bytes()));
        key.with(json!({"kid": id, "use": "sig"}))
    }

    pub fn sign(&self, claims: &Value) -> String {
        let (public, random) = (self.public(), SystemRandom::new());
        let header = json!({"alg": public["alg"], "kid": public["kid"]});
        let signed = format!("{}.{}", encoded(header.to_string()), encoded(claims.to_string()));
        let signature = match self {
            Self::Rsa(pair) => {
                let mut signature = vec![0; pair.public_modulus_len()];
                pair.sign(&RSA_PKCS1_SHA256, &random, signed.as_bytes(), &mut signature).unwrap();
                encoded(signature)
            }
            Self::Curve(pair) => encoded(pair.sign(&random, signed.as_bytes()).unwrap()),
        };
        format!("{signed}.{signature}")
    }
}

impl Records {
    pub fn standard_claims(&self) -> Value {
        let now = jiff::Timestamp::now().as_second();
        json!({
            "iss": self.issuer, "aud": CLIENT, "sub": "u-1", "email": "eve@example.com", "groups": ["readers"],
            "iat": now, "exp": now + 3600,
        })
    }
}

impl Provider {
    pub fn start() -> Self {
        let socket = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        socket.set_nonblocking(true).unwrap();
        let url = format!("https://{}", socket.local_addr().unwrap());
        let key = Key::Rsa(RsaKeyPair::generate(KeySize::Rsa2048).unwrap());
        let records =
            Records { issuer: url.clone(), key, claims: json!({}), user_info: json!({}), codes: HashMap::new() };
        let records = Arc::new(Mutex::new(records));
        let routes = Router::new()
            .route("/.well-known/openid-configuration", get(describe))
            .route("/keys", get(keys))
            .route("/authorize", get(authorize))
            .route("/token", post(token))
            .route("/userinfo", get(user_info))
            .with_state(records.clone());
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let tls =
            runtime.block_on(RustlsConfig::from_pem(made.cert.pem().into(), made.signing_key.serialize_pem().into()));
        runtime.spawn(async { axum_server::from_tcp_rustls(socket, tls?)?.serve(routes.into_make_service()).await });
        Self { url, certificate: made.cert.pem(), records, _runtime: runtime }
    }

    pub fn id_token(&self, changes: Value) -> String {
        let records = self.records.lock();
        records.key.sign(&records.standard_claims().with(changes))
    }
}

async fn describe(State(records): State<Shared>) -> Json<Value> {
    let issuer = records.lock().issuer.clone();
    Json(json!({
        "issuer": issuer, "authorization_endpoint": format!("{issuer}/authorize?tenant=a"),
        "token_endpoint": format!("{issuer}/token"), "userinfo_endpoint": format!("{issuer}/userinfo"),
        "jwks_uri": format!("{issuer}/keys"), "response_types_supported": ["code"],
        "subject_types_supported": ["public"], "id_token_signing_alg_values_supported": ["RS256", "ES256"],
    }))
}

async fn keys(State(records): State<Shared>) -> Json<Value> {
    Json(json!({"keys": [{"kty": "a kind from the future"}, records.lock().key.public()]}))
}

fn refusal(error: &str) -> Response {
    (StatusCode::BAD_REQUEST, Json(json!({"error": error}))).into_response()
}

async fn authorize(State(records): State<Shared>, Query(query): Query<Fields>) -> Response {
    let wanted = [("tenant", "a"), ("response_type", "code"), ("client_id", CLIENT), ("code_challenge_method", "S256")];
    if wanted.iter().any(|(name, value)| query[*name] != *value) || !query["scope"].split(' ').any(|it| it == "openid")
    {
        return refusal("invalid_request");
    }
    let code = format!("code/+{}", query["nonce"]);
    let back = Url::parse_with_params(&query["redirect_uri"], [("code", &code), ("state", &query["state"])]).unwrap();
    records.lock().codes.insert(code, query);
    Redirect::to(back.as_str()).into_response()
}

async fn token(State(records): State<Shared>, headers: HeaderMap, body: String) -> Response {
    let form: Fields = Url::parse(&format!("form:?{body}")).unwrap().query_pairs().into_owned().collect();
    let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{CLIENT}:a+secret%3A%2B")));
    if headers.get("authorization").is_none_or(|given| *given != basic) {
        return refusal("invalid_client");
    }
    let mut records = records.lock();
    let challenge = encoded(digest(&SHA256, form["code_verifier"].as_bytes()));
    let fits = |asked: &Fields| asked["code_challenge"] == challenge && asked["redirect_uri"] == form["redirect_uri"];
    let Some(asked) = records.codes.remove(&form["code"]).filter(fits) else { return refusal("invalid_grant") };
    let claims = records.standard_claims().with(json!({"nonce": asked["nonce"]})).with(records.claims.clone());
    Json(json!({"access_token": "access", "token_type": "Bearer", "id_token": records.key.sign(&claims)}))
        .into_response()
}

async fn user_info(State(records): State<Shared>, headers: HeaderMap) -> Response {
    match headers.get("authorization") {
        Some(given) if given == "Bearer access" => Json(records.lock().user_info.clone()).into_response(),
        _ => StatusCode::UNAUTHORIZED.into_response(),
    }
}
