//! The `tiphys` binary, set to work on a hub.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::{Client, RequestBuilder};

use crate::background::finish;
use crate::{Cluster, Process, Repository, Scratch, eventually, free_address};

/// One installation: a control namespace on a hub, and a user of the same name that it acts as.
pub struct Installation {
    pub namespace: String,
    pub kubeconfig: PathBuf,
    binary: PathBuf,
    home: Scratch,
}

impl Installation {
    /// Applies what `tiphys crds` prints.
    pub fn define_kinds(binary: &Path, hub: &Cluster) -> Result<()> {
        let output = Command::new(binary).arg("crds").output().with_context(|| format!("cannot run {binary:?}"))?;
        ensure!(output.status.success(), "tiphys crds: {}", String::from_utf8_lossy(&output.stderr));
        let documents = tiphys_yaml::parse_all(std::str::from_utf8(&output.stdout)?)?;
        documents.iter().filter(|it| !it.value.is_null()).try_for_each(|it| hub.api.define(&it.value))
    }

    pub fn new(binary: &Path, hub: &Cluster, namespace: &str) -> Result<Self> {
        hub.api.create_namespace(namespace)?;
        let kubeconfig = hub.kubeconfig_for(namespace)?;
        Ok(Self { namespace: namespace.to_owned(), kubeconfig, binary: binary.to_owned(), home: Scratch::new()? })
    }

    /// `tiphys` with the hub's kubeconfig, and with a home and a cache of its own.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.binary);
        command.env("KUBECONFIG", &self.kubeconfig).env("HOME", self.home.path()).env_remove("XDG_CACHE_HOME");
        command
    }

    /// The password that `tiphys serve` made for `admin` at its first start.
    pub fn admin_password(&self, hub: &crate::Api) -> Result<String> {
        let read = || hub.get("v1/Secret", &self.namespace, "argocd-initial-admin-secret");
        let secret = eventually("the first password", read)?;
        Ok(String::from_utf8(BASE64_STANDARD.decode(crate::api::text(&secret["data"]["password"]))?)?)
    }

    /// Starts `tiphys serve` with further arguments, and returns once it is ready.
    pub fn serve(&self, arguments: &[&str]) -> Result<Controller> {
        let address = free_address()?;
        let log = self.home.path().join(format!("serve-{}.log", address.port()));
        let mut controller = self.launch(address, arguments, &log)?;
        eventually("tiphys serve to be ready", || {
            controller.process.check_running()?;
            Ok(controller.is_ready().then_some(()))
        })?;
        Ok(controller)
    }

    /// Starts `tiphys serve`, and returns at once.
    pub(crate) fn launch(&self, address: SocketAddr, arguments: &[&str], log: &Path) -> Result<Controller> {
        let mut command = self.command();
        command.args(["serve", "--namespace", &self.namespace, "--listen", &address.to_string()]).args(arguments);
        let (process, http) = (Process::start(&command, log)?, Client::builder().no_proxy().build()?);
        Ok(Controller { url: format!("http://{address}"), process, http })
    }
}

/// A running `tiphys serve`. Dropping it is a crash: it gets `SIGKILL`.
pub struct Controller {
    pub url: String,
    pub process: Process,
    http: Client,
}

impl Controller {
    /// The reply's status and body.
    pub fn get(&self, path: &str) -> Result<(u16, String)> {
        exchange(self.http.get(format!("{}{path}", self.url)))
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.get("/healthz").is_ok_and(|(status, _)| status == 200)
    }

    /// The reply's status and body.
    pub fn post_webhook(&self, headers: &[(&str, &str)], body: &str) -> Result<(u16, String)> {
        let request = webhook(&self.http, &self.url, body.to_owned());
        exchange(headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)))
    }

    /// Tells of the repository's last commit, as GitHub would.
    pub fn notify(&self, repository: &Repository) -> Result<()> {
        tell_of_push(&self.http, &self.url, repository)
    }
}

/// Like [`Controller::notify`], for one that may be down or paused.
pub(crate) fn notify_briefly(address: SocketAddr, repository: &Repository) -> Result<()> {
    let http = Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(1)).build()?;
    tell_of_push(&http, &format!("http://{address}"), repository)
}

fn tell_of_push(http: &Client, url: &str, repository: &Repository) -> Result<()> {
    let request = webhook(http, url, repository.push_event()?.to_string());
    let (status, reply) = exchange(request.header("x-github-event", "push"))?;
    ensure!(status < 300, "the webhook was refused with {status}: {reply}");
    Ok(())
}

fn webhook(http: &Client, url: &str, body: String) -> RequestBuilder {
    http.post(format!("{url}/api/webhook")).header("content-type", "application/json").body(body)
}

fn exchange(request: RequestBuilder) -> Result<(u16, String)> {
    finish(async {
        let response = request.send().await?;
        Ok((response.status().as_u16(), response.text().await?))
    })
}
