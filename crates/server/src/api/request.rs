//! What every handler is given: who asks, the operations, and the request's parameters.

use std::str::FromStr;

use axum::extract::{FromRequestParts, Query, RawPathParams};
use axum::http::header::ACCEPT;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tiphys_access::Caller;
use tiphys_model::ObjectExt;
use tiphys_operations::{AppRef, Error, Operations, PatchKind, Result};

use crate::{Code, Failure, Server};

pub(super) struct Call {
    pub operations: Operations,
    pub caller: Caller,
    /// Those of the path, and then those of the query.
    parameters: Vec<(String, String)>,
    pub wants_events: bool,
}

impl FromRequestParts<Server> for Call {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, server: &Server) -> Result<Self, Failure> {
        let caller = parts.extensions.get::<Caller>().cloned();
        let caller = caller.ok_or_else(|| Failure::new(Code::Unauthenticated, "no session information"))?;
        let path =
            RawPathParams::from_request_parts(parts, server).await.map_err(|it| Error::Invalid(it.body_text()))?;
        let Query(query) = Query::<Vec<_>>::try_from_uri(&parts.uri).map_err(|it| Error::Invalid(it.body_text()))?;
        let parameters = path.iter().map(|(name, value)| (name.into(), value.into())).chain(query).collect();
        let accepted = parts.headers.get(ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let wants_events = accepted.contains("text/event-stream");
        Ok(Self { operations: server.operations.clone(), caller, parameters, wants_events })
    }
}

impl Call {
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.parameters.iter().filter(move |(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    /// The values that say something, under any of these names.
    pub fn list(&self, names: &[&str]) -> Vec<String> {
        names.iter().flat_map(|name| self.all(name)).filter(|value| !value.is_empty()).map(String::from).collect()
    }

    /// Empty if it is absent.
    pub fn text(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    pub fn parsed<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let given = Some(self.text(name)).filter(|text| !text.is_empty());
        given.map(|text| text.parse().map_err(|_| Error::Invalid(format!("{name} cannot be {text:?}")))).transpose()
    }

    pub fn flag_or(&self, name: &str, default: bool) -> Result<bool> {
        match self.text(name) {
            "" => Ok(default),
            "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
            "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
            other => Err(Error::Invalid(format!("{name} must be true or false, not {other:?}"))),
        }
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        self.flag_or(name, false)
    }

    pub fn app(&self) -> AppRef {
        self.app_or(&Value::Null)
    }

    /// Some requests carry the namespace and the project in their body.
    pub fn app_or(&self, body: &Value) -> AppRef {
        let given =
            |name| Some(self.text(name)).filter(|text| !text.is_empty()).unwrap_or(body[name].text()).to_owned();
        AppRef { name: self.text("app").into(), namespace: given("appNamespace"), project: given("project") }
    }

    /// `given`, with the path's value at `pointer`. A body that says otherwise there is refused.
    pub fn named(&self, parameter: &str, pointer: &str, mut given: Value) -> Result<Value> {
        let (name, mut place) = (self.text(parameter), &mut given);
        for field in pointer.split('/') {
            if !place.is_object() && !place.is_null() {
                return Err(Error::Invalid(format!("the body has no place for {field}")));
            }
            place = &mut place[field];
        }
        if !["", name].contains(&place.text()) {
            return Err(Error::Invalid("the path and the body name different things".into()));
        }
        *place = name.into();
        Ok(given)
    }
}

/// The error names the field.
pub(super) fn read<T: DeserializeOwned>(body: &Value) -> Result<T> {
    tiphys_operations::typed("request", body)
}

/// Argo CD sends a patch as text, and names its type in one way for Applications and in another for their objects.
pub(super) fn patch(kind: &str, patch: &Value) -> Result<(PatchKind, Value)> {
    let kind = match kind {
        "" | "json" | "application/json-patch+json" => PatchKind::Json,
        "merge" | "application/merge-patch+json" => PatchKind::Merge,
        "application/strategic-merge-patch+json" => PatchKind::Strategic,
        other => return Err(Error::Invalid(format!("the patch type {other:?} is not json or merge"))),
    };
    let parsed = patch.as_str().map_or_else(|| Ok(patch.clone()), serde_json::from_str);
    Ok((kind, parsed.map_err(|cause| Error::Invalid(format!("the patch is not JSON: {cause}")))?))
}
