//! A cluster's folder, and the two clusters that it leads to.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::Value;
use tiphys_bootstrap::Connection;
use tiphys_bootstrap::registration::{Cloud, Config, Facts, Id, Refusal, SECRETS_FILE, Step, rancher_id};
use tiphys_cluster::Client;

use crate::commands::hub::{HubFlags, read_kubeconfig};
use crate::commands::objects::Objects;
use crate::commands::table::printable;

#[derive(clap::Args)]
#[group(id = "folder")]
pub struct Arguments {
    /// The folder with cluster.yaml, secrets.yaml and the cluster's kubeconfig
    #[arg(short = 'C', long, value_name = "DIR", default_value = ".")]
    dir: PathBuf,
    /// On OpenStack: the project's name
    #[arg(long, value_name = "NAME", env = "TIPHYS_OPENSTACK_PROJECT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    openstack_project: Option<String>,
    /// On OpenStack: the ingress port's fixed address
    #[arg(long, value_name = "ADDRESS", env = "TIPHYS_INGRESS_VIP")]
    ingress_vip: Option<IpAddr>,
    /// On OpenStack: the floating IP that is bound to it
    #[arg(long, value_name = "ADDRESS", env = "TIPHYS_FLOATING_IP")]
    floating_ip: Option<IpAddr>,
    #[command(flatten)]
    hub: HubFlags,
}

pub struct Folder {
    pub config: Config,
    /// The registered cluster's own.
    pub kubeconfig: PathBuf,
    pub hub: HubFlags,
    cloud: Cloud,
}

/// One object of the registration, and what would become of it.
pub struct Finding {
    pub id: Id,
    /// The live object, or else its address.
    pub object: Value,
    pub step: Step,
}

pub struct Survey {
    pub findings: Vec<Finding>,
    hub: Objects,
    registered: Objects,
}

impl Survey {
    pub fn home_of(&self, id: Id) -> &Objects {
        if id.is_on_hub() { &self.hub } else { &self.registered }
    }
}

pub fn validate(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let folder = Folder::read(arguments)?;
    if folder.kubeconfig.exists() {
        folder.connection()?.config().map_err(|cause| folder.blame_kubeconfig(cause))?;
    }
    println!("The files of cluster {} are valid.", folder.config.name);
    folder.tell_if_inactive();
    Ok(ExitCode::SUCCESS)
}

impl Folder {
    pub fn read(arguments: Arguments) -> anyhow::Result<Self> {
        let Arguments { dir, openstack_project: project, ingress_vip: vip, floating_ip, hub } = arguments;
        let config = Config::read(|name| std::fs::read_to_string(dir.join(name))).map_err(|refusals| {
            let line = |refusal: Refusal| {
                let file = dir.join(&refusal.file).display().to_string();
                printable(&Refusal { file, ..refusal }.to_string())
            };
            refused(refusals.0.into_iter().map(line).collect())
        })?;
        let hub = hub.or(config.hub_kubeconfig.as_deref().map(|path| from(&dir, path)), config.hub_context.clone());
        Ok(Self { config, kubeconfig: dir.join("kubeconfig"), hub, cloud: Cloud { project, vip, floating_ip } })
    }

    /// `None` if nothing names the hub. The current context never stands in: it is often the cluster itself.
    pub fn read_active(arguments: Arguments) -> anyhow::Result<Option<Self>> {
        Ok(Some(Self::read(arguments)?).filter(|folder| !folder.tell_if_inactive()))
    }

    fn tell_if_inactive(&self) -> bool {
        let is_inactive = self.hub.named() == (None, None);
        if is_inactive {
            eprintln!("Registration is skipped: {SECRETS_FILE} sets neither argocd.kubeconfig nor argocd.context.");
        }
        is_inactive
    }

    pub fn address(&self, id: Id) -> Value {
        self.config.address(id, &self.hub.namespace)
    }

    pub async fn hub(&self) -> anyhow::Result<Objects> {
        Ok(Objects { client: self.hub.client().await?, manager: self.config.field_manager() })
    }

    pub async fn registered(&self) -> anyhow::Result<Objects> {
        Ok(Objects { client: connect(&self.connection()?).await?, manager: self.config.field_manager() })
    }

    fn connection(&self) -> anyhow::Result<Connection> {
        connection(&read_kubeconfig(&self.kubeconfig)?, None).map_err(|cause| self.blame_kubeconfig(cause))
    }

    fn blame_kubeconfig(&self, cause: String) -> anyhow::Error {
        anyhow!("{}: {cause}", self.kubeconfig.display())
    }

    /// Looks at both clusters, and changes neither.
    pub async fn survey(self) -> anyhow::Result<Survey> {
        let complaints = self.config.check_cloud(&self.cloud);
        ensure!(complaints.is_empty(), refused(complaints));
        let connection = self.connection()?;
        connection.config().map_err(|cause| self.blame_kubeconfig(cause))?;
        if let Some(command) = connection.command() {
            eprintln!("The controller needs --allow-exec {} to sign in to this cluster.", printable(command));
        }
        let mut survey = Survey { findings: Vec::new(), hub: self.hub().await?, registered: self.registered().await? };
        let addresses = Id::WRITING.map(|id| (id, self.address(id)));
        let (agents, lives) = futures::try_join!(
            async { survey.registered.secrets("cattle-system", "").await.context("cannot look for a Rancher id") },
            futures::future::try_join_all(addresses.iter().map(|(id, address)| survey.home_of(*id).get(address))),
        )?;
        let facts = Facts { connection, cloud: self.cloud, rancher_id: rancher_id(&agents) };
        let rendered = self.config.render(&facts, &self.hub.namespace).map_err(|cause| anyhow!(cause))?;
        for ((id, address), live) in addresses.into_iter().zip(lives) {
            let step = self.config.step(id, rendered.get(id), live.as_ref()).map_err(|cause| anyhow!(cause))?;
            survey.findings.push(Finding { id, object: live.unwrap_or(address), step });
        }
        Ok(survey)
    }

    /// The live objects that are this registration's, each with the cluster that it is on.
    pub async fn existing(&self, place: &Objects, ids: impl Iterator<Item = Id>) -> anyhow::Result<Vec<(Id, Value)>> {
        let mut found = Vec::new();
        for id in ids {
            found.extend(
                place.get(&self.address(id)).await?.filter(|live| self.config.owns(id, live)).map(|it| (id, it)),
            );
        }
        Ok(found)
    }
}

fn from(dir: &Path, path: &str) -> PathBuf {
    path.strip_prefix("~/").zip(std::env::home_dir()).map_or_else(|| dir.join(path), |(rest, home)| home.join(rest))
}

fn refused(problems: Vec<String>) -> anyhow::Error {
    match &problems[..] {
        [only] => anyhow!("{only}"),
        _ => anyhow!("{} problems\n{}", problems.len(), problems.join("\n")),
    }
}

pub fn connection(kubeconfig: &Kubeconfig, context: Option<&str>) -> Result<Connection, String> {
    let kubeconfig = serde_json::to_value(kubeconfig).map_err(|error| error.to_string())?;
    Connection::read(&kubeconfig, context, |path| std::fs::read(path))
}

pub async fn connect(connection: &Connection) -> anyhow::Result<Client> {
    let kubeconfig = serde_json::from_value(connection.kubeconfig())?;
    let config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
    Ok(Client::new(config.map_err(|error| anyhow!("cannot use the kubeconfig of {}: {error}", connection.server()))?))
}
