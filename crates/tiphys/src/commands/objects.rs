//! Reads and writes single objects of the few kinds that installing and registering use.

use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};
use http::Method;
use serde_json::{Value, json};
use tiphys_bootstrap::key_of;
use tiphys_cluster::{Call, Client, Error, Mode, Resource, encode};
use tiphys_model::ObjectExt;

const POLL: Duration = Duration::from_millis(100);

pub struct Objects {
    pub client: Client,
    /// The name under which the API server records our fields.
    pub manager: String,
}

impl Objects {
    /// The live object with the kind, namespace and name of `object`.
    pub async fn get(&self, object: &Value) -> anyhow::Result<Option<Value>> {
        match self.client.json(&Call::get(path(object))).await {
            Err(error) if error.is_not_found() => Ok(None),
            found => found.map(Some).with_context(|| format!("cannot read {}", key_of(object))),
        }
    }

    pub async fn secrets(&self, namespace: &str, label_selector: &str) -> anyhow::Result<Vec<Value>> {
        let path = format!("/api/v1/namespaces/{}/secrets?labelSelector={}", encode(namespace), encode(label_selector));
        let list = self.client.json::<Value>(&Call::get(path)).await;
        Ok(list.with_context(|| format!("cannot list the Secrets of namespace {namespace}"))?["items"].items().into())
    }

    pub async fn create(&self, object: &Value, mode: Mode) -> anyhow::Result<Value> {
        let path = resource(object).collection(object.namespace()) + &self.query(mode);
        self.write("create", object, Call::with_body(Method::POST, path, object)).await
    }

    /// Gives whether it was absent.
    pub async fn create_if_absent(&self, object: &Value) -> anyhow::Result<bool> {
        if self.get(object).await?.is_some() {
            return Ok(false);
        }
        match self.create(object, Mode::Real).await {
            Err(error) if error.downcast_ref().is_some_and(Error::is_conflict) => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    /// `patch` names its object.
    pub async fn merge(&self, patch: &Value, mode: Mode) -> anyhow::Result<Value> {
        self.write("update", patch, Call::merge_patch(path(patch) + &self.query(mode), patch)).await
    }

    pub async fn apply(&self, object: &Value) -> anyhow::Result<Value> {
        let path = format!("{}{}&force=true", path(object), self.query(Mode::Real));
        self.write("apply", object, Call::patch(path, "application/apply-patch+yaml", object)).await
    }

    /// Deletes this very object, and nothing that depends on it in any other way than Kubernetes' own.
    pub async fn delete(&self, live: &Value) -> anyhow::Result<()> {
        let options = json!({"preconditions": {"uid": live["metadata"]["uid"]}});
        match self.client.send(&Call::with_body(Method::DELETE, path(live), &options)).await {
            Err(error) if !error.is_not_found() => {
                Err(error).with_context(|| format!("cannot delete {}", key_of(live)))
            }
            _ => Ok(()),
        }
    }

    /// Gives what `look` finds in the live object, as soon as it does. `None` once `deadline` has passed.
    pub async fn wait<T>(
        &self,
        object: &Value,
        deadline: Instant,
        look: impl Fn(&Value) -> Option<T>,
    ) -> anyhow::Result<Option<T>> {
        loop {
            let found = self.get(object).await?.as_ref().and_then(&look);
            if found.is_some() || Instant::now() >= deadline {
                return Ok(found);
            }
            tokio::time::sleep(POLL).await;
        }
    }

    fn query(&self, mode: Mode) -> String {
        let dry_run = if mode == Mode::DryRun { "&dryRun=All" } else { "" };
        format!("?fieldManager={}&fieldValidation=Strict{dry_run}", encode(&self.manager))
    }

    async fn write(&self, verb: &str, object: &Value, call: Call) -> anyhow::Result<Value> {
        let failure = format!("cannot {verb} {}", key_of(object));
        match self.client.json(&call).await {
            Ok(stored) => Ok(stored),
            Err(error) if error.is_not_found() && verb == "create" => {
                bail!("{failure}: {error}; `tiphys install` creates the control namespace and the CRDs")
            }
            // The server may quote what it was sent, in any form.
            Err(error) if error.is_invalid() && key_of(object).is_secret() => {
                let mut stored = object.clone();
                for (key, text) in object["stringData"].as_object().into_iter().flatten() {
                    let text = text.as_str().map_or_else(|| text.to_string(), String::from);
                    stored["data"][key] = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, text).into();
                }
                bail!("{failure}: {}", tiphys_plan::mask::message(&error.to_string(), [&stored], &[]))
            }
            Err(error) => Err(anyhow!(error).context(failure)),
        }
    }
}

/// Each of these kinds has a regular plural, and names a namespace exactly if it has one.
fn resource(object: &Value) -> Resource {
    let kind = object.kind_id();
    let (plural, namespaced) = (format!("{}s", kind.kind.to_lowercase()), !object.namespace().is_empty());
    Resource { kind, plural, namespaced, watchable: true, preferred: true }
}

pub fn path(object: &Value) -> String {
    resource(object).path(&key_of(object))
}
