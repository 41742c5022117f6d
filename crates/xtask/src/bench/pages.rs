//! How long the web UI's pages and the REST API's main routes take, and how large they are.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use reqwest::blocking::Client;
use serde_json::{Value, json};
use tiphys_testbed::eventually;

use super::fleet::CONTROL_NAMESPACE;
use super::stage::{Stage, in_parallel};
use super::table::{Figures, Table, median};
use super::usage;

const APPLICATION: &str = "argoproj.io/v1alpha1/Application";
const DELIVERED: usize = 20;
/// So many services on each cluster.
const SERVICES: usize = 20;
const TRIALS: usize = 9;
/// `APP` stands for a delivered Application.
const ROUTES: [(&str, &str); 19] = [
    ("Fleet, searched", "/applications?search=team-07"),
    ("Fleet, failing", "/applications?state=failing"),
    ("Fleet, last list page", "/applications?view=list&page=999999"),
    ("Clusters", "/clusters"),
    ("Sets", "/applicationsets"),
    ("Add-ons", "/addons"),
    ("Application, graph", "/applications/APP"),
    ("Application, diff", "/applications/APP?show=diff"),
    ("Application, plan", "/applications/APP?show=plan"),
    ("Application, history", "/applications/APP?show=history"),
    ("Application, events", "/applications/APP?show=events"),
    ("API, all Applications", "/api/v1/applications"),
    ("API, by label", "/api/v1/applications?selector=team%3Dteam-07"),
    ("API, one Application", "/api/v1/applications/APP"),
    ("API, resource tree", "/api/v1/applications/APP/resource-tree"),
    ("API, managed resources", "/api/v1/applications/APP/managed-resources"),
    ("API, manifests", "/api/v1/applications/APP/manifests"),
    ("API, clusters", "/api/v1/clusters"),
    ("API, projects", "/api/v1/projects"),
];

#[derive(clap::Args)]
pub struct Arguments {
    /// How many Applications, for each column
    #[arg(long, value_delimiter = ',', default_values_t = [10_000, 100])]
    apps: Vec<usize>,
}

pub fn run(binary: &Path, arguments: &Arguments) -> Result<Table> {
    let mut columns = Vec::new();
    for apps in &arguments.apps {
        eprintln!("{apps} Applications");
        let stage = Stage::delivered(binary, 1, DELIVERED)?;
        add_copies(&stage, apps.saturating_sub(DELIVERED))?;
        columns.push((apps.to_string(), measure(&stage, *apps.max(&DELIVERED))?));
    }
    let title = format!("By number of Applications: the median of {TRIALS} requests, and sizes before compression");
    Ok(Table { title, columns })
}

/// Copies of a delivered Application, status and all, on clusters of their own. They are not reconciled, since a page
/// reads only what is stored. One in fifty is Degraded, and one in twenty is out of sync.
fn add_copies(stage: &Stage, count: usize) -> Result<()> {
    let (hub, clusters) = (stage.hub(), count.div_ceil(SERVICES));
    let model = hub.api.get(APPLICATION, CONTROL_NAMESPACE, &stage.services[0].name)?.context("no Application")?;
    let cluster = |number: usize| format!("{}-{number:03}", ["europe-west", "us-east", "asia-south"][number % 3]);
    in_parallel(&(0..clusters).map(cluster).collect::<Vec<_>>(), |name| {
        let mut secret = hub.secret(CONTROL_NAMESPACE);
        secret["metadata"]["name"] = name.as_str().into();
        secret["stringData"]["name"] = name.as_str().into();
        secret["stringData"]["server"] = format!("{}/{name}", hub.url).into();
        hub.api.create(&secret).map(drop)
    })?;
    in_parallel(&(0..count).collect::<Vec<_>>(), |number| {
        let (mut copy, team, cluster) =
            (model.clone(), format!("team-{:02}", number % SERVICES), cluster(number / SERVICES));
        copy["metadata"] = json!({
            "name": format!("{team}-backend-{cluster}"), "namespace": CONTROL_NAMESPACE, "labels": {"team": team},
            "annotations": {"argocd.argoproj.io/skip-reconcile": "true"},
        });
        copy["spec"]["destination"] = json!({"name": cluster, "namespace": team});
        let mut chance = fastrand::Rng::with_seed(*number as u64);
        copy["status"]["health"]["status"] = if chance.u8(..50) == 0 { "Degraded" } else { "Healthy" }.into();
        copy["status"]["sync"]["status"] = if chance.u8(..20) == 0 { "OutOfSync" } else { "Synced" }.into();
        hub.api.create(&copy).map(drop)
    })
}

struct Visitor<'a> {
    http: Client,
    url: &'a str,
    token: String,
}

impl Visitor<'_> {
    fn get(&self, path: &str) -> Result<String> {
        let reply = self.http.get(format!("{}{path}", self.url)).bearer_auth(&self.token).send()?;
        ensure!(reply.status().is_success(), "{path}: {} {}", reply.status(), reply.text()?);
        Ok(reply.text()?)
    }

    /// As a browser with an empty cache does, but one after another. Gives the bytes.
    fn get_with_assets(&self, path: &str) -> Result<usize> {
        let page = self.get(path)?;
        let mut assets: Vec<_> = page.split('"').filter(|text| text.starts_with("/assets/")).collect();
        assets.sort_unstable();
        assets.dedup();
        assets.into_iter().try_fold(page.len(), |bytes, asset| Ok(bytes + self.get(asset)?.len()))
    }
}

fn measure(stage: &Stage, apps: usize) -> Result<Figures> {
    let http = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build()?;
    let login = json!({"username": "admin", "password": stage.installation.admin_password(&stage.hub().api)?});
    let session: Value = http.post(format!("{}/api/v1/session", stage.url)).json(&login).send()?.json()?;
    let visitor = Visitor { http, url: &stage.url, token: session["token"].as_str().context("no token")?.into() };
    eventually("every Application to be listed", || {
        let listed: Value = serde_json::from_str(&visitor.get("/api/v1/applications")?)?;
        Ok(listed["items"].as_array().is_some_and(|items| items.len() == apps).then_some(()))
    })?;
    stage.settle()?;

    let mut figures = Figures::default();
    let mut add = |label: &str, fetch: &dyn Fn() -> Result<usize>| -> Result<f64> {
        let (mut milliseconds, mut bytes) = (Vec::new(), 0);
        for _ in 0..TRIALS {
            let start = Instant::now();
            bytes = fetch()?;
            milliseconds.push(start.elapsed().as_secs_f64() * 1000.0);
        }
        let slowest = milliseconds.iter().copied().fold(0.0, f64::max);
        figures.add(format!("{label}, ms"), median(milliseconds));
        figures.add(format!("{label}, KB"), bytes as f64 / 1000.0);
        Ok(slowest)
    };
    let slowest = add("First page with its assets", &|| visitor.get_with_assets("/applications"))?;
    for (label, path) in ROUTES {
        add(label, &|| Ok(visitor.get(&path.replace("APP", &stage.services[0].name))?.len()))?;
    }
    figures.add("First page, the slowest request, ms", slowest);
    figures.add("Memory, MiB", usage::memory_mib(&stage.process_ids()));
    Ok(figures)
}
