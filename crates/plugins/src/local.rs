//! Plugins that run as child processes: one sub-folder each, with a `plugin.yaml`.

use std::path::Path;

use crate::config::{Config, FILE_NAME};
use crate::confinement::{Cell, Confinement};
use crate::request::Archive;
use crate::workspace::{Order, Workspace};
use crate::{Environment, Error, Request, Result};

pub(crate) struct Local {
    pub config: Config,
    cell: Cell,
}

impl Local {
    /// A plugin that is broken stops the start: without it, its sources would be taken for plain folders.
    pub fn all_in(folder: &Path, confinement: &Confinement) -> Result<Vec<Self>> {
        let unreadable = |cause| Error::Invalid(format!("cannot read the plugin folder {}: {cause}", folder.display()));
        if folder.join(FILE_NAME).exists() {
            let place = folder.display();
            return Err(Error::Invalid(format!(
                "{place} holds a {FILE_NAME}; each plugin needs a sub-folder of its own"
            )));
        }
        let mut found: Vec<Self> = Vec::new();
        for entry in std::fs::read_dir(folder.canonicalize().map_err(unreadable)?).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            // A mounted ConfigMap keeps its versions in folders that start with a dot.
            if !entry.path().is_dir() || entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            }
            let config = Config::read(&entry.path())?;
            if found.iter().any(|other| other.config.name == config.name) {
                return Err(Error::Invalid(format!("{}: two plugins are named {}", folder.display(), config.name)));
            }
            found.push(Self { config, cell: Cell::new(confinement, &entry.path())? });
        }
        Ok(found)
    }

    pub async fn workspace(
        &self,
        request: &Request,
        archive: &Archive,
        environment: Environment,
    ) -> Result<Workspace<'_>> {
        let (tar_gz, folder) = (archive.tar_gz.clone(), request.folder.clone());
        let order = Order { tar_gz, folder, environment, limits: request.limits };
        Workspace::new(&self.config, Some(&self.cell), std::env::temp_dir(), order).await
    }
}
