//! Making `vendor/` hold exactly the resolved packages.

use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use anyhow::Context;
use tiphys_snapshot::archive::MOST_BYTES;
use tiphys_snapshot::checkout::{Modes, extract, pack};
use tiphys_tanka::bundler::{Origin, Vendor};

pub fn install(vendor: &Vendor, report: &dyn Fn(String)) -> anyhow::Result<()> {
    let home = Path::new(&vendor.folder);
    let locals = || {
        vendor.packages.iter().filter_map(|(name, package)| match &package.origin {
            Origin::Local { folder } => Some((name, Path::new(folder))),
            _ => None,
        })
    };
    // A local package may have its only copy in vendor/.
    let own: Vec<_> = locals().map(|(_, folder)| folder).filter(|folder| folder.starts_with(home)).collect();
    let fetched = vendor.packages.iter().filter(|(_, package)| !matches!(package.origin, Origin::Local { .. }));
    let known: Vec<_> = fetched.map(|(name, _)| home.join(name)).collect();
    let tidy = || sweep(home, &known, &own, report).with_context(|| format!("cannot clean {}", home.display()));
    fs::create_dir_all(home).with_context(|| format!("cannot create {}", home.display()))?;
    // Old links go first, so that nothing is written through one.
    tidy()?;
    let mut packages: Vec<_> = vendor.packages.iter().collect();
    // One package may lie within another.
    packages.sort_by_key(|(name, _)| *name);
    for (name, package) in packages {
        if let Origin::Fetched { files, folder } = &package.origin {
            report(format!("GET {name}@{}", package.locked.version));
            let place = home.join(name);
            let write = || -> anyhow::Result<()> {
                let packed = pack(files, folder, MOST_BYTES)?;
                if place.exists() {
                    fs::remove_dir_all(&place)?;
                }
                fs::create_dir_all(&place)?;
                extract(&packed.tar_gz, &place, Modes::Kept, 2 * MOST_BYTES)?;
                Ok(sweep(&place, &known, &own, report)?)
            };
            write().with_context(|| format!("cannot write {}", place.display()))?;
        }
    }
    let legacy = vendor.legacy_links.iter().map(|(name, package)| (name, home.join(package)));
    for (name, target) in locals().map(|(name, folder)| (name, folder.into())).chain(legacy) {
        let link = home.join(name);
        if link != target {
            let folder = link.parent().unwrap_or(home);
            let linked = fs::create_dir_all(folder).and_then(|()| symlink(relative(folder, &target), &link));
            linked.with_context(|| format!("cannot link {}", link.display()))?;
        }
    }
    Ok(())
}

/// Removes every link, as jb does, and the folders that belong to no package.
fn sweep(folder: &Path, known: &[PathBuf], spared: &[&Path], report: &dyn Fn(String)) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (place, kind) = (entry.path(), entry.file_type()?);
        let is_related = |other: &Path| other.starts_with(&place) || place.starts_with(other);
        if spared.contains(&place.as_path()) {
            continue;
        } else if kind.is_symlink() {
            fs::remove_file(&place)?;
        } else if kind.is_dir() && known.iter().map(PathBuf::as_path).chain(spared.iter().copied()).any(is_related) {
            sweep(&place, known, spared, report)?;
        } else if kind.is_dir() {
            report(format!("CLEAN {}", place.display()));
            fs::remove_dir_all(&place)?;
        }
    }
    Ok(())
}

/// Both paths are absolute and clean.
fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    from.components().skip(shared).map(|_| Component::ParentDir).chain(to.components().skip(shared)).collect()
}
