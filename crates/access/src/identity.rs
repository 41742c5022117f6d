//! What a token with a good signature says of its holder.

use serde_json::Value;
use tiphys_model::ObjectExt;

use crate::Seconds;
use crate::signing::digest;

/// How far another machine's clock may be ahead of ours.
const CLOCK_SKEW: Seconds = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Anonymous,
    /// A local account that gave its password.
    Session,
    ApiKey,
    /// A token of a project's role.
    Role,
    /// A user of the OIDC provider.
    Provider,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("no session information: log in, or send a token as `Authorization: Bearer`")]
    NoToken,
    #[error("invalid session: the token is malformed, or was not signed for this installation")]
    Forged,
    /// The provider's keys may have changed since they were fetched.
    #[error("invalid session: the token is signed with a key that the provider does not list")]
    UnknownKey,
    #[error("invalid session: the token has expired")]
    Expired,
    #[error("invalid session: {0}")]
    Invalid(String),
}

#[derive(Clone)]
pub struct Identity {
    pub kind: Kind,
    pub subject: String,
    pub issued_at: Seconds,
    pub expires_at: Option<Seconds>,
    pub(crate) claims: Value,
    /// Tells this token from every other, whatever its signature looks like.
    pub(crate) fingerprint: String,
    /// That of the key that signed it, if the key is ours.
    pub(crate) signer: Option<String>,
}

impl Identity {
    pub fn anonymous() -> Self {
        let (subject, fingerprint, claims) = Default::default();
        Self { kind: Kind::Anonymous, subject, issued_at: 0, expires_at: None, claims, fingerprint, signer: None }
    }

    /// One of Argo CD's own tokens, whose subject says what kind it is.
    pub(crate) fn local(token: &str, claims: Value, now: Seconds) -> Result<Self, Refusal> {
        let subject = claims["sub"].text().to_owned();
        let (kind, name) = match subject.split(':').collect::<Vec<_>>()[..] {
            ["proj", _, _] => (Kind::Role, subject.as_str()),
            [name, "login"] => (Kind::Session, name),
            [name] | [name, "apiKey"] => (Kind::ApiKey, name),
            _ => return Err(Refusal::Forged),
        };
        Self::new(kind, name.into(), token, claims, now)
    }

    pub(crate) fn of_provider(token: &str, claims: Value, now: Seconds) -> Result<Self, Refusal> {
        // Dex's own subject is opaque, and this is the one that its upstream knows.
        let upstream = Some(claims["federated_claims"]["user_id"].text()).filter(|id| !id.is_empty());
        let identity = Self::new(Kind::Provider, upstream.unwrap_or(claims["sub"].text()).into(), token, claims, now)?;
        identity.expires_at.map(|_| identity).ok_or_else(|| Refusal::Invalid("the token has no exp claim".into()))
    }

    fn new(kind: Kind, subject: String, token: &str, claims: Value, now: Seconds) -> Result<Self, Refusal> {
        let time = |name| match &claims[name] {
            Value::Null => Ok(None),
            value => value.as_f64().map(|seconds| Some(seconds as Seconds)).ok_or(Refusal::Forged),
        };
        let issued_at = time("iat")?.filter(|_| !subject.is_empty()).ok_or(Refusal::Forged)?;
        if time("nbf")? > Some(now + CLOCK_SKEW) {
            return Err(Refusal::Invalid("the token is not valid yet".into()));
        }
        let fingerprint = digest(token.rsplit_once('.').map_or(token, |(signed, _)| signed).as_bytes());
        Ok(Self { kind, subject, issued_at, expires_at: time("exp")?, claims, fingerprint, signer: None })
    }

    pub fn claim(&self, name: &str) -> &str {
        self.claims[name].text()
    }

    pub fn name(&self) -> &str {
        match (self.kind, self.claim("email")) {
            (Kind::Anonymous, _) => "anonymous",
            (Kind::Provider, email) if !email.is_empty() => email,
            _ => &self.subject,
        }
    }

    /// The project and the role, for a token of one.
    pub fn role(&self) -> Option<(&str, &str)> {
        self.subject.strip_prefix("proj:").filter(|_| self.kind == Kind::Role)?.split_once(':')
    }

    pub fn has_expired(&self, now: Seconds) -> bool {
        self.expires_at.is_some_and(|end| end <= now)
    }

    pub(crate) fn values_of(&self, scopes: &[String]) -> Vec<String> {
        let values = scopes.iter().flat_map(|scope| one_or_many(&self.claims[scope]));
        values.map(String::from).collect()
    }

    /// Takes these claims from what the provider's UserInfo endpoint says of the same subject.
    pub fn add_user_info(&mut self, info: &Value, scopes: &[String]) -> Result<(), Refusal> {
        if info["sub"] != self.claims["sub"] {
            return Err(Refusal::Invalid("the provider's user info is about someone else".into()));
        }
        let names = scopes.iter().filter(|name| *name != "iss" && !info[name].is_null());
        names.for_each(|name| self.claims[name] = info[name].clone());
        Ok(())
    }
}

pub(crate) fn one_or_many(claim: &Value) -> impl Iterator<Item = &str> {
    claim.as_str().into_iter().chain(claim.items().iter().filter_map(Value::as_str))
}
