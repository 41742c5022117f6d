//! The part of the demo that is there to be looked at: `examples/showcase`, brought to the states that it describes.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};
use tiphys_testbed::{Api, Controller, GitServer, Repository, eventually};

use crate::demo::{APPLICATION, NAMESPACE};

/// Of the folder, the repository and the project.
pub const NAME: &str = "showcase";
const SEARCH: &str = "search-production";

struct Showcase<'a> {
    hub: &'a Api,
    controller: &'a Controller,
    repository: Repository,
}

pub fn stage(git: &GitServer, hub: &Api, controller: &Controller) -> Result<Repository> {
    let it = Showcase { hub, controller, repository: git.repository(NAME)? };
    it.repository.copy_example(NAME)?;
    it.repository.commit("Describe the services")?;
    let declared = tiphys_yaml::parse_all(&fs::read_to_string(it.repository.folder.join("applications.yaml"))?)?;
    declared.iter().try_for_each(|document| hub.apply(&document.value).map(drop))?;
    it.sync_search()?;
    for name in ["checkout-production", "reports-staging", "tenant-acme", "tenant-globex"] {
        it.await_status(name, |status| status["sync"]["status"] == "Synced")?;
    }

    it.commit("Release search 2.1", &[("search/search.yaml", "search:2.0.0", "search:2.1.0")])?;
    it.sync_search()?;

    it.repository.remove("search/synonyms.yaml")?;
    it.repository.write("tenants/names.json", "[]")?;
    let edits = [
        ("search/search.yaml", "search:2.1.0", "search:2.2.0"),
        ("search/search.yaml", "pageSize: \"20\"", "pageSize: \"50\""),
        ("checkout/checkout.yaml", "checkout:3.1.0", "checkout:3.2.0"),
        ("checkout/checkout.yaml", "outcome: ready", "outcome: hold"),
        ("reports/settings.yaml", "format: pdf", "format: pdf: a4"),
    ];
    it.commit("Change several things at once", &edits)?;
    it.await_status(SEARCH, |status| status["sync"]["status"] == "OutOfSync")?;
    it.await_status("reports-staging", |status| status["conditions"].is_array())?;
    it.await_status("recommender-production", |status| status["health"]["status"] == "Degraded")?;
    Ok(it.repository)
}

impl Showcase<'_> {
    /// Each edit is a file, a text in it, and what takes its place.
    fn commit(&self, message: &str, edits: &[(&str, &str, &str)]) -> Result<()> {
        for (file, old, new) in edits {
            self.repository.write(file, fs::read_to_string(self.repository.folder.join(file))?.replace(old, new))?;
        }
        self.repository.commit(message)?;
        self.controller.notify(&self.repository)
    }

    fn await_status(&self, name: &str, holds: impl Fn(&Value) -> bool) -> Result<()> {
        eventually(name, || Ok(self.hub.get(APPLICATION, NAMESPACE, name)?.filter(|it| holds(&it["status"])).map(drop)))
    }

    fn sync_search(&self) -> Result<()> {
        let head = self.repository.head()?;
        let operation = json!({"sync": {"revision": head}, "initiatedBy": {"username": "admin"}});
        self.hub.patch(APPLICATION, NAMESPACE, SEARCH, &json!({"operation": operation}))?;
        self.await_status(SEARCH, |status| {
            let last = &status["operationState"];
            last["phase"] == "Succeeded" && last["syncResult"]["revision"] == head
        })
    }
}
