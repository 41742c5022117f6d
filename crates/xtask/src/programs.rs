//! Fills the per-user cache with pinned builds of the programs that tests run, from conda-forge.

use std::fs;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use aws_lc_rs::digest::{SHA256, digest};
use rattler_conda_types::{Channel, ChannelConfig, Subdir};
use rattler_package_streaming::{read, seek};
use tiphys_testbed::programs::{ETCD_VERSION, KUBECTL_PROVIDER, KUBERNETES_VERSION, cache, find};

const CHANNEL: &str = "conda-forge";
pub const ALL: &[&str] = &["etcd", "kube-apiserver", "kube-controller-manager", "flux", "tofu", KUBECTL_PROVIDER];
pub const SERVERS: &[&str] = ALL.split_at(3).0;
/// Argo CD, and what it runs. Redis is linked to the two libraries.
pub const ARGO_CD: &[&str] = &["argocd", "helm", "kustomize", "redis-server", "libssl.so.3", "libcrypto.so.3"];
const ATTEMPTS: u32 = 3;

/// All programs but Redis are static executables, so no solver is needed to find what they depend on.
struct Package {
    platform: Subdir,
    name: &'static str,
    version: &'static str,
    build_and_extension: &'static str,
    sha256: &'static str,
    programs: &'static [&'static str],
}

const PINNED: [Package; 10] = [
    Package {
        platform: Subdir::Linux64,
        name: "etcd",
        version: ETCD_VERSION,
        build_and_extension: "ha8f183a_0.tar.bz2",
        sha256: "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
        programs: &["etcd"],
    },
    Package {
        platform: Subdir::Linux64,
        name: "kubernetes-server",
        version: KUBERNETES_VERSION,
        build_and_extension: "h6950dcc_0.conda",
        sha256: "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
        programs: &["kube-apiserver", "kube-controller-manager"],
    },
    Package {
        platform: Subdir::Linux64,
        name: "flux",
        version: "2.8.8",
        build_and_extension: "hfc2019e_0.conda",
        sha256: "12cb961cfdf5d6b0db0c5472780fcb8c97df02be05c31da5e52c8fc766b88e5b",
        programs: &["flux"],
    },
    Package {
        platform: Subdir::Linux64,
        name: "opentofu",
        version: "1.11.5",
        build_and_extension: "ha770c72_0.conda",
        sha256: "e960bb0f76a530a78c50a36f9e4cbfc69c64dcf2162382a1d250afa7f8dca27b",
        programs: &["tofu"],
    },
    Package {
        platform: Subdir::Linux64,
        name: "terraform-provider-kubectl",
        version: "2.1.3",
        build_and_extension: "h520bb56_1.conda",
        sha256: "541f723f41cf68e10f48a94edc9bc058359f0828966cdf9017498d66f3b098c3",
        programs: &[KUBECTL_PROVIDER],
    },
    Package {
        platform: Subdir::Linux64,
        name: "argocd-cli",
        version: "3.4.3",
        build_and_extension: "ha770c72_0.conda",
        sha256: "168a21319ac98dd1275f133484d08936e771acf57e2de4f2eea80fae611d4fe4",
        programs: &["argocd"],
    },
    Package {
        platform: Subdir::Linux64,
        name: "kubernetes-helm",
        version: "3.19.0",
        build_and_extension: "h519d9b9_0.conda",
        sha256: "fe3c66055645592d83f85603ad03392cb1df5fa205786f6b3dd5e8548009a899",
        programs: &["helm"],
    },
    Package {
        platform: Subdir::Linux64,
        name: "kustomize",
        version: "5.8.1",
        build_and_extension: "ha8f183a_0.conda",
        sha256: "be2209a7226f840c39efa6a794706dbabcea5638fa4c31c658b513a95d3c8856",
        programs: &["kustomize"],
    },
    Package {
        platform: Subdir::Linux64,
        name: "redis-server",
        version: "8.8.0",
        build_and_extension: "h9a70dda_0.conda",
        sha256: "5b3e688329464e616cb933e24486ddb267390a742d37a4a72be98ddf586f51a7",
        programs: &["redis-server"],
    },
    Package {
        platform: Subdir::Linux64,
        name: "openssl",
        version: "3.6.5",
        build_and_extension: "h781a0a9_0.conda",
        sha256: "9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c",
        programs: &["libssl.so.3", "libcrypto.so.3"],
    },
];

pub fn provide(programs: &[&str]) -> Result<()> {
    let cache = cache()?;
    let packages: Vec<_> = PINNED.iter().filter(|package| Some(package.platform) == Subdir::current()).collect();
    if packages.is_empty() {
        let on_path = programs.iter().all(|program| program.contains(".so") || find(program).is_ok());
        ensure!(on_path, "no builds are pinned for this platform: put {} on PATH", programs.join(", "));
        return Ok(());
    }
    let is_missing = |program: &&str| programs.contains(program) && !cache.join(program).is_file();
    let packages: Vec<_> = packages.into_iter().filter(|package| package.programs.iter().any(is_missing)).collect();
    if packages.is_empty() {
        return Ok(());
    }
    fs::create_dir_all(&cache).with_context(|| format!("cannot create {}", cache.display()))?;
    // A program gets its name only once it is whole, so an interrupted or concurrent run does no harm.
    let staging = tempfile::tempdir_in(&cache)?;
    for package in packages {
        eprintln!("Downloading {} {} from {CHANNEL}", package.name, package.version);
        let install = || package.unpack(&package.download()?, staging.path());
        install().with_context(|| format!("cannot install {}", package.file_name()))?;
        for program in package.programs {
            fs::rename(staging.path().join(program), cache.join(program))
                .with_context(|| format!("{} does not hold {program}", package.name))?;
        }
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
            extract_programs(seek::stream_conda_content(Cursor::new(archive))?, self.programs, folder)
        } else {
            extract_programs(read::stream_tar_bz2(archive), self.programs, folder)
        }
    }
}

fn extract_programs(mut archive: tar::Archive<impl Read>, programs: &[&str], folder: &Path) -> Result<()> {
    for entry in archive.entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        let is_executable = ["bin", "lib", "plugins"].iter().any(|folder| path.starts_with(folder));
        if let Some(program) = programs.iter().find(|program| is_executable && path.ends_with(program)) {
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
