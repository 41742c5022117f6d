//! `tiphys render`: one source on the disk, as a YAML stream.

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;

use tiphys_model::{DirectorySource, Source};
use tiphys_render::{Capabilities, Job, Limits, render_local};
use tiphys_snapshot::{Fetched, Snapshot};

use super::render_limits::SizeLimits;
use super::user_remotes::UserRemotes;

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder of manifests, a file, a chart, a kustomization or a Tanka environment
    path: String,
    /// The destination namespace, as a chart's .Release.Namespace and $ARGOCD_APP_NAMESPACE [default: default; for a
    /// fleet it is the control namespace, argocd]
    #[arg(long, short)]
    pub namespace: Option<String>,
    /// The Kubernetes version that charts see
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,
    /// An API version that charts see, such as monitoring.coreos.com/v1; may be repeated
    #[arg(long, short, value_name = "VERSION", value_delimiter = ',')]
    api_versions: Vec<String>,
    /// The Application's name, for $ARGOCD_APP_NAME and .argocd-source-NAME.yaml
    #[arg(long, value_name = "NAME")]
    app_name: Option<String>,
    #[command(flatten)]
    directory: DirectoryFlags,
    #[command(flatten)]
    helm: super::render_helm::Flags,
    #[command(flatten)]
    jsonnet: super::render_jsonnet::Flags,
    #[command(flatten)]
    kustomize: super::render_kustomize::Flags,
    #[command(flatten)]
    limits: SizeLimits,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Folders of manifests")]
struct DirectoryFlags {
    /// Read subfolders too
    #[arg(long, short = 'R')]
    recurse: bool,
    /// Read only the files that match, such as '{prod/*,common.yaml}'
    #[arg(long, value_name = "PATTERN")]
    include: Option<String>,
    /// Leave out the files that match
    #[arg(long, value_name = "PATTERN")]
    exclude: Option<String>,
}

impl Arguments {
    pub fn limits(&self) -> Limits {
        self.limits.over(Limits::default())
    }
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let limits = arguments.limits();
    let job = job(arguments, "default")?;
    // Nothing is printed until all is rendered: half a stream, piped to `kubectl apply --prune`, would delete the rest.
    let mut stream = String::new();
    let warnings = render_local(&job, &UserRemotes::new(), &limits, |object| {
        let before = stream.len();
        stream.push_str("---\n");
        tiphys_yaml::write_document(&object.value, &mut stream);
        stream.len() - before
    })?;
    warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    std::io::stdout().write_all(stream.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

pub fn job(arguments: Arguments, default_namespace: &str) -> anyhow::Result<Job> {
    let DirectoryFlags { recurse, include, exclude } = arguments.directory;
    let (include, exclude) = (include.unwrap_or_default(), exclude.unwrap_or_default());
    let directory = Some(DirectorySource { recurse, include, exclude, ..Default::default() });
    let source = Source { path: arguments.path, directory, ..Default::default() };
    let mut job = Job::new(source, Fetched { snapshot: Snapshot::disk(), revision: String::new() });
    job.app.name = arguments.app_name.unwrap_or_default();
    job.app.namespace = arguments.namespace.unwrap_or_else(|| default_namespace.into());
    let kube_version = arguments.kube_version.unwrap_or_default();
    job.cluster = Arc::new(Capabilities { kube_version, api_versions: arguments.api_versions.iter().collect() });
    arguments.helm.apply(&mut job)?;
    arguments.jsonnet.apply(&mut job);
    arguments.kustomize.apply(&mut job);
    Ok(job)
}
