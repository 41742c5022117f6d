//! What `kustomize build` 5.8 does, from a [`Snapshot`] to objects.
//!
//! Nothing here touches a disk or a network: other repositories come through [`Remotes`] and charts through [`Charts`].
//! Where Kustomize has a quirk that changes the output, so do we, and a comment says so.

mod address;
mod cache;
mod charts;
mod config;
mod edits;
mod error;
mod field_path;
mod field_spec;
mod finish;
mod folder;
mod generate;
mod id;
mod layer;
mod object;
mod objects;
mod options;
mod order;
mod patch;
mod plugins;
mod provenance;
mod schema;
mod select;
mod settings;
mod steps;
mod table;
mod transform;
mod volatile;
mod yaml;

use std::cell::{Cell, RefCell};

use tiphys_snapshot::{Remotes, Snapshot};

pub use crate::cache::Cache;
pub use crate::charts::{ChartDocument, ChartRequest, Charts};
pub use crate::edits::{Conflicts, Edits, LabelReach};
use crate::error::Context;
pub use crate::error::{Error, Place};
pub use crate::finish::Built;
use crate::finish::Metadata;
pub use crate::folder::FILE_NAMES;
use crate::folder::{Folder, Outside};
use crate::layer::{EMPTY, Layer, Session, Work, read_kustomization};
pub use crate::options::{LoadRestrictor, Options};
use crate::provenance::Origin;
pub use crate::settings::{Patch, PatchOptions, Target};

/// What builds need besides their files.
pub struct Builder<'a> {
    pub options: &'a Options,
    pub remotes: &'a dyn Remotes,
    pub charts: &'a dyn Charts,
    pub cache: &'a Cache,
}

impl Builder<'_> {
    /// Builds the kustomization in the folder `path`, as it would be after `edits`.
    pub fn build(&self, snapshot: &Snapshot, path: &str, edits: &Edits) -> Result<Vec<Built>, Error> {
        let Self { options, remotes, charts, cache } = *self;
        let outside = Outside { remotes, requests: Cell::new(0) };
        let folder = Folder::top(snapshot, path, options.load_restrictor, &outside)?;
        let (file, file_name) = folder.kustomization()?;
        let (mut settings, file, is_empty) = read_kustomization(&folder, &file)?;
        if !edits.apply(&mut settings, &folder).at(&file)? && is_empty {
            return Err(EMPTY).at(&file);
        }
        let metadata = Metadata::of(&settings, options);
        let session = Session {
            options,
            charts,
            cache,
            schema: RefCell::new(None),
            built_in_schema_uses: Cell::new(0),
            notes_transformations: metadata.transformations,
        };
        let origin = (!settings.build_metadata.is_empty()).then(Origin::default);
        let namespace = &settings.namespace.value;
        let layer =
            Layer { session: &session, folder: &folder, settings: &settings, file, file_name, origin, namespace };
        let mut work = Work::default();
        layer.run(&mut work)?;
        layer.finish(work, &metadata)
    }
}
