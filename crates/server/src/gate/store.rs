//! The Secrets and ConfigMaps that logins are kept in.

use axum::http::Method;
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tiphys_cluster::{Call, encode};
use tiphys_model::ObjectExt;
use tiphys_model::names::API_FIELD_MANAGER;
use tiphys_operations::{Error, Result};

use super::Gate;

pub(super) const SECRET: &str = "argocd-secret";
const MOST_CONFLICTS: usize = 20;

impl Gate {
    pub(super) fn collection(&self, kind: &str) -> String {
        format!("/api/v1/namespaces/{}/{}s", encode(&self.engine.config().namespace), kind.to_lowercase())
    }

    /// The stored object, or one that is yet to be created.
    pub(super) async fn load(&self, kind: &str, name: &str) -> Result<Value> {
        match self.engine.hub().json(&Call::get(format!("{}/{name}", self.collection(kind)))).await {
            Err(error) if error.is_not_found() => {
                let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}});
                // Argo CD finds it by this label, should its users go back.
                if name == SECRET {
                    object["metadata"]["labels"] = json!({"app.kubernetes.io/part-of": "argocd"});
                }
                Ok(object)
            }
            found => Ok(found?),
        }
    }

    /// A conflict if someone else has written it since it was loaded.
    pub(super) async fn save(&self, object: &Value) -> Result<Value> {
        let collection = self.collection(object["kind"].text());
        let (method, path) = match object["metadata"]["resourceVersion"] {
            Value::Null => (Method::POST, collection),
            _ => (Method::PUT, format!("{collection}/{}", object.name())),
        };
        let call = Call::with_body(method, format!("{path}?fieldManager={API_FIELD_MANAGER}"), object);
        Ok(self.engine.hub().json(&call).await?)
    }

    /// Changes an object, or creates it, with no write of anyone else's lost.
    pub(super) async fn amend(
        &self,
        kind: &str,
        name: &str,
        change: impl Fn(&mut Value) -> Result<()>,
    ) -> Result<Value> {
        let _turn = self.writing.lock().await;
        for _ in 0..MOST_CONFLICTS {
            let mut object = self.load(kind, name).await?;
            change(&mut object)?;
            match self.save(&object).await {
                Err(Error::Conflict(_)) => {}
                saved => return saved,
            }
        }
        Err(Error::Conflict(format!("{name} keeps changing; try again")))
    }
}

pub(super) fn put(secret: &mut Value, key: &str, text: &str) {
    secret["data"][key] = BASE64_STANDARD.encode(text).into();
}
