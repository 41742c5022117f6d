//! `install`: from an empty cluster to a running controller.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail, ensure};
use clap::Args;
use serde_json::Value;
use tiphys_bootstrap::install::{Decision, Installation, NAME, Role, default_project, is_established, read_roots};
use tiphys_bootstrap::{is_label, key_of};
use tiphys_cluster::{Call, Client, Mode};

use super::hub::{HubFlags, block_on};
use super::objects::Objects;
use super::table::printable;

const MANAGER: &str = "tiphys-install";

#[derive(clap::Args)]
pub struct Arguments {
    /// The controller's image, built from this project's Containerfile
    #[arg(long, value_name = "IMAGE", value_parser = image)]
    image: String,
    /// Root Applications and ApplicationSets, with the AppProjects, Secrets and ConfigMaps that they need
    #[arg(long, value_name = "FILE")]
    apps: Vec<PathBuf>,
    /// How many pods share the clusters [default: as many as the Deployment has, or 1]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..))]
    replicas: Option<u16>,
    /// Print the manifests, and contact no cluster
    #[arg(long)]
    print: bool,
    /// How long to wait for the API server and the CRDs
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    timeout: u32,
    /// Further flags for `tiphys serve` [default: those that the Deployment has]
    #[arg(last = true, value_name = "SERVE_FLAGS")]
    serve_flags: Vec<String>,
    #[command(flatten)]
    hub: HubFlags,
}

fn image(text: &str) -> Result<String, &'static str> {
    let is_reference = !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || "._-/:@[]".contains(it));
    is_reference.then(|| text.into()).ok_or("this is not an image, as in registry.example.com/tiphys:1.0")
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let namespace = arguments.hub.namespace.clone();
    ensure!(is_label(&namespace), "--namespace must be at most 63 lower-case letters, digits and inner hyphens");
    check_serve_flags(&arguments.serve_flags)?;
    let mut roots = Vec::new();
    for file in &arguments.apps {
        let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
        roots.extend(read_roots(&file.display().to_string(), &text, &namespace).map_err(|cause| anyhow!(cause))?);
    }
    let (image, serve_flags, definitions) = (arguments.image, arguments.serve_flags, super::crds::all());
    let installation = Installation { namespace, image, serve_flags, replicas: arguments.replicas, definitions, roots };
    if arguments.print {
        let mut text = String::new();
        for part in installation.parts() {
            text.push_str("---\n");
            tiphys_yaml::write_document(&part.object, &mut text);
        }
        std::io::stdout().write_all(text.as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }
    let deadline = Instant::now() + Duration::from_secs(arguments.timeout.into());
    block_on(async move { install(arguments.hub.client().await?, &installation, deadline).await })
}

/// A mistake would otherwise show only as a pod that keeps crashing.
fn check_serve_flags(flags: &[String]) -> anyhow::Result<()> {
    // Each pod goes by its own name.
    let fixed = [
        "serve",
        "--replica=pod",
        "--namespace=argocd",
        "--listen=0.0.0.0:1",
        "--metrics-listen=0.0.0.0:2",
        "--create-default-project",
    ];
    let serve = super::serve::Arguments::augment_args(clap::Command::new("serve").disable_help_flag(true));
    serve.try_get_matches_from(fixed.into_iter().chain(flags.iter().map(String::as_str))).map(drop).map_err(|error| {
        let error = error.to_string();
        anyhow!(
            "the flags after -- do not suit the Deployment: {}",
            error.lines().next().unwrap_or_default().trim_start_matches("error: ")
        )
    })
}

async fn install(client: Client, installation: &Installation, deadline: Instant) -> anyhow::Result<ExitCode> {
    await_server(&client, deadline).await?;
    let hub = Objects { client, manager: MANAGER.into() };
    let mut unserved: Vec<Value> = Vec::new();
    for part in installation.parts() {
        if part.role == Role::Definition {
            unserved.push(part.object.clone());
        } else {
            for definition in unserved.drain(..) {
                let served = hub.wait(&definition, deadline, |live| is_established(live).then_some(())).await?;
                served.with_context(|| format!("{} was not established within --timeout", key_of(&definition)))?;
            }
        }
        let (key, live) = (key_of(&part.object), hub.get(&part.object).await?);
        let is_ending = live.as_ref().is_some_and(|live| live["metadata"]["deletionTimestamp"].is_string());
        ensure!(!is_ending, "{key} is being deleted; install again once it has gone");
        let version = |object: &Value| object["metadata"]["resourceVersion"].clone();
        let outcome = match installation.decide(part, live.as_ref()) {
            Decision::Create(object) => hub.create(&object, Mode::Real).await.map(|_| "created".into())?,
            Decision::Keep(reason) => format!("kept, since {reason}"),
            Decision::Apply(object) => match (hub.apply(&object).await?, live) {
                (_, None) => "created".into(),
                (stored, Some(live)) if version(&stored) == version(&live) => "unchanged".into(),
                _ => "updated".into(),
            },
        };
        // Not to stdout: a reader that leaves early must not end an installation halfway.
        eprintln!("{}: {outcome}", printable(&key.to_string()));
    }
    eprintln!("To follow the start: kubectl -n {} rollout status deployment/{NAME}", installation.namespace);
    Ok(ExitCode::SUCCESS)
}

/// A cluster that has just been created refuses connections for a while, and then answers before it is ready.
async fn await_server(client: &Client, deadline: Instant) -> anyhow::Result<()> {
    let ready = Call::get("/readyz".into()).accepting("*/*");
    let mut has_told = false;
    loop {
        let error = match client.send(&ready).await {
            Ok(_) => return Ok(()),
            // It answers, and a proxy in front of it hides this path or our account may not ask.
            Err(error) if matches!(error.code(), Some(403 | 404)) => return Ok(()),
            Err(error) if error.code() == Some(401) => bail!("the API server does not accept our credentials: {error}"),
            Err(error) => error,
        };
        ensure!(Instant::now() < deadline, "the API server was not ready within --timeout: {error}");
        if !std::mem::replace(&mut has_told, true) {
            eprintln!("Waiting for the API server: {}", printable(&error.to_string()));
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

/// For manifests that are applied in any order, and so cannot hold both a CRD and an object of its kind.
pub async fn create_default_project(client: Client, namespace: &str) -> anyhow::Result<()> {
    Objects { client, manager: MANAGER.into() }.create_if_absent(&default_project(namespace)).await.map(drop)
}

/// Copies this binary to where plugin sidecars look for their server. They cannot follow a link into our image.
pub fn share_cmp_server(folder: &Path) -> anyhow::Result<ExitCode> {
    let target = folder.join("argocd-cmp-server");
    let copy = || {
        let staged = tempfile::NamedTempFile::new_in(folder)?;
        std::fs::copy(std::env::current_exe()?, &staged)?;
        std::fs::set_permissions(&staged, PermissionsExt::from_mode(0o755))?;
        anyhow::Ok(staged.persist(&target).map(drop)?)
    };
    copy().with_context(|| format!("cannot write {}", target.display()))?;
    Ok(ExitCode::SUCCESS)
}
