use std::io::Write;
use std::process::ExitCode;

pub fn run() -> anyhow::Result<ExitCode> {
    let mut out = std::io::stdout().lock();
    for crd in tiphys_model::crds() {
        write!(out, "---\n{}", tiphys_yaml::to_string(&crd))?;
    }
    Ok(ExitCode::SUCCESS)
}
