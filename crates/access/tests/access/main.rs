#![allow(clippy::unwrap_used)]

mod logins;
mod policy;
mod properties;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiphys_access::{Authority, Caller, Ended, Policy, Purpose, Refusal, Rules, Seconds, SecretData, Stored};
use tiphys_model::{AppProject, Strings};

const NOW: Seconds = 1_800_000_000;
const ISSUER: &str = "https://id.example.com";

/// A control namespace, and a clock.
#[derive(Clone)]
struct Hub {
    settings: Strings,
    policy: Strings,
    secret: Strings,
    projects: Vec<AppProject>,
    ended: Ended,
    now: Seconds,
}

struct Moment(Mutex<(Arc<Rules>, Seconds)>);

impl Authority for Moment {
    fn rules(&self) -> Arc<Rules> {
        self.0.lock().unwrap().0.clone()
    }

    fn now(&self) -> Seconds {
        self.0.lock().unwrap().1
    }
}

fn strings(pairs: &[(&str, &str)]) -> Strings {
    pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
}

fn project(name: &str, roles: Value) -> AppProject {
    serde_json::from_value(json!({"metadata": {"name": name}, "spec": {"roles": roles}})).unwrap()
}

impl Hub {
    fn new(policy: &str) -> Self {
        let oidc = format!("issuer: {ISSUER}\nclientID: cd");
        Self {
            settings: strings(&[("accounts.ada", "login, apiKey"), ("oidc.config", &oidc)]),
            policy: strings(&[("policy.csv", policy)]),
            secret: strings(&[("server.secretkey", "a key for tests")]),
            projects: Vec::new(),
            ended: Ended::default(),
            now: NOW,
        }
    }

    /// Sets a key in the object that its name belongs to.
    fn with(&self, key: &str, value: &str) -> Self {
        let mut hub = self.clone();
        let is_secret = ["password", "passwordMtime", "tokens", "secretkey"].iter().any(|end| key.ends_with(end));
        let is_policy = key.starts_with("policy.") || key == "scopes";
        let object = if is_secret {
            &mut hub.secret
        } else if is_policy {
            &mut hub.policy
        } else {
            &mut hub.settings
        };
        object.insert(key.into(), value.into());
        hub
    }

    fn rules(&self) -> Arc<Rules> {
        let secret: SecretData = self.secret.iter().map(|(key, value)| (key.clone(), value.clone().into())).collect();
        let others = BTreeMap::from([("sso".to_owned(), SecretData::from([("secret".into(), b"hush\n".into())]))]);
        let projects = self.projects.iter().collect();
        let stored = Stored { settings: &self.settings, secret: &secret, other_secrets: &others, projects };
        Rules::new(&stored, Policy::new(&self.policy, &self.projects).into(), self.ended.clone().into()).into()
    }

    fn moment(&self) -> Arc<Moment> {
        Moment(Mutex::new((self.rules(), self.now))).into()
    }

    fn admit(&self, token: &str) -> Result<Caller, Refusal> {
        let moment = self.moment();
        Caller::new(moment.clone(), moment.rules().identify(token, self.now)?)
    }

    fn refusal(&self, token: &str) -> String {
        self.admit(token).map(drop).unwrap_err().to_string()
    }

    fn sign(&self, purpose: Purpose, claims: Value) -> String {
        self.rules().key().unwrap().sign(purpose, &claims).unwrap()
    }

    fn session(&self, account: &str) -> String {
        let rules = self.rules();
        rules.open_session(account, &rules.accounts[account].hash, self.now).unwrap()
    }

    fn local(&self, account: &str) -> Caller {
        self.admit(&self.session(account)).unwrap()
    }

    fn member(&self, subject: &str, groups: &[&str]) -> Caller {
        let claims = json!({
            "iss": ISSUER, "aud": "cd", "sub": subject, "email": "eve@example.com", "groups": groups,
            "iat": NOW, "exp": NOW + 60,
        });
        self.admit(&self.sign(Purpose::ProviderSession, claims)).unwrap()
    }
}

/// A question is a resource, an action and an object, with spaces between them.
fn may(caller: &Caller, question: &str) -> bool {
    let words: Vec<_> = question.split(' ').collect();
    caller.may(words[0].parse().unwrap(), words[1].parse().unwrap(), words[2])
}

#[track_caller]
fn check(caller: &Caller, allowed: &[&str], denied: &[&str]) {
    allowed.iter().for_each(|question| assert!(may(caller, question), "should allow {question}"));
    denied.iter().for_each(|question| assert!(!may(caller, question), "should deny {question}"));
}
