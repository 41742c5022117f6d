//! The OIDC provider of `oidc.config`, and the checks on its ID tokens.

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, DecodingKey};
use serde::Deserialize;
use serde_json::Value;
use tiphys_model::ObjectExt;

use crate::identity::one_or_many;
use crate::options::from_yaml;
use crate::signing::signed_claims;
use crate::{Identity, Refusal, Seconds, Stored};

const KEY: &str = "argocd-cm: oidc.config";

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Provider {
    pub name: String,
    pub issuer: String,
    #[serde(rename = "clientID")]
    pub client_id: String,
    pub client_secret: String,
    #[serde(rename = "cliClientID")]
    pub cli_client_id: String,
    pub requested_scopes: Vec<String>,
    #[serde(rename = "requestedIDTokenClaims")]
    pub requested_claims: Value,
    #[serde(rename = "logoutURL")]
    pub logout_url: String,
    #[serde(rename = "rootCA")]
    pub root_ca: String,
    pub enable_user_info_groups: bool,
    pub user_info_path: String,
    pub domain_hint: String,
    allowed_audiences: Vec<String>,
    skip_audience_check_when_token_has_no_audience: bool,
    #[serde(skip)]
    pub skip_tls_verification: bool,
}

impl Provider {
    pub(crate) fn read(stored: &Stored) -> Result<Option<Self>, String> {
        let text = stored.settings.get("oidc.config").map_or("", String::as_str);
        let Some(mut written) = from_yaml::<Value>(KEY, text)? else { return Ok(None) };
        resolve_references(&mut written, stored).map_err(|cause| format!("{KEY}: {cause}"))?;
        if written["azure"]["useWorkloadIdentity"] == true {
            return Err(format!("{KEY}: azure.useWorkloadIdentity is not supported; use a clientSecret"));
        }
        // serde's own message would quote the value, which may be the secret.
        let mut provider: Self = serde_path_to_error::deserialize(written)
            .map_err(|error| format!("{KEY}: {} has the wrong type; put text in quotes", error.path()))?;
        if provider.issuer.is_empty() || provider.client_id.is_empty() {
            return Err(format!("{KEY} needs an issuer and a clientID"));
        }
        if provider.requested_scopes.is_empty() {
            provider.requested_scopes = ["profile", "email", "groups"].map(String::from).into();
        }
        if !provider.requested_scopes.iter().any(|scope| scope == "openid") {
            provider.requested_scopes.insert(0, "openid".into());
        }
        if provider.allowed_audiences.is_empty() {
            let ids = [&provider.client_id, &provider.cli_client_id];
            provider.allowed_audiences = ids.into_iter().filter(|id| !id.is_empty()).cloned().collect();
        }
        let skips = stored.settings.get("oidc.tls.insecure.skip.verify").is_some_and(|value| value == "true");
        Ok(Some(Self { skip_tls_verification: skips, ..provider }))
    }

    /// Whether the token claims to be this provider's. That alone proves nothing.
    pub fn is_named_by(&self, token: &str) -> bool {
        jsonwebtoken::dangerous::insecure_decode::<Value>(token).is_ok_and(|data| self.has_issued(&data.claims))
    }

    pub(crate) fn has_issued(&self, claims: &Value) -> bool {
        claims["iss"] == *self.issuer
    }

    pub(crate) fn accepts_audience(&self, claims: &Value) -> bool {
        let is_allowed = |audience| self.allowed_audiences.iter().any(|allowed| allowed == audience);
        one_or_many(&claims["aud"]).any(is_allowed)
            || (claims["aud"].is_null() && self.skip_audience_check_when_token_has_no_audience)
    }

    /// The holder of an ID token. Its issuer, audience and expiry are checked when a [`crate::Caller`] is made.
    pub fn identify(&self, token: &str, keys: &Keys, now: Seconds) -> Result<Identity, Refusal> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| Refusal::Forged)?;
        if matches!(header.alg, Algorithm::HS256 | Algorithm::HS384 | Algorithm::HS512) {
            return Err(Refusal::Forged);
        }
        let mut fitting = keys.0.iter().filter(|(id, _)| header.kid.is_none() || *id == header.kid);
        let claims = fitting.find_map(|(_, key)| signed_claims(token, key, header.alg));
        Identity::of_provider(token, claims.ok_or(Refusal::UnknownKey)?, now)
    }
}

/// `$key` is a key of `argocd-secret`, and `$name:key` one of a Secret that is labelled as part of Argo CD.
fn resolve_references(value: &mut Value, stored: &Stored) -> Result<(), String> {
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(|item| resolve_references(item, stored)),
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            let mut named = fields.iter_mut();
            named.try_for_each(|(name, field)| {
                resolve_references(field, stored).map_err(|cause| format!("{name} {cause}"))
            })
        }
        Value::String(text) => {
            let Some(reference) = text.strip_prefix('$') else { return Ok(()) };
            let found = match reference.split_once(':') {
                Some((name, key)) => stored.other_secrets.get(name).and_then(|data| data.get(key)),
                None => stored.secret.get(reference),
            };
            let missing = "refers to a key that is neither in argocd-secret nor, as $name:key, in a Secret \
                           labelled app.kubernetes.io/part-of: argocd";
            *text = String::from_utf8_lossy(found.ok_or(missing)?).trim().into();
            Ok(())
        }
        _ => Ok(()),
    }
}

/// The provider's public keys, each with its id.
#[derive(Default)]
pub struct Keys(Vec<(Option<String>, DecodingKey)>);

impl Keys {
    /// Passes over keys that are not for signatures, or of a kind that we do not know.
    pub fn from_set(set: &Value) -> Self {
        let signing = set["keys"].items().iter().filter(|key| key["use"] != "enc" && key["kty"] != "oct");
        let keys = signing.filter_map(|key| Jwk::deserialize(key).ok());
        Self(keys.filter_map(|key| Some((key.common.key_id.clone(), DecodingKey::from_jwk(&key).ok()?))).collect())
    }
}
