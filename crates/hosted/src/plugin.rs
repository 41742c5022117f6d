//! The plugin generator: a service that a ConfigMap names.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value as Json, json};
use tiphys_model::ObjectExt;
use tiphys_source::api::Server;

use crate::credentials::{SETTINGS_SECRET, web_address};
use crate::service::{not_found, parse};
use crate::{Asker, Failure, Namespace};

const DEFAULT_SECONDS: u64 = 30;

#[derive(Deserialize)]
struct Answer {
    output: Output,
}

#[derive(Deserialize)]
struct Output {
    /// Must be there, since a reply of another shape is not an empty list. Go writes an empty list as null.
    #[serde(deserialize_with = "Option::deserialize")]
    parameters: Option<Vec<Map<String, Json>>>,
}

impl<N: Namespace> Asker<'_, N> {
    pub(crate) async fn plugin(
        &self,
        name: &str,
        parameters: &Map<String, Json>,
    ) -> Result<Vec<Map<String, Json>>, Failure> {
        let config_map = self.namespace.get("configmaps", name).await?;
        let setting = |key: &str| config_map["data"][key].text().trim();
        let url = web_address(&format!("baseUrl in the ConfigMap {name}"), setting("baseUrl"))?;
        let reference = setting("token").strip_prefix('$');
        let reference =
            reference.ok_or_else(|| format!("token in the ConfigMap {name} must be $KEY or $SECRET:KEY"))?;
        let (secret, key) = reference.split_once(':').unwrap_or((SETTINGS_SECRET, reference));
        let seconds = match setting("requestTimeout") {
            "" | "0" => DEFAULT_SECONDS,
            text => text
                .parse()
                .map_err(|_| format!("requestTimeout in the ConfigMap {name} is not a number of seconds"))?,
        };

        let identity = self.token(secret, key, &url).await?;
        let service = self.service(Server { url, is_insecure: false, trusted: None }, identity)?;
        let url = service.url(&["api", "v1", "getparams.execute"], &[]);
        let input = if parameters.is_empty() { json!({}) } else { json!({"parameters": parameters}) };
        let question = json!({"applicationSetName": self.set, "input": input}).to_string().into();
        let reply = tokio::time::timeout(Duration::from_secs(seconds), service.send(&url, Some(question))).await;
        let reply = reply.map_err(|_| format!("no answer within its requestTimeout of {seconds} s"))??;
        Ok(parse::<Answer>(&url, &reply.ok_or_else(|| not_found(&url))?)?.output.parameters.unwrap_or_default())
    }
}
