//! A cluster's `config`: what of it may be shown, and when stored credentials carry over into a new one.

use serde_json::{Value, json};
use tiphys_model::{ObjectExt, redact_url};

use crate::{Error, Result, store};

const CREDENTIALS: [&str; 6] = [
    "/bearerToken",
    "/username",
    "/password",
    "/execProviderConfig",
    "/tlsClientConfig/certData",
    "/tlsClientConfig/keyData",
];
/// Whatever decides who receives the credentials.
const ROUTE: [&str; 4] = ["/proxyUrl", "/tlsClientConfig/insecure", "/tlsClientConfig/serverName", CERTIFICATES];
const CERTIFICATES: &str = "/tlsClientConfig/caData";
const AWS: &str = "/awsAuthConfig";

fn at(config: &Value, pointer: &str) -> Option<Value> {
    store::essence(config.pointer(pointer)?)
}

fn put(config: &mut Value, pointer: &str, value: Option<Value>) {
    let Some(value) = value else { return };
    *pointer.split('/').skip(1).fold(config, |within, field| &mut within[field]) = value;
}

pub(super) fn shown(stored: &Value) -> Value {
    let mut shown = json!({"tlsClientConfig": {"insecure": false}});
    for pointer in [AWS, "/disableCompression", "/tlsClientConfig/insecure", "/tlsClientConfig/serverName"] {
        put(&mut shown, pointer, at(stored, pointer));
    }
    put(&mut shown, "/proxyUrl", at(stored, "/proxyUrl").map(|url| redact_url(url.text()).into()));
    shown
}

/// The config to store. A client cannot send back what it was never shown, so that stays unless the route changes.
pub(super) fn revised(stored: &Value, given: &Value, is_same_server: bool) -> Result<Value> {
    if ![given, &given["tlsClientConfig"]].iter().all(|part| part.is_object() || part.is_null()) {
        return Err(Error::invalid("config and its tlsClientConfig must be objects"));
    }
    let mut config = if given.is_null() { json!({}) } else { given.clone() };
    let brings_own = CREDENTIALS.iter().chain([&AWS]).any(|pointer| at(given, pointer).is_some());
    if is_same_server && at(given, "/proxyUrl") == at(&shown(stored), "/proxyUrl") {
        put(&mut config, "/proxyUrl", at(stored, "/proxyUrl"));
    }
    if is_same_server && at(given, CERTIFICATES).is_none() && at(given, "/tlsClientConfig/insecure").is_none() {
        put(&mut config, CERTIFICATES, at(stored, CERTIFICATES));
    }
    if brings_own || CREDENTIALS.iter().chain([&AWS]).all(|pointer| at(stored, pointer).is_none()) {
        return Ok(config);
    }
    if !is_same_server || ROUTE.iter().any(|pointer| at(stored, pointer) != at(&config, pointer)) {
        return Err(Error::invalid("the server, the proxy or the TLS settings change, so give the credentials again"));
    }
    CREDENTIALS.iter().chain([&AWS]).for_each(|pointer| put(&mut config, pointer, at(stored, pointer)));
    Ok(config)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored() -> Value {
        json!({"bearerToken": "hush", "proxyUrl": "http://me:hush@proxy:3128", "tlsClientConfig": {"caData": "Q0E="}})
    }

    #[test]
    fn what_was_shown_can_be_sent_back() {
        assert!(!shown(&stored()).to_string().contains("hush"));
        assert_eq!(store::essence(&revised(&stored(), &shown(&stored()), true).unwrap()), Some(stored()));
    }

    #[test]
    fn stored_credentials_take_no_new_route() {
        assert!(revised(&stored(), &shown(&stored()), false).is_err());
        for (pointer, value) in
            ROUTE.into_iter().zip([json!("http://other"), json!(true), json!("other"), json!("T1RIRVI=")])
        {
            let mut given = shown(&stored());
            put(&mut given, pointer, Some(value));
            assert!(revised(&stored(), &given, true).is_err(), "{pointer}");
            given["bearerToken"] = "new".into();
            assert_eq!(revised(&stored(), &given, true).unwrap()["bearerToken"], "new");
        }
    }
}
