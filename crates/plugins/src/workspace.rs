//! A fresh copy of a repository, and a plugin's commands run in it.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use tempfile::TempDir;
use tiphys_snapshot::Snapshot;
use tiphys_snapshot::checkout::{Modes, extract};

use crate::config::{Command, Config, Discovery, decode};
use crate::confinement::Cell;
use crate::error::blocking;
use crate::protocol::Announcement;
use crate::{Environment, Error, Limits, Result, command};

/// What a workspace is made from.
pub(crate) struct Order {
    pub tar_gz: Bytes,
    /// The source's folder in the archive.
    pub folder: String,
    pub environment: Environment,
    pub limits: Limits,
}

pub(crate) struct Workspace<'a> {
    config: &'a Config,
    /// Without one, commands inherit this process's environment and rights, as a sidecar's do.
    cell: Option<&'a Cell>,
    top: Removed,
    folder: PathBuf,
    environment: Environment,
    limits: Limits,
}

/// A folder that is removed when it is dropped, off the runtime's threads.
struct Removed(Option<TempDir>);

impl Removed {
    fn path(&self) -> &Path {
        self.0.as_ref().map_or(Path::new(""), TempDir::path)
    }
}

impl Drop for Removed {
    fn drop(&mut self) {
        let folder = self.0.take();
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn_blocking(move || {
                if let Some(Err(cause)) = folder.map(TempDir::close) {
                    tracing::warn!("cannot remove a plugin's copy of a repository: {cause}");
                }
            });
        }
    }
}

impl<'a> Workspace<'a> {
    pub async fn new(config: &'a Config, cell: Option<&'a Cell>, parent: PathBuf, order: Order) -> Result<Self> {
        let Order { tar_gz, folder, environment, limits } = order;
        let modes = if config.preserve_file_mode { Modes::Kept } else { Modes::Plain };
        let (top, folder) = blocking(move || {
            let unwritable = |cause| Error::Unavailable(format!("cannot write in {}: {cause}", parent.display()));
            let private = std::fs::Permissions::from_mode(0o700);
            let top = tempfile::Builder::new().prefix("tiphys-plugin-").permissions(private).tempdir_in(&parent);
            let top = top.map_err(unwritable)?;
            let repository = top.path().canonicalize().map_err(unwritable)?.join("repository");
            std::fs::create_dir(&repository)
                .and(std::fs::create_dir(top.path().join("scratch")))
                .map_err(unwritable)?;
            extract(&tar_gz, &repository, modes, limits.repository as u64).map_err(Error::unavailable)?;
            let inside = repository.join(&folder).canonicalize().ok().filter(|place| place.starts_with(&repository));
            Ok((top, inside.ok_or_else(|| Error::Unavailable(format!("{folder} is not a folder of the repository")))?))
        })
        .await?;
        Ok(Self { config, cell, top: Removed(Some(top)), folder, environment, limits })
    }

    pub async fn is_discovered(&self) -> Result<bool> {
        match &self.config.discovery {
            None => Ok(false),
            Some(Discovery::Command(command)) => Ok(!matches!(self.run(command).await?.as_str(), "" | "\n")),
            Some(Discovery::Files(glob)) => {
                let (glob, folder) = (glob.clone(), self.folder.to_string_lossy().into_owned());
                blocking(move || glob.is_found(&Snapshot::disk(), &folder).map_err(Error::unavailable)).await
            }
        }
    }

    /// A YAML or JSON stream.
    pub async fn generate(&self) -> Result<String> {
        if let Some(init) = &self.config.init {
            self.run(init).await?;
        }
        self.run(&self.config.generate).await
    }

    /// The dynamic ones first.
    pub async fn parameters(&self) -> Result<Vec<Announcement>> {
        let mut announced = Vec::new();
        if let Some(command) = &self.config.dynamic_parameters {
            let printed = serde_json::from_str(&self.run(command).await?).map_err(|error| error.to_string());
            let read: Option<_> = printed.and_then(decode).map_err(|cause| {
                Error::Failed(format!("parameters.dynamic must print a JSON array of parameters: {cause}"))
            })?;
            announced = read.unwrap_or_default();
        }
        announced.extend(self.config.static_parameters.iter().cloned());
        Ok(announced)
    }

    async fn run(&self, command: &Command) -> Result<String> {
        let mut process = command::prepare(command, &self.folder);
        if let Some(cell) = self.cell {
            cell.clean(&mut process, &self.top.path().join("scratch"));
        }
        process.env("PWD", &self.folder);
        process.envs(self.environment.0.iter().filter(|(name, _)| !name.is_empty()).map(|(name, value)| (name, value)));
        let started = match self.cell {
            Some(cell) => cell.spawn(&mut process, self.top.path()),
            None => process.spawn(),
        };
        command::output(command, started, self.limits.output).await
    }
}

#[tokio::test]
async fn parameters_are_announced_in_the_bytes_that_argo_cd_sends() {
    let file = r#"
        kind: ConfigManagementPlugin
        metadata: {name: a}
        spec:
          generate: {command: [echo]}
          parameters:
            static: [{name: s, itemType: string, required: true, map: {A: b}}]
            dynamic: {command: [echo, '[{"name": "d", "collectionType": "array", "array": ["x"]}]']}"#;
    let config = Config::parse("plugin.yaml", file).unwrap();
    let files = tiphys_snapshot::MemoryTree::of([("a", "")]).unwrap();
    let tar_gz = tiphys_snapshot::checkout::pack(&files, "", 4096).unwrap().tar_gz.into();
    let limits = Limits { deadline: std::time::Duration::MAX, output: 4096, repository: 4096 };
    let order = Order { tar_gz, folder: ".".into(), environment: Environment::default(), limits };
    let workspace = Workspace::new(&config, None, std::env::temp_dir(), order).await.unwrap();
    let sent =
        crate::protocol::frame(&crate::protocol::Announcements { parameters: workspace.parameters().await.unwrap() });
    assert_eq!(sent, b"\0\0\0\0&\n\r\n\x01d2\x05arrayB\x01x\n\x15\n\x01s \x01*\x06stringJ\x06\n\x01A\x12\x01b"[..]);
}
