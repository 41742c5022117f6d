//! `cargo xtask demo`: the example fleet, delivered to real API servers on loopback.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;
use tiphys_testbed::{Cluster, Controller, GitServer, Installation, Pods, Repository, Testbed, eventually};

use crate::cargo::tiphys_binary;
use crate::showcase;

pub const NAMESPACE: &str = "argocd";
pub const APPLICATION: &str = "argoproj.io/v1alpha1/Application";
const GREETING_FILE: &str = "shop/base/settings.yaml";
const OLD_GREETING: &str = "Welcome";
const NEW_GREETING: &str = "Ahoy";

pub enum Ending {
    Verify,
    KeepRunning,
}

pub fn run(ending: Ending) -> Result<()> {
    let binary = tiphys_binary()?;
    eprintln!("Starting three clusters: hub, staging and production");
    let testbed = Testbed::start(&["hub", "staging", "production"])?;
    let (hub, others) = (&testbed[0], &testbed.clusters()[1..]);
    let _kubelets = testbed.clusters().iter().map(Cluster::start_kubelet).collect::<Result<Vec<_>>>()?;
    let _pods = testbed.clusters().iter().map(|it| Pods::start(&it.api, "")).collect::<Result<Vec<_>>>()?;

    eprintln!("Committing examples/fleet to a local Git repository");
    let git = GitServer::start()?;
    let repository = git.repository("fleet")?;
    repository.copy_example_fleet()?;
    let commit = repository.commit("Describe the fleet")?;

    eprintln!("Starting Tiphys on the hub");
    Installation::define_kinds(&binary, hub)?;
    let installation = Installation::new(&binary, hub, NAMESPACE)?;
    others.iter().try_for_each(|cluster| hub.api.apply(&cluster.secret(NAMESPACE)).map(drop))?;
    let controller = installation.serve(&[])?;
    let bootstrap = tiphys_yaml::parse_all(&fs::read_to_string(repository.folder.join("bootstrap.yaml"))?)?;
    bootstrap.iter().try_for_each(|document| hub.api.apply(&document.value).map(drop))?;

    let mut demo = Demo { hub, repository, installation, controller, shown: BTreeMap::new() };
    demo.await_delivery(&commit)?;
    eprintln!("\nAdding examples/showcase, for the web UI");
    let _showcase = showcase::stage(&git, &hub.api, &demo.controller)?;
    eprintln!("\nOpen {} and sign in as admin, with the password\n", demo.controller.url);
    eprintln!("  {}", demo.installation.admin_password(&hub.api)?);
    match ending {
        Ending::Verify => demo.verify(others),
        Ending::KeepRunning => {
            demo.explain(&binary, others);
            demo.follow_commits(commit)
        }
    }
}

struct Demo<'a> {
    hub: &'a Cluster,
    repository: Repository,
    installation: Installation,
    controller: Controller,
    /// The last state printed for each Application.
    shown: BTreeMap<String, String>,
}

impl Demo<'_> {
    fn await_delivery(&mut self, commit: &str) -> Result<()> {
        let start = Instant::now();
        let delivered =
            eventually("every Application to be Synced and Healthy", || Ok(self.show_changes(commit)?.then_some(())));
        delivered
            .inspect_err(|_| eprintln!("\nThe controller's log ends:\n{}\n", self.controller.process.log_tail()))?;
        eprintln!("Delivered in {:.1} s\n", start.elapsed().as_secs_f32());
        self.print_table()
    }

    /// Prints each Application whose state has changed, and says whether all have arrived at `commit`.
    fn show_changes(&mut self, commit: &str) -> Result<bool> {
        self.controller.process.check_running()?;
        let mut applications = self.hub.api.list(APPLICATION, NAMESPACE)?;
        applications.retain(|application| application["spec"]["project"] != showcase::NAME);
        for application in &applications {
            let (name, state) = (text(&application["metadata"]["name"]), describe(&application["status"]));
            if self.shown.insert(name.to_owned(), state.clone()).as_ref() != Some(&state) {
                eprintln!("  {name:<24} {state}");
            }
        }
        // The root Application is Synced only once the others exist, so none is missed.
        Ok(!applications.is_empty() && applications.iter().all(|it| has_arrived(&it["status"], commit)))
    }

    fn print_table(&self) -> Result<()> {
        ensure!(self.installation.command().args(["app", "list"]).status()?.success(), "`tiphys app list` failed");
        Ok(())
    }

    fn verify(&mut self, clusters: &[Cluster]) -> Result<()> {
        expect_greeting(clusters, OLD_GREETING)?;
        eprintln!("\nCommitting a change to {GREETING_FILE}");
        let settings = fs::read_to_string(self.repository.folder.join(GREETING_FILE))?;
        self.repository.write(GREETING_FILE, settings.replace(OLD_GREETING, NEW_GREETING))?;
        let commit = self.repository.commit("Change the greeting")?;
        self.controller.notify(&self.repository)?;
        self.await_delivery(&commit)?;
        expect_greeting(clusters, NEW_GREETING)?;
        eprintln!("\nThe change is live on staging and production. Cleaning up.");
        Ok(())
    }

    fn explain(&self, binary: &Path, clusters: &[Cluster]) {
        let (folder, binary) = (self.repository.folder.display(), binary.display());
        eprintln!("\nIn another terminal, make a commit and watch it land here:\n");
        eprintln!("  cd {folder}");
        eprintln!("  sed -i.old s/{OLD_GREETING}/{NEW_GREETING}/ {GREETING_FILE}");
        eprintln!("  git commit -am 'Change the greeting'\n");
        eprintln!("To look around:\n");
        eprintln!("  export KUBECONFIG={}", self.hub.kubeconfig.display());
        eprintln!("  {binary} app get shop-production");
        for cluster in clusters {
            eprintln!("  kubectl --kubeconfig {} -n shop get configmaps,deployments", cluster.kubeconfig.display());
        }
        eprintln!("\nCtrl-C stops everything and removes the files.");
    }

    /// Plays the Git host's part: each new commit becomes a push webhook.
    fn follow_commits(&mut self, mut commit: String) -> Result<()> {
        let mut is_delivered = true;
        loop {
            std::thread::sleep(Duration::from_millis(250));
            let head = self.repository.head()?;
            if head != commit {
                eprintln!("\nNew commit {head:.7}");
                self.controller.notify(&self.repository)?;
                (commit, is_delivered) = (head, false);
            }
            if self.show_changes(&commit)? && !is_delivered {
                is_delivered = true;
                eprintln!();
                self.print_table()?;
            }
        }
    }
}

/// Asks the clusters themselves, not Tiphys.
fn expect_greeting(clusters: &[Cluster], greeting: &str) -> Result<()> {
    for cluster in clusters {
        let settings = cluster.api.get("v1/ConfigMap", "shop", "settings")?.unwrap_or_default();
        let live = &settings["data"]["greeting"];
        ensure!(live == greeting, "the greeting on {} is {live}, not {greeting:?}", cluster.name);
    }
    Ok(())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn revisions(status: &Value) -> impl Iterator<Item = &str> {
    let sync = &status["sync"];
    std::iter::once(&sync["revision"]).chain(list(&sync["revisions"])).filter_map(Value::as_str)
}

fn has_arrived(status: &Value, commit: &str) -> bool {
    status["sync"]["status"] == "Synced"
        && status["health"]["status"] == "Healthy"
        && status["operationState"]["phase"] != "Running"
        && revisions(status).any(|revision| revision == commit)
}

fn describe(status: &Value) -> String {
    let Some(sync) = status["sync"]["status"].as_str() else { return "created".to_owned() };
    let (health, revision) = (text(&status["health"]["status"]), revisions(status).next().unwrap_or_default());
    let operation = Some(&status["operationState"]).filter(|it| matches!(text(&it["phase"]), "Failed" | "Error"));
    let is_news = |condition: &&Value| sync != "Synced" || text(&condition["type"]).ends_with("Error");
    let conditions = list(&status["conditions"]).iter().filter(is_news);
    let problems: Vec<_> = conditions.chain(operation).map(|it| text(&it["message"])).collect();
    format!("{sync:<10} {health:<12} {revision:.7}  {}", problems.join("; ")).trim_end().to_owned()
}
