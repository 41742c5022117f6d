//! What `helm dependency build` adds to a chart whose `charts/` folder lacks something.

use tiphys_snapshot::{Remote, Remotes, path};

use crate::chart::{Chart, Loader, is_in_range};
use crate::folder::Folder;
use crate::metadata::Dependency;
use crate::{Error, Result};

/// As under Argo CD, one missing dependency has all of them fetched, in place of the archives in `charts/`.
pub(crate) fn complete(chart: &mut Chart, loader: &Loader, remotes: &dyn Remotes) -> Result<()> {
    let wanted = chart.metadata.dependencies.clone().unwrap_or_default();
    let is_present =
        |subcharts: &[Chart], wanted: &Dependency| subcharts.iter().any(|c| c.metadata.name == wanted.name);
    if wanted.iter().all(|dependency| is_present(&chart.subcharts, dependency)) {
        return Ok(());
    }
    let lock = Lock::read(&chart.folder, loader)?;
    chart.subcharts.retain(|present| {
        let is_archive = present.folder.path.is_empty();
        !is_archive || wanted.iter().any(|local| local.repository.is_empty() && local.name == present.metadata.name)
    });
    for dependency in &wanted {
        let refuse =
            |cause| Error::at(chart.folder.label("Chart.yaml"), format!("dependency {}: {cause}", dependency.name));
        if dependency.repository.is_empty() {
            if is_present(&chart.subcharts, dependency) {
                continue;
            }
            return Err(refuse("it is not in charts/, and has no repository".into()));
        }
        let version = lock.as_ref().map_or(Ok(dependency.version.as_str()), |lock| lock.version_of(dependency))?;
        let is_wanted =
            |found: &Chart| found.metadata.name == dependency.name && is_in_range(&found.metadata.version, version);
        if chart.subcharts.iter().any(is_wanted) {
            continue;
        }
        let folder = match dependency.repository.strip_prefix("file://") {
            Some(relative) => Folder::source(&chart.folder.files, &path::join(&chart.folder.path, relative))?,
            None => {
                let Dependency { repository, name, .. } = dependency.clone();
                let fetched = remotes.fetch(&Remote::Chart { repository, name, version: version.into() });
                let fetched = fetched.map_err(|error| refuse(error.to_string()))?;
                let label = format!("charts/{}-{}.tgz", dependency.name, fetched.revision);
                Folder::packaged(fetched.snapshot, chart.folder.label(&label))
            }
        };
        let found = loader.load(folder)?;
        if !is_wanted(&found) {
            let (name, actual) = (&found.metadata.name, &found.metadata.version);
            return Err(refuse(format!(
                "version {version:?} is wanted, but {} has {name} {actual}",
                dependency.repository
            )));
        }
        chart.subcharts.push(found);
    }
    Ok(())
}

struct Lock {
    file: String,
    entries: Vec<Dependency>,
}

impl Lock {
    fn read(folder: &Folder, loader: &Loader) -> Result<Option<Self>> {
        for name in ["requirements.lock", "Chart.lock"] {
            if let Some(document) = loader.document(folder, name)? {
                let file = folder.label(name);
                let entries = Dependency::read_listed(&document).map_err(|cause| Error::at(&file, cause))?;
                return Ok(Some(Self { file, entries: entries.unwrap_or_default() }));
            }
        }
        Ok(None)
    }

    fn version_of(&self, wanted: &Dependency) -> Result<&str> {
        // A lock file has the address where `Chart.yaml` has a repository's name.
        let is_named = wanted.repository.starts_with('@') || wanted.repository.starts_with("alias:");
        let fits = |locked: &&Dependency| {
            locked.name == wanted.name
                && (is_named || locked.repository.trim_end_matches('/') == wanted.repository.trim_end_matches('/'))
                && is_in_range(&locked.version, &wanted.version)
        };
        // The same chart may be locked at two versions, under two aliases. Helm gives each range its highest.
        let highest =
            self.entries.iter().filter(fits).max_by_key(|locked| tiphys_versions::Version::parse(&locked.version).ok());
        highest.map(|locked| locked.version.as_str()).ok_or_else(|| {
            let Dependency { name, version, repository, .. } = wanted;
            let cause = format!("out of sync with Chart.yaml: it has no {name} {version} from {repository}; run `helm dependency update`");
            Error::at(&self.file, cause)
        })
    }
}
