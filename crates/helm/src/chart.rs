//! A chart with the charts inside it, and how it is loaded.

use std::rc::Rc;

use serde_json::Value as Json;
use tiphys_gotemplate::{Limits, Map};
use tiphys_snapshot::archive::{Root, unpack_tar_gz};
use tiphys_snapshot::{File, Kind, Snapshot, path};
use tiphys_versions::{Constraint, Version};

use crate::error::parse_yaml;
use crate::folder::Folder;
use crate::metadata::{Dependency, Metadata};
use crate::options::KubeVersion;
use crate::{Cache, Error, Result, values};

/// Links and archives can make a few files look like a great many charts.
const MOST_CHARTS: usize = 10_000;
const MOST_LEVELS: usize = 100;

#[derive(Clone)]
pub(crate) struct Chart {
    pub metadata: Metadata,
    pub folder: Folder,
    /// May be shared with other renders, so it is never changed in place.
    pub defaults: Map,
    pub subcharts: Vec<Chart>,
}

impl Chart {
    pub fn check_installable(&self, kube_version: &KubeVersion) -> Result<()> {
        let (wanted, actual) = (&self.metadata.kube_version, kube_version.text());
        let cause = if self.metadata.is_library() {
            "a library chart cannot be installed".into()
        } else if !wanted.is_empty() && !is_in_range(&actual, wanted) {
            format!("the chart requires kubeVersion {wanted}, and the destination is Kubernetes {actual}")
        } else {
            return Ok(());
        };
        Err(Error::at(self.folder.label("Chart.yaml"), cause))
    }

    pub fn satisfies(&self, dependency: &Dependency) -> bool {
        self.metadata.name == dependency.name && is_in_range(&self.metadata.version, &dependency.version)
    }
}

pub(crate) fn is_in_range(version: &str, range: &str) -> bool {
    Constraint::parse(range).is_ok_and(|range| Version::parse(version).is_ok_and(|version| range.allows(&version)))
}

pub(crate) struct Loader<'a> {
    pub cache: &'a Cache,
    pub limits: Limits,
}

impl Loader<'_> {
    /// A folder or an archive.
    pub fn load_path(&self, files: &Snapshot, path: &str) -> Result<Chart> {
        self.load(match files.kind(path)? {
            Some(Kind::Folder) => Folder::source(files, path)?,
            _ => self.unpack(files, &files.file(path)?, path.into())?,
        })
    }

    pub fn load(&self, folder: Folder) -> Result<Chart> {
        self.load_nested(folder, 0, &mut 0)
    }

    fn load_nested(&self, folder: Folder, level: usize, count: &mut usize) -> Result<Chart> {
        *count += 1;
        if level > MOST_LEVELS || *count > MOST_CHARTS {
            let cause = format!("more than the limit of {MOST_CHARTS} sub-charts, or {MOST_LEVELS} levels of them");
            return Err(Error::at(folder.label(""), cause));
        }
        let metadata = self.metadata(&folder)?;
        let defaults = folder.file("values.yaml")?.map(|file| {
            let label = folder.label("values.yaml");
            self.cache.values.get_or(file.id, || values::table(&label, &parse_yaml(&label, &folder.load(&file)?)?))
        });
        let defaults = defaults.transpose()?.unwrap_or_default();
        let mut subcharts = Vec::new();
        for (name, kind) in folder.children("charts")? {
            let inner = match kind {
                _ if path::name(&name).starts_with(['_', '.']) || name.ends_with(".prov") => continue,
                // Git cannot hold an empty folder, but a disk can, and Helm does not see one.
                Kind::Folder if folder.children(&name)?.is_empty() => continue,
                Kind::Folder => folder.inner(&name),
                Kind::File if name.ends_with(".tgz") => {
                    self.unpack(&folder.files, &folder.listed_file(&name)?, folder.label(&name))?
                }
                Kind::File => {
                    return Err(Error::at(folder.label(&name), "charts/ may hold only charts and .tgz files"));
                }
            };
            subcharts.push(self.load_nested(inner, level + 1, count)?);
        }
        Ok(Chart { metadata, folder, defaults, subcharts })
    }

    fn metadata(&self, folder: &Folder) -> Result<Metadata> {
        let refuse = |name: &str, cause: String| Error::at(folder.label(name), cause);
        let document =
            self.document(folder, "Chart.yaml")?.ok_or_else(|| refuse("Chart.yaml", "the file is missing".into()))?;
        let mut metadata = Metadata::read(&document).map_err(|cause| refuse("Chart.yaml", cause))?;
        if let Some(requirements) = self.document(folder, "requirements.yaml")? {
            let listed = Dependency::read_all(&requirements).map_err(|cause| refuse("requirements.yaml", cause))?;
            metadata.dependencies = listed.or(metadata.dependencies);
        }
        Ok(metadata)
    }

    pub fn document(&self, folder: &Folder, name: &str) -> Result<Option<Rc<Json>>> {
        let parse = |file: File| {
            self.cache.documents.get_or(file.id, || parse_yaml(&folder.label(name), &folder.load(&file)?).map(Rc::new))
        };
        folder.file(name)?.map(parse).transpose()
    }

    fn unpack(&self, files: &Snapshot, archive: &File, label: String) -> Result<Folder> {
        let unpacked = self.cache.archives.get_or(archive.id, || {
            unpack_tar_gz(&files.load(archive)?, Root::Chart, self.limits.bytes as u64)
                .map_err(|cause| Error::at(&label, cause))
        })?;
        Ok(Folder::packaged(unpacked.unread(), label))
    }
}
