//! From a jsonnetfile and its lock to packages. The first version met for a package wins; there is no solver.

use tiphys_snapshot::{Fetched, Kind, Remote, Remotes, Snapshot, path};

use super::{Dependency, GitSource, JSONNETFILE, Jsonnetfile, LOCK_FILE, Origin, Package, Source, Sums, Vendor};
use crate::project::Place;
use crate::{Error, Result};

const MOST_PACKAGES: usize = 1000;

pub struct Resolver<'a> {
    pub files: &'a Snapshot,
    pub remotes: &'a dyn Remotes,
    pub sums: &'a Sums,
}

impl Resolver<'_> {
    /// The packages of the jsonnetfile in `folder`, unless there is none or a `vendor/` beside it has content.
    pub(crate) fn unless_committed(&self, folder: &str) -> Result<Option<Vendor>> {
        let vendor = path::join(folder, "vendor");
        // A .gitkeep or .gitignore alone is no content.
        if self.files.kind(&vendor)?.is_some() && self.files.list(&vendor)?.iter().any(|one| !one.name.starts_with('.'))
        {
            return Ok(None);
        }
        let read = |name| Jsonnetfile::read(self.files, &path::join(folder, name));
        let Some(wanted) = read(JSONNETFILE)? else { return Ok(None) };
        self.resolve(folder, &vendor, &wanted, &read(LOCK_FILE)?.unwrap_or_default()).map(Some)
    }

    /// Fetches what `wanted`, which is in `folder`, needs and `vendor` lacks. A locked version overrides a wanted one.
    pub fn resolve(&self, folder: &str, vendor: &str, wanted: &Jsonnetfile, lock: &Jsonnetfile) -> Result<Vendor> {
        let (packages, legacy_links, warnings) = Default::default();
        let mut vendor = Vendor { files: self.files.clone(), folder: vendor.into(), packages, legacy_links, warnings };
        self.add(&mut vendor, folder, wanted, lock)?;
        if wanted.legacy_imports {
            vendor.link_legacy_names();
        }
        Ok(vendor)
    }

    /// All of one file's packages first, then what each of those needs.
    fn add(&self, vendor: &mut Vendor, folder: &str, wanted: &Jsonnetfile, lock: &Jsonnetfile) -> Result<()> {
        let mut homes = Vec::new();
        for dependency in &wanted.dependencies {
            let name = dependency.package();
            if vendor.packages.contains_key(&name) {
                continue;
            }
            if vendor.packages.len() == MOST_PACKAGES {
                return Err(Error::new(format!("the project passes the limit of {MOST_PACKAGES} packages")));
            }
            let dependency = wanted.find(&name).unwrap_or(dependency);
            let package = self.package(vendor, folder, dependency, lock.find(&name));
            let package = package.map_err(|error| Error::at(format!("the package {name}"), error))?;
            homes.extend((!package.locked.single).then(|| match &package.origin {
                Origin::Local { folder } => folder.clone(),
                _ => path::join(&vendor.folder, &name),
            }));
            vendor.packages.insert(name, package);
        }
        for home in homes {
            let Place { files, path } = vendor.locate(&path::join(&home, JSONNETFILE));
            if let Some(needed) = Jsonnetfile::read(&files, &path).map_err(|error| Error::at(&home, error))? {
                self.add(vendor, &home, &needed, lock)?;
            }
        }
        Ok(())
    }

    fn package(
        &self,
        vendor: &Vendor,
        folder: &str,
        wanted: &Dependency,
        lock: Option<&Dependency>,
    ) -> Result<Package> {
        let git = match &wanted.source {
            Source::Git(git) => git,
            Source::Local { directory } => {
                let folder = path::join(folder, directory);
                let Place { files, path } = vendor.locate(&folder);
                if files.kind(&path)? != Some(Kind::Folder) {
                    return Err(Error::new(format!("there is no folder at {folder}")));
                }
                let locked = Dependency { version: String::new(), sum: String::new(), ..wanted.clone() };
                return Ok(Package { locked, origin: Origin::Local { folder } });
            }
        };
        let (place, expected) = (path::join(&vendor.folder, &wanted.package()), lock.map_or("", |lock| &lock.sum));
        let version = &lock.unwrap_or(wanted).version;
        let locked =
            |version: &str, sum: &str| Dependency { version: version.into(), sum: sum.into(), ..wanted.clone() };
        let is_there = !expected.is_empty() && self.files.kind(&place)? == Some(Kind::Folder);
        if is_there && self.sums.of(self.files, &place)? == expected {
            return Ok(Package { locked: locked(version, expected), origin: Origin::Installed });
        }
        let Fetched { snapshot: files, revision } = self.fetch(git, version)?;
        if files.kind(&git.subdir)? != Some(Kind::Folder) {
            return Err(Error::new(format!("the repository has no folder {} at {version}", git.subdir)));
        }
        let sum = self.sums.of(&files, &git.subdir)?;
        if !expected.is_empty() && sum != expected {
            return Err(Error::new(format!(
                "its checksum at {version} is {sum}, and {LOCK_FILE} expects {expected}; if the change is meant, \
                 run `jb update`"
            )));
        }
        Ok(Package { locked: locked(&revision, &sum), origin: Origin::Fetched { files, folder: git.subdir.clone() } })
    }

    /// `master` is what jb writes when no version is given, so it stands for `main` where there is only that.
    fn fetch(&self, git: &GitSource, version: &str) -> Result<Fetched> {
        let at =
            |revision: &str| self.remotes.fetch(&Remote::Git { url: git.remote.clone(), revision: revision.into() });
        let fetched = at(version).or_else(|error| match version {
            // Only a server that answers can show that `master` is absent rather than out of reach.
            "master" if error.0.contains("master") => at("main").map_err(|_| error),
            _ => Err(error),
        });
        fetched.map_err(Error::new)
    }
}
