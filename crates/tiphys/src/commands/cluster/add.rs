//! `add`: registers a kubeconfig context's cluster, with an account of its own.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};
use http::Method;
use serde_json::{Value, json};
use tiphys_bootstrap::account::{Account, Entry, joining, token};
use tiphys_bootstrap::{Connection, key_of};
use tiphys_cluster::{Call, Mode};
use tiphys_model::ObjectExt;
use tiphys_model::names::SECRET_TYPE_LABEL;

use super::folder::{connect, connection};
use crate::commands::hub::HubFlags;
use crate::commands::objects::{Objects, path};
use crate::commands::table::printable;

const MANAGER: &str = "tiphys-cluster-add";
const TOKEN_PATIENCE: Duration = Duration::from_secs(10);
const YEAR_SECONDS: u64 = 365 * 24 * 60 * 60;

#[derive(clap::Args)]
pub struct Arguments {
    /// The context of the cluster to register. --context names the hub's
    #[arg(value_name = "CONTEXT")]
    cluster_context: String,
    /// What destinations call the cluster [default: the context's name]
    #[arg(long)]
    name: Option<String>,
    /// A label of the cluster Secret, for generators and profiles to select
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    label: Vec<(String, String)>,
    /// An annotation of the cluster Secret
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    annotation: Vec<(String, String)>,
    /// Give the cluster to this project
    #[arg(long)]
    project: Option<String>,
    /// Manage only these namespaces of the cluster
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = namespace)]
    only_namespaces: Vec<String>,
    /// The cluster's address as the hub reaches it [default: the context's]
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    /// The account to create
    #[arg(long, value_name = "NAME", default_value = "argocd-manager")]
    service_account: String,
    /// Its namespace
    #[arg(long, value_name = "NAME", default_value = "kube-system", value_parser = namespace)]
    system_namespace: String,
    /// Replace the name, project and namespaces of a cluster that is registered already
    #[arg(long)]
    upsert: bool,
    #[command(flatten)]
    hub: HubFlags,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("write it as KEY=VALUE")
}

fn namespace(text: &str) -> Result<String, &'static str> {
    tiphys_bootstrap::is_label(text).then(|| text.into()).ok_or("this is not the name of a namespace")
}

pub async fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let (context, home) = (&arguments.cluster_context, &arguments.hub.namespace);
    let blame = |cause: String| anyhow!("cannot use the kubeconfig: {cause}");
    let own = connection(&arguments.hub.read_kubeconfig()?, Some(context)).map_err(blame)?;
    let server = arguments.server.as_deref().unwrap_or(own.server());
    let stored = own.clone().at(server).map_err(|cause| anyhow!("--server: {cause}"))?;
    let entry = Entry {
        name: arguments.name.unwrap_or_else(|| context.clone()),
        server: server.into(),
        project: arguments.project.unwrap_or_default(),
        namespaces: arguments.only_namespaces.clone(),
        labels: arguments.label,
        annotations: arguments.annotation,
    };
    let hub = Objects { client: arguments.hub.client().await?, manager: MANAGER.into() };
    let registered = hub.secrets(home, &format!("{SECRET_TYPE_LABEL}=cluster")).await?;
    let existing = entry.find(&registered, arguments.upsert)?;
    let secret = |token: &str| entry.secret(home, existing, &stored.clone().with_token(token)).map_err(blame);
    // No account is made for a Secret that the hub would refuse.
    store(&hub, &secret("rehearsal")?, existing.is_some(), Mode::DryRun).await?;

    let (name, namespace, reach) = (arguments.service_account, arguments.system_namespace, arguments.only_namespaces);
    let token = open_account(&own, &Account { name, namespace, reach }).await?;
    let signed_in = connect(&own.clone().with_token(&token)).await?.send(&Call::get("/api".into())).await;
    signed_in.context("the cluster does not accept the new token at this address")?;
    let secret = secret(&token)?;
    store(&hub, &secret, existing.is_some(), Mode::Real).await?;
    println!("{}", printable(&format!("Cluster {} at {server} is registered in {}.", entry.name, key_of(&secret))));
    Ok(ExitCode::SUCCESS)
}

async fn store(hub: &Objects, patch: &Value, exists: bool, mode: Mode) -> anyhow::Result<Value> {
    if exists {
        return hub.merge(patch, mode).await;
    }
    let mut secret = json!({});
    json_patch::merge(&mut secret, patch);
    hub.create(&secret, mode).await
}

/// Gives the account's token.
async fn open_account(administrator: &Connection, account: &Account) -> anyhow::Result<String> {
    let cluster = Objects { client: connect(administrator).await?, manager: MANAGER.into() };
    // What exists may have been narrowed on purpose.
    for object in [account.service_account()].into_iter().chain(account.permissions()).chain([account.token_secret()]) {
        let outcome = match cluster.get(&object).await?.map(|live| joining(&object, &live)) {
            None => cluster.create(&object, Mode::Real).await.map(|_| "created")?,
            Some(Some(patch)) => cluster.merge(&patch, Mode::Real).await.map(|_| "updated")?,
            Some(None) => "kept, since it exists",
        };
        eprintln!("{}: {outcome}", printable(&key_of(&object).to_string()));
    }
    match cluster.wait(&account.token_secret(), Instant::now() + TOKEN_PATIENCE, token).await? {
        Some(token) => Ok(token),
        None => request_token(&cluster, account).await,
    }
}

/// For a cluster that runs no token controller. The token is bound to the Secret, so deleting that still revokes it.
async fn request_token(cluster: &Objects, account: &Account) -> anyhow::Result<String> {
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "name": account.token_secret().name()});
    let request = json!({
        "apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest",
        "spec": {"expirationSeconds": 10 * YEAR_SECONDS, "boundObjectRef": secret},
    });
    let call = Call::with_body(Method::POST, path(&account.service_account()) + "/token", &request);
    let reply: Value = cluster.client.json(&call).await.context("the cluster issued no token")?;
    ensure!(
        reply["spec"]["expirationSeconds"].as_u64() >= Some(YEAR_SECONDS),
        "the cluster runs no token controller, and issues no token that lasts a year"
    );
    eprintln!("The cluster runs no token controller, so its token ends at {}.", reply["status"]["expirationTimestamp"]);
    Ok(reply["status"]["token"].text().into())
}
