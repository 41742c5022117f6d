//! Fills the per-user cache with pinned builds of the control plane's programs, from conda-forge.

use std::fs;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use aws_lc_rs::digest::{SHA256, digest};
use rattler_conda_types::{Channel, ChannelConfig, Subdir};
use rattler_package_streaming::{read, seek};
use tiphys_testbed::programs::{ETCD_VERSION, KUBERNETES_VERSION, cache, find};

const CHANNEL: &str = "conda-forge";
const PROGRAMS: [&str; 3] = ["etcd", "kube-apiserver", "kube-controller-manager"];
const ATTEMPTS: u32 = 3;

/// The programs are static executables, so a package needs none of its dependencies and no solver.
struct Package {
    platform: Subdir,
    name: &'static str,
    version: &'static str,
    build_and_extension: &'static str,
    sha256: &'static str,
}

const PINNED: [Package; 2] = [
    Package {
        platform: Subdir::Linux64,
        name: "etcd",
        version: ETCD_VERSION,
        build_and_extension: "ha8f183a_0.tar.bz2",
        sha256: "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
    },
    Package {
        platform: Subdir::Linux64,
        name: "kubernetes-server",
        version: KUBERNETES_VERSION,
        build_and_extension: "h6950dcc_0.conda",
        sha256: "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
    },
];

pub fn provide() -> Result<()> {
    let cache = cache()?;
    let packages: Vec<_> = PINNED.iter().filter(|package| Some(package.platform) == Subdir::current()).collect();
    if packages.is_empty() {
        let on_path = PROGRAMS.iter().all(|program| find(program).is_ok());
        ensure!(on_path, "no builds are pinned for this platform: put {} on PATH", PROGRAMS.join(", "));
        return Ok(());
    }
    if PROGRAMS.iter().all(|program| cache.join(program).is_file()) {
        return Ok(());
    }
    fs::create_dir_all(&cache).with_context(|| format!("cannot create {}", cache.display()))?;
    // A program gets its name only once it is whole, so an interrupted or concurrent run does no harm.
    let staging = tempfile::tempdir_in(&cache)?;
    for package in packages {
        eprintln!("Downloading {} {} from {CHANNEL}", package.name, package.version);
        let install = || package.unpack(&package.download()?, staging.path());
        install().with_context(|| format!("cannot install {}", package.file_name()))?;
    }
    for program in PROGRAMS {
        fs::rename(staging.path().join(program), cache.join(program))
            .with_context(|| format!("no package holds {program}"))?;
    }
    eprintln!("Installed into {}", cache.display());
    Ok(())
}

impl Package {
    fn file_name(&self) -> String {
        format!("{}-{}-{}", self.name, self.version, self.build_and_extension)
    }

    fn download(&self) -> Result<Vec<u8>> {
        let channel = Channel::from_name(CHANNEL, &ChannelConfig::default_with_root_dir(PathBuf::new()));
        let url = channel.platform_url(self.platform).join(&self.file_name())?;
        let client = reqwest::blocking::Client::builder().timeout(Duration::from_secs(900)).build()?;
        let attempt = || client.get(url.clone()).send()?.error_for_status()?.bytes();
        Ok((1..ATTEMPTS).fold(attempt(), |outcome, _| outcome.or_else(|_| attempt()))?.into())
    }

    fn unpack(&self, archive: &[u8], folder: &Path) -> Result<()> {
        let found = hex::encode(digest(&SHA256, archive));
        ensure!(found == self.sha256, "its SHA-256 is {found}, not the pinned {}", self.sha256);
        if self.build_and_extension.ends_with(".conda") {
            extract_programs(seek::stream_conda_content(Cursor::new(archive))?, folder)
        } else {
            extract_programs(read::stream_tar_bz2(archive), folder)
        }
    }
}

fn extract_programs(mut archive: tar::Archive<impl Read>, folder: &Path) -> Result<()> {
    for entry in archive.entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        if let Some(program) = PROGRAMS.iter().find(|program| path == Path::new("bin").join(program)) {
            entry.unpack(folder.join(program))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_with_another_checksum_is_not_opened() -> Result<()> {
        let folder = tempfile::tempdir()?;
        for package in PINNED {
            let error = package.unpack(b"something else", folder.path()).unwrap_err();
            assert!(error.to_string().ends_with(&format!("not the pinned {}", package.sha256)), "{error}");
        }
        Ok(())
    }
}
