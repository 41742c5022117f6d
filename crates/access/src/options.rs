//! What `argocd-cm` says about logins and rights, besides the accounts and the provider.

use serde::de::DeserializeOwned;
use tiphys_model::{Strings, parse_duration};

use crate::Seconds;

const DAY: Seconds = 86_400;

pub struct Options {
    pub anonymous: bool,
    /// 0 if sessions do not expire.
    pub session_seconds: Seconds,
    pub password_pattern: String,
    /// `url`, and then `additionalUrls`, with no slash at the end.
    pub urls: Vec<String>,
    pub(crate) objects_inherit_rights: bool,
    pub(crate) other_revision_is_override: bool,
}

impl Options {
    /// A switch that cannot be read takes the position that grants less.
    pub(crate) fn new(settings: &Strings, problems: &mut Vec<String>) -> Self {
        let text = |key| settings.get(key).map_or("", |value: &String| value.trim());
        let mut switch = |key, default, safe| match flag(settings, key) {
            Ok(given) => given.unwrap_or(default),
            Err(cause) => {
                problems.push(format!("{cause}; it counts as {safe}"));
                safe
            }
        };
        let objects_inherit_rights = !switch("server.rbac.disableApplicationFineGrainedRBACInheritance", true, true);
        let other_revision_is_override =
            switch("application.sync.requireOverridePrivilegeForRevisionSync", false, true);
        let session_seconds = duration(text("users.session.duration")).unwrap_or_else(|cause| {
            problems.push(format!("argocd-cm: users.session.duration: {cause}; sessions last 24h"));
            DAY
        });
        let others = from_yaml::<Vec<String>>("argocd-cm: additionalUrls", text("additionalUrls"));
        let others = others.map_err(|cause| problems.push(cause)).ok().flatten().unwrap_or_default();
        let urls = [text("url")].into_iter().chain(others.iter().map(String::as_str)).filter(|url| !url.is_empty());
        let pattern = Some(text("passwordPattern")).filter(|pattern| !pattern.is_empty());
        Self {
            // Argo CD takes no other spelling here.
            anonymous: text("users.anonymous.enabled") == "true",
            session_seconds,
            password_pattern: pattern.unwrap_or("^.{8,32}$").into(),
            urls: urls.map(|url| url.trim_end_matches('/').into()).collect(),
            objects_inherit_rights,
            other_revision_is_override,
        }
    }

    pub fn check_password(&self, password: &str) -> Result<(), String> {
        let pattern = &self.password_pattern;
        let regex = regex::Regex::new(pattern).map_err(|_| "argocd-cm: passwordPattern is not a regular expression")?;
        if password.is_empty() || password.len() > crate::MOST_PASSWORD_BYTES {
            return Err(format!("a password has 1 to {} bytes", crate::MOST_PASSWORD_BYTES));
        }
        regex.is_match(password).then_some(()).ok_or_else(|| format!("the new password must match {pattern}"))
    }
}

fn duration(text: &str) -> Result<Seconds, String> {
    match text.strip_suffix('d').and_then(|days| days.parse::<u32>().ok()) {
        _ if text.is_empty() => Ok(DAY),
        Some(days) => Ok(Seconds::from(days) * DAY),
        None => Ok(parse_duration(text)?.as_secs_f64().ceil() as Seconds),
    }
}

/// A switch of `argocd-cm`, in the spellings that Go reads.
pub(crate) fn flag(settings: &Strings, key: &str) -> Result<Option<bool>, String> {
    match settings.get(key).map_or("", |value| value.trim()).to_lowercase().as_str() {
        "" => Ok(None),
        "true" | "t" | "1" => Ok(Some(true)),
        "false" | "f" | "0" => Ok(Some(false)),
        other => Err(format!("argocd-cm: {key} is {other:?}, and must be true or false")),
    }
}

pub(crate) fn from_yaml<T: DeserializeOwned>(key: &str, text: &str) -> Result<Option<T>, String> {
    let read = tiphys_yaml::parse(text).map_err(|cause| cause.to_string());
    let read = read.and_then(|value| serde_json::from_value(value).map_err(|cause| cause.to_string()));
    read.map_err(|cause| format!("{key}: {cause}"))
}
