//! A repository in Argo CD's JSON and in its Secret: what may be shown, and when stored credentials carry over.

use serde_json::{Map, Value};
use tiphys_model::redact_url;

use super::{Data, text};
use crate::{Error, Result, store};

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Plain,
    /// It decides who receives the credentials.
    Route,
    /// It goes with a credential.
    Login,
    Credential,
    Unsupported,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Text,
    Flag,
    Number,
}

/// Each has the same name in the JSON and in the Secret.
const FIELDS: [(&str, Form, Role); 24] = [
    ("name", Form::Text, Role::Plain),
    ("project", Form::Text, Role::Plain),
    ("type", Form::Text, Role::Plain),
    ("enableOCI", Form::Flag, Role::Plain),
    ("forceHttpBasicAuth", Form::Flag, Role::Plain),
    ("depth", Form::Number, Role::Plain),
    ("proxy", Form::Text, Role::Route),
    ("noProxy", Form::Text, Role::Route),
    ("insecure", Form::Flag, Role::Route),
    ("insecureIgnoreHostKey", Form::Flag, Role::Route),
    ("insecureOCIForceHttp", Form::Flag, Role::Route),
    ("githubAppEnterpriseBaseUrl", Form::Text, Role::Route),
    ("username", Form::Text, Role::Login),
    ("githubAppID", Form::Number, Role::Login),
    ("githubAppInstallationID", Form::Number, Role::Login),
    ("password", Form::Text, Role::Credential),
    ("bearerToken", Form::Text, Role::Credential),
    ("sshPrivateKey", Form::Text, Role::Credential),
    ("tlsClientCertData", Form::Text, Role::Credential),
    ("tlsClientCertKey", Form::Text, Role::Credential),
    ("githubAppPrivateKey", Form::Text, Role::Credential),
    ("enableLfs", Form::Flag, Role::Unsupported),
    ("useAzureWorkloadIdentity", Form::Flag, Role::Unsupported),
    ("gcpServiceAccountKey", Form::Text, Role::Unsupported),
];
/// What a client may send back, and that says nothing.
const REPORTED: [&str; 4] = ["repo", "url", "connectionState", "inheritedCreds"];

fn keys(role: Role) -> impl Iterator<Item = &'static str> {
    FIELDS.iter().filter(move |field| field.2 == role).map(|field| field.0)
}

fn value(data: &Data, key: &str) -> Option<Value> {
    let (text, form) = (text(data, key), FIELDS.iter().find(|field| field.0 == key)?.1);
    match form {
        Form::Text => Some(text.into()).filter(|text: &Value| text != ""),
        Form::Flag => matches!(text.to_lowercase().as_str(), "1" | "t" | "true").then_some(true.into()),
        Form::Number => text.parse::<i64>().ok().filter(|number| *number != 0).map(Value::from),
    }
}

fn has(data: &Data, role: Role) -> bool {
    keys(role).any(|key| value(data, key).is_some())
}

/// Whether it has credentials of its own, and so takes none from a template.
pub(super) fn has_credentials(data: &Data) -> bool {
    keys(Role::Credential).chain(["username"]).any(|key| key != "tlsClientCertKey" && value(data, key).is_some())
}

pub(super) fn has_route(data: &Data) -> bool {
    has(data, Role::Route)
}

/// Some services take a token as the user name, so that is not shown either.
pub(super) fn shown(data: &Data) -> Map<String, Value> {
    let is_shown = |(key, form, role): &&(&str, Form, Role)| match role {
        Role::Credential => false,
        Role::Unsupported => *form == Form::Flag,
        _ => *key != "username",
    };
    let fields = FIELDS.iter().filter(is_shown).filter_map(|(key, ..)| Some((key.to_string(), value(data, key)?)));
    let mut shown: Map<_, _> = fields.collect();
    shown.entry("proxy").and_modify(|proxy| *proxy = redact_url(&text(data, "proxy")).into());
    shown
}

pub(super) fn read(url: &str, given: &Value) -> Result<Data> {
    let mut data = Data::from([("url".into(), url.into())]);
    for (key, value) in given.as_object().into_iter().flatten().filter(|(key, _)| !REPORTED.contains(&key.as_str())) {
        let Some(value) = store::essence(value).filter(|value| value != 0) else { continue };
        let stored = match (FIELDS.iter().find(|field| field.0 == key), value) {
            (None | Some((.., Role::Unsupported)), _) => return Err(Error::Unsupported(key.clone())),
            (Some((_, Form::Text, Role::Credential)), Value::String(text)) => text,
            (Some((_, Form::Text, _)), Value::String(text)) => text.trim().into(),
            (Some((_, Form::Number, _)), Value::String(text)) if text.parse::<i64>().is_ok() => text,
            (Some((_, Form::Flag, _)), value @ Value::Bool(_)) => value.to_string(),
            (Some((_, Form::Number, _)), value @ Value::Number(_)) => value.to_string(),
            _ => return Err(Error::Invalid(format!("{key} has the wrong type"))),
        };
        data.insert(key.clone(), stored.into());
    }
    match text(&data, "type").as_str() {
        "" | "git" | "helm" | "oci" => Ok(data),
        other => Err(Error::Invalid(format!("the type {other:?} is not git, helm or oci"))),
    }
}

pub(super) fn are_alike(a: &Data, b: &Data) -> bool {
    let read = |data, key| value(data, key).filter(|value| key != "type" || value != "git");
    FIELDS.iter().all(|(key, ..)| read(a, key) == read(b, key))
}

/// The data to store. A client cannot send back what it was never shown, so that stays unless the route changes.
pub(super) fn revised(stored: &Data, mut given: Data) -> Result<Data> {
    let keep = |given: &mut Data, key: &str| given.extend(stored.get(key).map(|value| (key.into(), value.clone())));
    let is_known = |key: &str| FIELDS.iter().any(|field| field.0 == key);
    stored.keys().filter(|key| !is_known(key) && *key != "url").for_each(|key| keep(&mut given, key));
    if text(&given, "proxy") == redact_url(&text(stored, "proxy")) {
        keep(&mut given, "proxy");
    }
    let is_same_route = keys(Role::Route).all(|key| value(stored, key) == value(&given, key));
    let brings_own = has(&given, Role::Credential) || (!has(stored, Role::Credential) && has_credentials(&given));
    let url_has_secret = redact_url(&text(stored, "url")) != text(stored, "url");
    if brings_own || !(has_credentials(stored) || url_has_secret) {
        return Ok(given);
    }
    if !is_same_route {
        return Err(Error::invalid("the proxy or the TLS settings change, so give the credentials again"));
    }
    let absent: Vec<_> = keys(Role::Login).filter(|key| !given.contains_key(*key)).collect();
    keys(Role::Credential).chain(absent).chain(["url"]).for_each(|key| keep(&mut given, key));
    Ok(given)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const URL: &str = "https://example.test/fleet";

    fn stored() -> Data {
        read(URL, &json!({"username": "bot", "password": "hush-hush", "proxy": "http://me:hush@proxy:3128"})).unwrap()
    }

    #[test]
    fn what_was_shown_can_be_sent_back() {
        let shown = Value::from(shown(&stored()));
        assert_eq!(shown, json!({"proxy": "http://proxy:3128"}));
        assert_eq!(revised(&stored(), read(URL, &shown).unwrap()), Ok(stored()));
    }

    #[test]
    fn stored_credentials_take_no_new_route() {
        for (key, form, _) in FIELDS.iter().filter(|field| field.2 == Role::Route) {
            let mut given = Value::from(shown(&stored()));
            given[key] = if *form == Form::Flag { json!(true) } else { json!("http://other") };
            assert!(revised(&stored(), read(URL, &given).unwrap()).is_err(), "{key}");
            given["password"] = "new".into();
            assert_eq!(revised(&stored(), read(URL, &given).unwrap()).unwrap()["password"], b"new");
        }
    }

    #[test]
    fn what_is_not_implemented_is_named() {
        assert_eq!(read(URL, &json!({"enableLfs": true})), Err(Error::Unsupported("enableLfs".into())));
        assert!(read(URL, &json!({"enableLfs": false, "depth": 0})).is_ok());
    }
}
