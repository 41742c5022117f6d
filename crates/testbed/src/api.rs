//! A small blocking JSON client for one API server.
//!
//! A kind is written with its API version: `"v1/ConfigMap"`, `"apps/v1/Deployment"`. An empty namespace means a
//! cluster-scoped object or, in a listing, all namespaces.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use reqwest::{Certificate, Client, Method, RequestBuilder, Response};
use serde_json::{Value, json};

use crate::background::finish;
use crate::eventually;

pub(crate) const MERGE_PATCH: &str = "application/merge-patch+json";
const JSON: &str = "application/json";

/// An error status from the API server. Reach it with `anyhow::Error::downcast_ref`.
#[derive(Debug)]
pub struct Refusal {
    pub code: u16,
    pub message: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.code, self.message)
    }
}

impl std::error::Error for Refusal {}

#[derive(Clone)]
struct Resource {
    plural: String,
    namespaced: bool,
}

#[derive(Clone)]
pub struct Api {
    http: Client,
    url: String,
    token: String,
    resources: Arc<Mutex<HashMap<String, Resource>>>,
}

impl Api {
    pub(crate) fn new(url: &str, token: &str, ca_pem: &str) -> Result<Self> {
        let authority = Certificate::from_pem(ca_pem.as_bytes())?;
        let http = Client::builder().no_proxy().tls_certs_only([authority]).user_agent("testbed").build()?;
        Ok(Self { http, url: url.to_owned(), token: token.to_owned(), resources: Arc::default() })
    }

    /// Server-side apply as the field manager `testbed`, taking over conflicting fields.
    pub fn apply(&self, object: &Value) -> Result<Value> {
        let path = format!("{}/{}?fieldManager=testbed&force=true", self.collection_of(object)?, name_of(object));
        self.exchange(Method::PATCH, &path, "application/apply-patch+yaml", object)
    }

    pub fn create(&self, object: &Value) -> Result<Value> {
        self.post(&self.collection_of(object)?, object)
    }

    pub fn create_namespace(&self, name: &str) -> Result<Value> {
        self.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}))
    }

    /// Applies a CustomResourceDefinition, and returns once objects of its kind can be written.
    pub fn define(&self, definition: &Value) -> Result<()> {
        self.apply(definition)?;
        let spec = &definition["spec"];
        let kind =
            format!("{}/{}/{}", text(&spec["group"]), text(&spec["versions"][0]["name"]), text(&spec["names"]["kind"]));
        eventually(&format!("{kind} to be served"), || Ok(unless_absent(self.list(&kind, ""))?.map(drop)))
    }

    /// `None` if the object, or its kind, does not exist.
    pub fn get(&self, kind: &str, namespace: &str, name: &str) -> Result<Option<Value>> {
        unless_absent(self.path(kind, namespace, name).and_then(|path| self.read(&path)))
    }

    pub fn list(&self, kind: &str, namespace: &str) -> Result<Vec<Value>> {
        Ok(serde_json::from_value(self.read(&self.collection(kind, namespace)?)?["items"].take())?)
    }

    /// A JSON merge patch. `name` may end in a subresource, as in `web/status`.
    pub fn patch(&self, kind: &str, namespace: &str, name: &str, patch: &Value) -> Result<Value> {
        self.exchange(Method::PATCH, &self.path(kind, namespace, name)?, MERGE_PATCH, patch)
    }

    /// Asks for deletion, without waiting for finalizers or dependents.
    pub fn delete(&self, kind: &str, namespace: &str, name: &str) -> Result<()> {
        let options = json!({"propagationPolicy": "Background"});
        self.exchange(Method::DELETE, &self.path(kind, namespace, name)?, JSON, &options).map(drop)
    }

    pub fn post(&self, path: &str, body: &Value) -> Result<Value> {
        self.exchange(Method::POST, path, JSON, body)
    }

    /// The body at any path, such as `/metrics`.
    pub fn read_text(&self, path: &str) -> Result<String> {
        let request = self.request(Method::GET, path);
        finish(async { Ok(send(request).await?.text().await?) }).with_context(|| format!("GET {path}"))
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token)
    }

    fn read(&self, path: &str) -> Result<Value> {
        Ok(serde_json::from_str(&self.read_text(path)?)?)
    }

    fn exchange(&self, method: Method, path: &str, content_type: &str, body: &Value) -> Result<Value> {
        let request = self.request(method.clone(), path).header("content-type", content_type).body(body.to_string());
        finish(async { Ok(send(request).await?.json().await?) }).with_context(|| format!("{method} {path}"))
    }

    fn path(&self, kind: &str, namespace: &str, name: &str) -> Result<String> {
        Ok(format!("{}/{name}", self.collection(kind, namespace)?))
    }

    fn collection_of(&self, object: &Value) -> Result<String> {
        let kind = format!("{}/{}", text(&object["apiVersion"]), text(&object["kind"]));
        self.collection(&kind, text(&object["metadata"]["namespace"]))
    }

    fn collection(&self, kind: &str, namespace: &str) -> Result<String> {
        let (version, bare_kind) = kind.rsplit_once('/').with_context(|| format!("{kind} lacks its API version"))?;
        let base = if version == "v1" { "/api/v1".to_owned() } else { format!("/apis/{version}") };
        let known = self.resources.lock().get(kind).cloned();
        let Resource { plural, namespaced } = known.map_or_else(|| self.discover(&base, bare_kind), Ok)?;
        self.resources.lock().insert(kind.to_owned(), Resource { plural: plural.clone(), namespaced });
        Ok(if namespaced && !namespace.is_empty() {
            format!("{base}/namespaces/{namespace}/{plural}")
        } else {
            format!("{base}/{plural}")
        })
    }

    fn discover(&self, base: &str, kind: &str) -> Result<Resource> {
        let listing = self.read(base)?;
        let mut resources = listing["resources"].as_array().into_iter().flatten();
        let found = resources
            .find(|resource| resource["kind"] == kind && !text(&resource["name"]).contains('/'))
            .ok_or_else(|| Refusal { code: 404, message: format!("{base} has no kind {kind}") })?;
        Ok(Resource { plural: text(&found["name"]).to_owned(), namespaced: found["namespaced"] == true })
    }
}

pub(crate) async fn send(request: RequestBuilder) -> Result<Response> {
    let response = request.send().await?;
    if response.status().is_success() {
        return Ok(response);
    }
    Err(Refusal { code: response.status().as_u16(), message: response.text().await? }.into())
}

/// The lines of a watch, each a JSON value.
pub(crate) struct Lines {
    response: Response,
    unread: Vec<u8>,
}

impl Lines {
    pub fn new(response: Response) -> Self {
        Self { response, unread: Vec::new() }
    }

    pub async fn next(&mut self) -> Result<Option<Value>> {
        loop {
            if let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                return Ok(Some(serde_json::from_slice(self.unread.drain(..=end).as_slice())?));
            }
            let Some(chunk) = self.response.chunk().await? else { return Ok(None) };
            self.unread.extend_from_slice(&chunk);
        }
    }
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn name_of(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

fn unless_absent<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.downcast_ref().is_some_and(|refusal: &Refusal| refusal.code == 404) => Ok(None),
        other => other.map(Some),
    }
}
