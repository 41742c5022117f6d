//! The variables that a plugin's commands get.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use tiphys_model::{PluginParameter, Strings};

/// Names and values. Of two with one name, the later counts. It may hold credentials, so it cannot be printed.
#[derive(Clone, Default)]
pub struct Environment(pub Vec<(String, String)>);

/// In the order in which Argo CD writes the fields.
#[derive(Serialize)]
struct Written<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    string: Option<&'a String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    map: Option<&'a Strings>,
    #[serde(skip_serializing_if = "Option::is_none")]
    array: Option<&'a Vec<String>>,
}

/// `ARGOCD_APP_PARAMETERS`, and a `PARAM_` variable for each string, element and entry.
pub fn parameter_variables(parameters: &[PluginParameter]) -> Vec<(String, String)> {
    let (mut written, mut variables) = (Vec::new(), Vec::new());
    for PluginParameter { name, string, array, map, .. } in parameters {
        written.push(Written { name, string: string.as_ref(), map: map.as_ref(), array: array.as_ref() });
        let stem = format!("PARAM_{}", shouted(name));
        variables.extend(string.iter().map(|value| (stem.clone(), value.clone())));
        variables.extend(map.iter().flatten().map(|(key, value)| (format!("{stem}_{}", shouted(key)), value.clone())));
        variables.extend(array.iter().flatten().enumerate().map(|(at, value)| (format!("{stem}_{at}"), value.clone())));
    }
    let json = serde_json::to_string(&Some(written).filter(|all| !all.is_empty())).unwrap_or_default();
    variables.insert(0, ("ARGOCD_APP_PARAMETERS".into(), json));
    variables
}

/// Makes `git` log in at the server of `repository`, and at no other.
pub fn git_variables(repository: &str, user: &str, password: &SecretString) -> Environment {
    let Ok(address) = url::Url::parse(repository) else { return Environment::default() };
    let login = BASE64_STANDARD.encode(format!("{user}:{}", password.expose_secret()));
    Environment(vec![
        ("GIT_CONFIG_COUNT".into(), "1".into()),
        ("GIT_CONFIG_KEY_0".into(), format!("http.{}/.extraHeader", address.origin().ascii_serialization())),
        ("GIT_CONFIG_VALUE_0".into(), format!("Authorization: Basic {login}")),
        ("GIT_TERMINAL_PROMPT".into(), "0".into()),
    ])
}

fn shouted(name: &str) -> String {
    name.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter.to_ascii_uppercase() } else { '_' }).collect()
}
