//! `tiphys health`: what the health checks say about the objects in a file.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use serde_json::Value;
use tiphys_health::{Checks, is_being_deleted};

#[derive(clap::Args)]
pub struct Arguments {
    /// Objects with their status, as `kubectl get -o yaml` or `-o json` prints them; - reads standard input
    file: PathBuf,
    /// A file with the argocd-cm ConfigMap, to try its Lua checks
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let checks = arguments.settings.as_deref().map(read_checks).transpose()?.unwrap_or_default();
    let mut output = std::io::stdout().lock();
    for object in read_objects(&arguments.file)? {
        match checks.run_check(&object) {
            Some(health) => writeln!(output, "{} {}", health.status, health.message.trim().replace(['\r', '\n'], " "))?,
            None => writeln!(output, "None ")?,
        }
        if is_being_deleted(&object) {
            let name = &object["metadata"]["name"];
            eprintln!("note: {name} is being deleted, so its Application counts it as Progressing until it is gone");
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn read_checks(file: &Path) -> anyhow::Result<Checks> {
    let name = file.display();
    let mut config_map = read_objects(file)?
        .into_iter()
        .find(|object| object["kind"] == "ConfigMap" && object["metadata"]["name"] == "argocd-cm")
        .with_context(|| format!("{name} holds no ConfigMap named argocd-cm"))?;
    let settings: Option<BTreeMap<String, String>> = serde_json::from_value(config_map["data"].take())
        .with_context(|| format!("{name}: every value under data must be a string, so put quotes around it"))?;
    let checks = Checks::from_settings(&settings.unwrap_or_default());
    ensure!(checks.problems().is_empty(), "{name}: {}", checks.problems().join("; "));
    Ok(checks)
}

fn read_objects(file: &Path) -> anyhow::Result<Vec<Value>> {
    let name = file.display();
    let text = if file == "-" { std::io::read_to_string(std::io::stdin()) } else { std::fs::read_to_string(file) };
    let documents = tiphys_yaml::parse_all(&text.with_context(|| format!("cannot read {name}"))?);
    let mut objects = Vec::new();
    for mut document in documents.map_err(|error| anyhow!("{name}:{}: {}", error.line, error.cause))? {
        let is_list = document.value["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
        let members = match document.value.get_mut("items") {
            Some(Value::Array(items)) if is_list => std::mem::take(items),
            _ => vec![document.value],
        };
        for object in members.into_iter().filter(|object| !object.is_null()) {
            let is_typed = object["apiVersion"].is_string() && object["kind"].is_string();
            ensure!(
                is_typed,
                "{name}:{}: this is not a Kubernetes object: it needs apiVersion and kind",
                document.line
            );
            objects.push(object);
        }
    }
    ensure!(!objects.is_empty(), "{name} holds no object");
    Ok(objects)
}
