//! Talks to the OIDC provider: its description, its keys, and its token and UserInfo endpoints.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Certificate, Client, RequestBuilder};
use serde::Deserialize;
use serde_json::Value;
use tiphys_access::{Identity, Keys, Provider, Refusal};
use tiphys_model::ObjectExt;
use url::form_urlencoded::{Serializer, byte_serialize};

use super::now;
use crate::Failure;

const TIMEOUT: Duration = Duration::from_secs(10);
const MOST_REPLY_BYTES: usize = 1 << 20;
/// A key that the provider has withdrawn is trusted for this long at most, while the provider answers.
const LONGEST_MEMORY: Duration = Duration::from_secs(300);
/// Anybody can send a token with an unknown key, and must not get us to flood the provider.
const SHORTEST_MEMORY: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
pub(super) struct Description {
    issuer: String,
    pub authorization_endpoint: String,
    token_endpoint: String,
    jwks_uri: String,
    #[serde(default)]
    userinfo_endpoint: String,
    #[serde(default)]
    token_endpoint_auth_methods_supported: Vec<String>,
}

pub(super) struct Known {
    client: Client,
    pub description: Description,
    pub keys: Keys,
}

#[derive(Clone)]
struct Memory {
    provider: Provider,
    asked_at: Instant,
    known: Result<Arc<Known>, String>,
}

#[derive(Default)]
pub(super) struct Contact {
    memory: Mutex<Option<Memory>>,
    asking: tokio::sync::Mutex<()>,
}

impl Contact {
    pub async fn known(&self, provider: &Provider) -> Result<Arc<Known>, String> {
        self.known_within(provider, LONGEST_MEMORY).await
    }

    /// Asks again if what we know is older than this. While the provider is down, its last answer stands.
    pub async fn known_within(&self, provider: &Provider, age: Duration) -> Result<Arc<Known>, String> {
        let recall = || self.memory.lock().clone().filter(|memory| memory.provider == *provider);
        let is_fresh =
            |memory: &Memory| memory.asked_at.elapsed() < if memory.known.is_ok() { age } else { SHORTEST_MEMORY };
        if let Some(memory) = recall().filter(is_fresh) {
            return memory.known;
        }
        let _turn = self.asking.lock().await;
        let old = recall();
        if let Some(memory) = old.clone().filter(is_fresh) {
            return memory.known;
        }
        let known = Known::ask(provider).await.map(Arc::new).or_else(|cause| {
            tracing::warn!("OIDC: {cause}");
            old.and_then(|memory| memory.known.ok()).ok_or(cause)
        });
        *self.memory.lock() =
            Some(Memory { provider: provider.clone(), asked_at: Instant::now(), known: known.clone() });
        known
    }

    /// The holder of an ID token that is sent as a bearer token.
    pub async fn identify(&self, provider: &Provider, token: &str) -> Result<Identity, Failure> {
        let unreachable = |_| Failure::unavailable("the OIDC provider's keys cannot be fetched; the log says why");
        match provider.identify(token, &self.known(provider).await.map_err(unreachable)?.keys, now()) {
            Err(Refusal::UnknownKey) => {
                let known = self.known_within(provider, SHORTEST_MEMORY).await.map_err(unreachable)?;
                Ok(provider.identify(token, &known.keys, now())?)
            }
            identity => Ok(identity?),
        }
    }
}

impl Known {
    async fn ask(provider: &Provider) -> Result<Self, String> {
        let settings = provider.clone();
        // It reads the system's certificates.
        let client =
            tokio::task::spawn_blocking(move || client(&settings)).await.map_err(|error| error.to_string())??;
        let address = format!("{}/.well-known/openid-configuration", provider.issuer.trim_end_matches('/'));
        let description = Description::deserialize(json("description", client.get(address)).await?);
        let description = description.map_err(|cause| format!("the provider's description: {cause}"))?;
        if description.issuer != provider.issuer {
            return Err(format!(
                "the provider calls itself {:?}, and oidc.config must give that issuer",
                description.issuer
            ));
        }
        let keys = Keys::from_set(&json("keys", client.get(&description.jwks_uri)).await?);
        Ok(Self { client, description, keys })
    }

    /// The token endpoint's reply.
    pub async fn redeem(
        &self,
        provider: &Provider,
        code: &str,
        verifier: &str,
        redirect: &str,
    ) -> Result<Value, String> {
        let mut fields = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", verifier),
            ("redirect_uri", redirect),
        ];
        let mut request = self.client.post(&self.description.token_endpoint);
        let methods = &self.description.token_endpoint_auth_methods_supported;
        let (id, secret) = (provider.client_id.as_str(), provider.client_secret.as_str());
        if secret.is_empty() {
            fields.push(("client_id", id));
        } else if methods.is_empty() || methods.iter().any(|method| method == "client_secret_basic") {
            let encoded = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
            request = request.basic_auth(encoded(id), Some(encoded(secret)));
        } else {
            fields.extend([("client_id", id), ("client_secret", secret)]);
        }
        let body = Serializer::new(String::new()).extend_pairs(fields).finish();
        json("token endpoint", request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(body)).await
    }

    pub async fn user_info(&self, provider: &Provider, access_token: &str) -> Result<Value, String> {
        let address = match provider.user_info_path.trim_start_matches('/') {
            "" => self.description.userinfo_endpoint.clone(),
            path => format!("{}/{path}", provider.issuer.trim_end_matches('/')),
        };
        json("user info", self.client.get(address).bearer_auth(access_token)).await
    }
}

fn client(provider: &Provider) -> Result<Client, String> {
    let mut builder =
        Client::builder().timeout(TIMEOUT).tls_danger_accept_invalid_certs(provider.skip_tls_verification);
    if !provider.root_ca.trim().is_empty() {
        let roots = Certificate::from_pem_bundle(provider.root_ca.as_bytes()).ok().filter(|roots| !roots.is_empty());
        builder = builder.tls_certs_only(roots.ok_or("argocd-cm: oidc.config: rootCA holds no PEM certificate")?);
    }
    builder.build().map_err(|error| tiphys_cluster::root_cause(&error))
}

async fn json(what: &str, request: RequestBuilder) -> Result<Value, String> {
    let failed =
        |error: reqwest::Error| format!("cannot reach the provider's {what}: {}", tiphys_cluster::root_cause(&error));
    let (mut response, mut body) = (request.send().await.map_err(failed)?, Vec::new());
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        body.extend(chunk);
        if body.len() > MOST_REPLY_BYTES {
            return Err(format!("the provider's {what} answered with more than {} MiB", MOST_REPLY_BYTES >> 20));
        }
    }
    let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
    match response.status() {
        status if status.is_success() && reply.is_object() => Ok(reply),
        status if status.is_success() => Err(format!("the provider's {what} did not answer in JSON")),
        status => Err(format!("the provider's {what} answered {status} {:?}", reply["error"].text())),
    }
}
