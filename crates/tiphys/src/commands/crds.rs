use std::io::Write;
use std::process::ExitCode;

pub fn all() -> Vec<serde_json::Value> {
    [tiphys_model::crds(), tiphys_addons::crds()].concat()
}

pub fn run() -> anyhow::Result<ExitCode> {
    let mut out = std::io::stdout().lock();
    for crd in all() {
        write!(out, "---\n{}", tiphys_yaml::to_string(&crd))?;
    }
    Ok(ExitCode::SUCCESS)
}
