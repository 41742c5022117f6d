//! Reads, edits and follows Applications.

use std::time::Duration;

use anyhow::{Context, anyhow};
use serde_json::Value;
use tiphys_cluster::watch::{self, Event};
use tiphys_cluster::{Call, Client, encode};
use tiphys_controller::applications_path;
use tiphys_model::{Application, parse_json};
use tiphys_operations::{Error, edit, requests};

pub struct Store {
    pub hub: Client,
    pub namespace: String,
}

#[derive(clap::Args)]
pub struct Patience {
    /// Give up waiting after this long, as in 90s or 10m; 0 waits for good
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = tiphys_model::parse_duration)]
    timeout: Duration,
}

pub fn typed(object: &Value) -> anyhow::Result<Application> {
    Ok(requests::read(object)?)
}

impl Store {
    /// The collection and the name of `name` or `namespace/name`.
    fn place<'a>(&'a self, name: &'a str) -> (String, &'a str) {
        let (namespace, name) = name.split_once('/').unwrap_or((&self.namespace, name));
        (applications_path(namespace), name)
    }

    fn path(&self, name: &str) -> String {
        let (collection, name) = self.place(name);
        format!("{collection}/{}", encode(name))
    }

    /// As the user would type it.
    pub fn name_of(&self, app: &Application) -> String {
        let (namespace, name) = (&app.metadata.namespace, &app.metadata.name);
        if *namespace == self.namespace { name.clone() } else { format!("{namespace}/{name}") }
    }

    pub async fn get(&self, name: &str) -> anyhow::Result<Value> {
        match self.hub.json(&Call::get(self.path(name))).await {
            Err(error) if error.is_not_found() => Err(missing(name)),
            other => Ok(other?),
        }
    }

    pub async fn list(&self, everywhere: bool, selector: &str) -> anyhow::Result<Vec<Value>> {
        let path = format!(
            "{}?labelSelector={}",
            applications_path(if everywhere { "" } else { &self.namespace }),
            encode(selector)
        );
        let mut objects = Vec::new();
        watch::list(&self.hub, &path, "application/json", |json| objects.push(parse_json(json)))
            .await
            .context("cannot list Applications")?;
        Ok(objects.into_iter().collect::<Result<_, _>>()?)
    }

    /// Stores what `change` makes of the very version that it is given. Returns the result.
    pub async fn edit(
        &self,
        name: &str,
        change: impl Fn(Value) -> Result<Value, Error>,
    ) -> anyhow::Result<Application> {
        match edit(&self.hub, &self.path(name), |object| std::future::ready(change(object))).await {
            Err(Error::NotFound(_)) => Err(missing(name)),
            other => typed(&other?),
        }
    }

    /// Follows an Application until `check` gives `Ok`. Its `Err` says what is still awaited.
    pub async fn until<T: Send>(
        &self,
        name: &str,
        patience: &Patience,
        mut check: impl FnMut(&Application) -> Result<T, String> + Send,
    ) -> anyhow::Result<T> {
        let (collection, bare) = self.place(name);
        let path = format!("{collection}?fieldSelector={}", encode(&format!("metadata.name={bare}")));
        let (sender, mut outcomes) = tokio::sync::mpsc::unbounded_channel();
        let (mut awaited, mut exists) = ("the hub to answer".to_owned(), false);
        let following = watch::follow(self.hub.clone(), path, |event| {
            let outcome = match event {
                Event::Present(json) => {
                    exists = true;
                    let app = parse_json(json).map_err(Into::into).and_then(|object| typed(&object));
                    app.map(|app| check(&app).map_err(|reason| awaited = reason).ok()).transpose()
                }
                Event::Deleted(_) => Some(Err(anyhow!("Application {name} has been deleted"))),
                Event::Listed(_) if !std::mem::take(&mut exists) => Some(Err(missing(name))),
                Event::Failed(error) if !error.is_transient() || error.code() == Some(401) => Some(Err(error.into())),
                _ => None,
            };
            outcome.into_iter().for_each(|outcome| drop(sender.send(outcome)));
        });
        let limit = Some(patience.timeout).filter(|limit| !limit.is_zero()).unwrap_or(Duration::MAX);
        let outcome = tokio::select! {
            () = following => None,
            outcome = tokio::time::timeout(limit, outcomes.recv()) => outcome.ok().flatten(),
        };
        outcome.unwrap_or_else(|| Err(anyhow!("{name}: after {limit:?}, still waiting for {awaited}")))
    }
}

fn missing(name: &str) -> anyhow::Error {
    anyhow!("there is no Application {name}; `tiphys app list` shows those that exist")
}
