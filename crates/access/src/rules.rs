//! All that decides who gets in, at one moment.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};
use tiphys_model::{AppProject, IssuedToken, Strings};

use crate::role_tokens::{self, vouches_for};
use crate::{
    Account, Ended, Identity, Kind, Options, Policy, Provider, Purpose, Refusal, Seconds, SecretData, SigningKey,
    random_id,
};

/// Its key in `argocd-secret`.
pub const SIGNING_KEY: &str = "server.secretkey";
const ISSUER: &str = "argocd";
/// A claim of our own, which ties a session to the password that opened it.
const PASSWORD_SEAL: &str = "pws";

/// What the control namespace holds.
pub struct Stored<'a> {
    /// `argocd-cm`.
    pub settings: &'a Strings,
    /// `argocd-secret`.
    pub secret: &'a SecretData,
    /// The Secrets that settings may refer to, by name.
    pub other_secrets: &'a BTreeMap<String, SecretData>,
    pub projects: Vec<&'a AppProject>,
}

pub struct Rules {
    pub policy: Arc<Policy>,
    pub options: Options,
    pub accounts: BTreeMap<String, Account>,
    pub provider: Result<Option<Provider>, String>,
    /// What the operator should mend.
    pub problems: Vec<String>,
    key: Option<SigningKey>,
    role_tokens: HashMap<String, Vec<IssuedToken>>,
    ended: Arc<Ended>,
}

impl Rules {
    pub fn new(stored: &Stored, policy: Arc<Policy>, ended: Arc<Ended>) -> Self {
        let closed =
            policy.unreadable.iter().map(|cause| format!("{cause}; nobody has any rights until that is mended"));
        let mut problems: Vec<_> = closed.chain(policy.warnings.clone()).collect();
        let provider = Provider::read(stored);
        problems.extend(provider.as_ref().err().cloned());
        let roles =
            stored.projects.iter().flat_map(|project| project.spec.roles.iter().map(move |role| (project, role)));
        let role_tokens = roles.map(|(project, role)| {
            (role_tokens::subject(&project.metadata.name, &role.name), role_tokens::listed(project, role))
        });
        Self {
            options: Options::new(stored.settings, &mut problems),
            accounts: Account::all(stored.settings, stored.secret, &mut problems),
            key: stored.secret.get(SIGNING_KEY).and_then(|secret| SigningKey::new(secret)),
            role_tokens: role_tokens.collect(),
            policy,
            provider,
            problems,
            ended,
        }
    }

    /// Rules that let nobody in.
    pub fn closed() -> Self {
        let (settings, secret, other_secrets) = &Default::default();
        Self::new(&Stored { settings, secret, other_secrets, projects: Vec::new() }, Arc::default(), Arc::default())
    }

    pub fn tokens_of_role(&self, subject: &str) -> &[IssuedToken] {
        self.role_tokens.get(subject).map_or(&[], Vec::as_slice)
    }

    pub fn key(&self) -> Result<&SigningKey, String> {
        let missing = || format!("argocd-secret has no {SIGNING_KEY}; Tiphys makes one when it starts, if it may");
        self.key.as_ref().ok_or_else(missing)
    }

    pub fn provider(&self) -> Option<&Provider> {
        self.provider.as_ref().ok()?.as_ref()
    }

    /// The holder of a token that was signed with our key.
    pub fn identify(&self, token: &str, now: Seconds) -> Result<Identity, Refusal> {
        let key = self.key.as_ref().ok_or(Refusal::Forged)?;
        let identity = match key.open(Purpose::Local, token) {
            Ok(claims) if claims["iss"] == ISSUER => Identity::local(token, claims, now)?,
            _ => Identity::of_provider(token, key.open(Purpose::ProviderSession, token)?, now)?,
        };
        Ok(Identity { signer: Some(key.fingerprint.clone()), ..identity })
    }

    /// Whether the login still holds.
    pub fn admit(&self, identity: &Identity, now: Seconds) -> Result<(), Refusal> {
        let demand =
            |holds: bool, otherwise: &str| if holds { Ok(()) } else { Err(Refusal::Invalid(otherwise.into())) };
        if identity.has_expired(now) {
            return Err(Refusal::Expired);
        }
        if identity.signer.is_some() && identity.signer.as_ref() != self.key.as_ref().map(|key| &key.fingerprint) {
            return Err(Refusal::Forged);
        }
        let is_in = |tokens: &[IssuedToken]| tokens.iter().any(|entry| vouches_for(entry, identity));
        let (revoked, ended) = ("the token has been revoked", "the session has ended; log in again");
        match identity.kind {
            Kind::Anonymous => self.options.anonymous.then_some(()).ok_or(Refusal::NoToken),
            Kind::Role => demand(is_in(self.tokens_of_role(&identity.subject)), revoked),
            Kind::Provider => {
                let provider = self.provider().filter(|provider| provider.has_issued(&identity.claims));
                let is_for_us = provider.ok_or(Refusal::Forged)?.accepts_audience(&identity.claims);
                demand(is_for_us, "the token's audience is not among allowedAudiences")?;
                demand(!self.ended.covers(identity), ended)
            }
            Kind::Session | Kind::ApiKey => {
                let account = self.accounts.get(&identity.subject).filter(|account| account.enabled);
                let account = account.ok_or_else(|| Refusal::Invalid("the account is disabled or gone".into()))?;
                let seal = identity.claim(PASSWORD_SEAL);
                let is_same = seal.is_empty() || self.key.as_ref().is_some_and(|key| key.seal(&account.hash) == seal);
                let is_newer = account.password_changed_at <= Some(identity.issued_at);
                demand(is_same && is_newer, "the account's password has changed since the token was issued")?;
                if identity.kind == Kind::Session {
                    demand(account.can_log_in, "the account does not have the login capability")?;
                    demand(!self.ended.covers(identity), ended)
                } else {
                    demand(account.can_have_tokens, "the account does not have the apiKey capability")?;
                    demand(is_in(&account.tokens), revoked)
                }
            }
        }
    }

    /// For an account whose password, with this hash, has just been checked.
    pub fn open_session(&self, account: &str, hash: &str, now: Seconds) -> Result<String, String> {
        let entry = Self::entry("", self.options.session_seconds, now)?;
        let mut claims = local_claims(&format!("{account}:login"), &entry);
        claims[PASSWORD_SEAL] = self.key()?.seal(hash).into();
        self.key()?.sign(Purpose::Local, &claims)
    }

    /// A session that lasts as long as the ID token, and holds only what is needed of it.
    pub fn open_provider_session(&self, identity: &Identity, id_token: &str) -> Result<String, String> {
        let always = ["iss", "aud", "sub", "federated_claims", "email", "iat", "exp"];
        let names = always.into_iter().chain(self.policy.scopes.iter().map(String::as_str));
        let mut claims: Value = names.filter_map(|name| Some((name, identity.claims.get(name)?.clone()))).collect();
        claims["jti"] = random_id()?.into();
        if self.provider().is_some_and(|provider| provider.logout_url.contains("{{token}}")) {
            claims["id_token"] = id_token.into();
        }
        self.key()?.sign(Purpose::ProviderSession, &claims)
    }

    /// What is stored of a new token. An empty `id` is made up, and a `lifetime` of 0 has no end.
    pub fn entry(id: &str, lifetime: Seconds, now: Seconds) -> Result<IssuedToken, String> {
        let id = if id.is_empty() { random_id()? } else { id.into() };
        Ok(IssuedToken { iat: now, exp: if lifetime > 0 { now.saturating_add(lifetime) } else { 0 }, id })
    }

    /// An API key or a role's token. It works once its entry is stored.
    pub fn sign_token(&self, subject: &str, entry: &IssuedToken) -> Result<String, String> {
        self.key()?.sign(Purpose::Local, &local_claims(subject, entry))
    }
}

fn local_claims(subject: &str, entry: &IssuedToken) -> Value {
    let mut claims = json!({"iss": ISSUER, "sub": subject, "nbf": entry.iat, "iat": entry.iat, "jti": entry.id});
    if entry.exp != 0 {
        claims["exp"] = entry.exp.into();
    }
    claims
}
