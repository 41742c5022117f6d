//! The etcd beneath the clusters, through its JSON gateway.

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

use crate::api::{Lines, send, text};
use crate::background::finish;

/// As a key and as the end of a range, a zero byte stands for all keys.
const EVERYTHING: &str = "AA==";

/// One write that etcd has committed. Revisions order the writes of all clusters.
pub(crate) struct Stored {
    pub revision: u64,
    pub cluster: String,
    /// Each is null where there is no object, or where it is not stored as JSON.
    pub before: Value,
    pub after: Value,
}

#[derive(Clone)]
pub(crate) struct Store {
    http: Client,
    url: String,
}

impl Store {
    pub fn new(url: &str) -> Result<Self> {
        Ok(Self { http: Client::builder().no_proxy().tls_certs_only([]).build()?, url: url.to_owned() })
    }

    pub fn revision(&self) -> Result<u64> {
        number(&self.call("kv/range", json!({"key": EVERYTHING}))?["header"]["revision"])
    }

    /// Discards all history, so that no watch or paged list can resume from before now.
    pub fn compact(&self) -> Result<()> {
        // etcd refuses to compact one revision twice.
        let written = self.call("kv/put", json!({"key": BASE64_STANDARD.encode("compacted")}))?;
        self.call("kv/compaction", json!({"revision": written["header"]["revision"], "physical": true})).map(drop)
    }

    pub fn put(&self, entries: impl Iterator<Item = (String, String)>) -> Result<()> {
        let put = |(key, value)| json!({"request_put": {"key": BASE64_STANDARD.encode(key), "value": BASE64_STANDARD.encode(value)}});
        self.call("kv/txn", json!({"success": entries.map(put).collect::<Value>()})).map(drop)
    }

    /// Hands over every write after `revision`. It never skips one: it fails instead.
    pub async fn follow(self, revision: u64, mut take: impl FnMut(Stored) -> Result<()>) -> Result<()> {
        let all = json!({"key": EVERYTHING, "range_end": EVERYTHING, "start_revision": revision + 1, "prev_kv": true});
        let mut lines = Lines::new(send(self.request("watch", json!({"create_request": all}))).await?);
        while let Some(reply) = lines.next().await? {
            ensure!(reply["result"].is_object() && reply["result"]["canceled"] != true, "etcd ended a watch: {reply}");
            for event in reply["result"]["events"].as_array().into_iter().flatten() {
                let bytes = |field: &Value| BASE64_STANDARD.decode(text(field)).unwrap_or_default();
                let object = |pair: &str| serde_json::from_slice(&bytes(&event[pair]["value"])).unwrap_or_default();
                let key = String::from_utf8(bytes(&event["kv"]["key"]))?;
                take(Stored {
                    revision: number(&event["kv"]["mod_revision"])?,
                    cluster: key.split('/').nth(1).unwrap_or_default().to_owned(),
                    before: object("prev_kv"),
                    after: object("kv"),
                })?;
            }
        }
        bail!("etcd closed a watch")
    }

    fn call(&self, path: &str, body: Value) -> Result<Value> {
        let request = self.request(path, body);
        finish(async { Ok(send(request).await?.json().await?) }).with_context(|| format!("etcd: {path}"))
    }

    fn request(&self, path: &str, body: Value) -> RequestBuilder {
        self.http.post(format!("{}/v3/{path}", self.url)).json(&body)
    }
}

fn number(quoted: &Value) -> Result<u64> {
    text(quoted).parse().with_context(|| format!("etcd gave {quoted} for a revision"))
}
