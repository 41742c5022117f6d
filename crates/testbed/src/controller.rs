//! The `tiphys` binary, set to work on a hub.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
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

    /// Starts `tiphys serve` with further arguments, and returns once it is ready.
    pub fn serve(&self, arguments: &[&str]) -> Result<Controller> {
        let address = free_address()?;
        let mut command = self.command();
        command.args(["serve", "--namespace", &self.namespace, "--listen", &address.to_string()]).args(arguments);
        let process = Process::start(&command, &self.home.path().join(format!("serve-{}.log", address.port())))?;
        let http = Client::builder().no_proxy().build()?;
        let mut controller = Controller { url: format!("http://{address}"), process, http };
        eventually("tiphys serve to be ready", || {
            controller.process.check_running()?;
            Ok(controller.get("/healthz").ok().filter(|(status, _)| *status == 200).map(drop))
        })?;
        Ok(controller)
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

    /// The reply's status and body.
    pub fn post_webhook(&self, headers: &[(&str, &str)], body: &str) -> Result<(u16, String)> {
        let request = self.http.post(format!("{}/api/webhook", self.url)).header("content-type", "application/json");
        exchange(
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)).body(body.to_owned()),
        )
    }

    /// Tells of the repository's last commit, as GitHub would.
    pub fn notify(&self, repository: &Repository) -> Result<()> {
        let (status, reply) =
            self.post_webhook(&[("x-github-event", "push")], &repository.push_event()?.to_string())?;
        ensure!(status < 300, "the webhook was refused with {status}: {reply}");
        Ok(())
    }
}

fn exchange(request: RequestBuilder) -> Result<(u16, String)> {
    finish(async {
        let response = request.send().await?;
        Ok((response.status().as_u16(), response.text().await?))
    })
}
