//! The flags that `tiphys render` shares with `kustomize build`.

use std::sync::Arc;

use tiphys_render::Job;

#[derive(clap::Args)]
#[group(id = "kustomize")]
#[command(next_help_heading = "Kustomizations")]
pub struct Flags {
    /// Render helmCharts
    #[arg(long)]
    enable_helm: bool,
    /// Whether a kustomization may read files outside its folder
    #[arg(long, value_name = "RULE", value_parser = ["LoadRestrictionsRootOnly", "LoadRestrictionsNone"])]
    load_restrictor: Option<String>,
    /// Any flags of `kustomize build`, as kustomize.buildOptions in argocd-cm has them
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    build_options: Option<String>,
}

impl Flags {
    pub fn apply(self, job: &mut Job) {
        let helm = self.enable_helm.then(|| "--enable-helm".to_owned());
        let restrictor = self.load_restrictor.map(|rule| format!("--load-restrictor={rule}"));
        let flags: Vec<String> = [self.build_options, helm, restrictor].into_iter().flatten().collect();
        Arc::make_mut(&mut job.settings).insert("kustomize.buildOptions".into(), flags.join(" "));
    }
}
