//! `deploy/manifests`, made from what `tiphys install --print` gives.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cargo::{tiphys_binary, workspace};

/// Its domain is reserved, so nobody can publish an image under it.
const IMAGE: &str = "tiphys.invalid/tiphys";
const GENERATED: &str = "# Written by `cargo xtask manifests`.\n";

pub fn write() -> Result<()> {
    files()?.iter().try_for_each(|(path, text)| fs::write(path, text).with_context(|| format!("cannot write {path:?}")))
}

pub fn check() -> Result<()> {
    for (path, text) in files()? {
        let is_current = fs::read_to_string(&path).is_ok_and(|found| found == text);
        ensure!(is_current, "{} is out of date: run `cargo xtask manifests`", path.display());
    }
    Ok(())
}

fn files() -> Result<[(PathBuf, String); 2]> {
    let output = Command::new(tiphys_binary()?).args(["install", "--print", "--image", IMAGE]).output()?;
    ensure!(output.status.success(), "tiphys install: {}", String::from_utf8_lossy(&output.stderr));
    let (mut namespace, mut install) = (GENERATED.to_owned(), GENERATED.to_owned());
    for mut document in tiphys_yaml::parse_all(std::str::from_utf8(&output.stdout)?)? {
        let text = match document.value["kind"].as_str() {
            Some("Namespace") => &mut namespace,
            // It could be applied before its CRD. The controller creates it.
            Some("AppProject") => continue,
            _ => &mut install,
        };
        // As in Argo CD's, so that a kustomization's patches find their objects by name alone.
        document.value["metadata"].as_object_mut().and_then(|metadata| metadata.remove("namespace"));
        text.push_str("---\n");
        tiphys_yaml::write_document(&document.value, text);
    }
    let folder = workspace().join("deploy/manifests");
    Ok([(folder.join("namespace.yaml"), namespace), (folder.join("install.yaml"), install)])
}
