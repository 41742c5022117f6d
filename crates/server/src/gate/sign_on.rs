//! OIDC's authorization code flow, with PKCE. The browser carries its state, signed, so any replica can finish it.

use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use tiphys_access::{Caller, Identity, Kind, Provider, Purpose, Refusal, Rules, Seconds, random_text};
use tiphys_model::ObjectExt;
use url::Url;

use super::{Gate, now};

pub(crate) const PENDING_SECONDS: Seconds = 600;

/// Why a login through the provider has failed. The cause is for the log, since whoever asked is not known yet.
pub(crate) enum Setback {
    Settings(String),
    Provider(String),
    /// It was not begun in this browser, or too long ago.
    Stale,
    Refused(String),
}

impl From<Refusal> for Setback {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal.to_string())
    }
}

pub(crate) struct Departure {
    pub address: String,
    pub state: String,
    /// To be shown again with the provider's answer.
    pub pending: String,
}

pub(crate) struct Arrival {
    pub token: String,
    pub return_url: String,
}

fn provider(rules: &Rules) -> Result<&Provider, Setback> {
    let provider = rules.provider.as_ref().map_err(|cause| Setback::Settings(cause.clone()))?;
    provider.as_ref().ok_or_else(|| Setback::Settings("argocd-cm has no oidc.config".into()))
}

impl Gate {
    /// Whether this is the session of a provider's user, and its time is up.
    pub fn has_lapsed_at_provider(&self, token: &str) -> bool {
        let (rules, now) = (self.rules(), now());
        let has_lapsed = |identity: Identity| identity.kind == Kind::Provider && identity.has_expired(now);
        rules.provider().is_some() && rules.identify(token, now).is_ok_and(has_lapsed)
    }

    pub async fn depart(&self, redirect: &str, return_url: &str) -> Result<Departure, Setback> {
        let rules = self.rules();
        let provider = provider(&rules)?;
        let known = self.provider.known(provider).await.map_err(Setback::Provider)?;
        let random = || random_text::<48>().map_err(Setback::Settings);
        let (state, nonce, verifier) = (random()?, random()?, random()?);
        let address = Url::parse(&known.description.authorization_endpoint);
        let mut address = address.map_err(|cause| Setback::Provider(format!("authorization_endpoint: {cause}")))?;
        let claims = Some(&provider.requested_claims).filter(|claims| claims.is_object());
        let query = [
            ("response_type", "code"),
            ("client_id", &provider.client_id),
            ("redirect_uri", redirect),
            ("scope", &provider.requested_scopes.join(" ")),
            ("state", &state),
            ("nonce", &nonce),
            ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, verifier.as_bytes()))),
            ("code_challenge_method", "S256"),
            ("claims", &claims.map(|claims| json!({"id_token": claims}).to_string()).unwrap_or_default()),
            ("domain_hint", &provider.domain_hint),
        ];
        address.query_pairs_mut().extend_pairs(query.into_iter().filter(|(_, value)| !value.is_empty()));
        let pending = json!({
            "state": state, "nonce": nonce, "verifier": verifier, "redirect": redirect, "return": return_url,
            "exp": now() + PENDING_SECONDS,
        });
        let pending =
            rules.key().and_then(|key| key.sign(Purpose::PendingLogin, &pending)).map_err(Setback::Settings)?;
        Ok(Departure { address: address.into(), state, pending })
    }

    pub async fn arrive(self: &Arc<Self>, pending: &str, state: &str, code: &str) -> Result<Arrival, Setback> {
        let rules = self.rules();
        let is_current = |pending: &Value| pending["state"] == state && pending["exp"].as_i64() > Some(now());
        let pending = rules.key().ok().and_then(|key| key.open(Purpose::PendingLogin, pending).ok());
        let (pending, provider) = (pending.filter(is_current).ok_or(Setback::Stale)?, provider(&rules)?);
        let known = self.provider.known(provider).await.map_err(Setback::Provider)?;
        let tokens = known.redeem(provider, code, pending["verifier"].text(), pending["redirect"].text()).await;
        let tokens = tokens.map_err(Setback::Provider)?;
        let id_token = tokens["id_token"].text();
        let mut identity = match provider.identify(id_token, &known.keys, now()) {
            Err(Refusal::UnknownKey) => {
                let known = self.provider.known_within(provider, Duration::ZERO).await.map_err(Setback::Provider)?;
                provider.identify(id_token, &known.keys, now())?
            }
            identity => identity?,
        };
        if pending["nonce"] != identity.claim("nonce") {
            return Err(Setback::Refused("the ID token is for another login: its nonce differs".into()));
        }
        if provider.enable_user_info_groups {
            let info = known.user_info(provider, tokens["access_token"].text()).await.map_err(Setback::Provider)?;
            identity.add_user_info(&info, &rules.policy.scopes)?;
        }
        let caller = Caller::new(self.clone(), identity)?;
        let token = rules.open_provider_session(caller.identity(), id_token).map_err(Setback::Settings)?;
        tracing::info!(user = caller.name(), "{} logged in through the provider", caller.name().escape_debug());
        Ok(Arrival { token, return_url: pending["return"].text().into() })
    }
}
