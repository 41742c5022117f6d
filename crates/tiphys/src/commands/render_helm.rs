//! The flags of `tiphys render` that belong to charts. They mean what they mean to `helm template`.

use tiphys_helm::split_assignments;
use tiphys_model::{HelmFileParameter, HelmParameter, HelmSource};
use tiphys_render::{Job, without_substitution};

#[derive(clap::Args)]
#[group(id = "helm")]
#[command(next_help_heading = "Helm charts")]
pub struct Flags {
    /// The chart's .Release.Name [default: --app-name, or release-name]
    #[arg(long, value_name = "NAME")]
    release_name: Option<String>,
    /// A file or URL of values, or - for standard input; may be repeated, and later ones win
    #[arg(long, short = 'f', value_name = "FILE", value_delimiter = ',')]
    values: Vec<String>,
    /// Values such as image.tag=1.2,hosts[0]=a,zones={x,y}; may be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// Like --set, but every value is a string
    #[arg(long, value_name = "NAME=VALUE")]
    set_string: Vec<String>,
    /// Like --set, with the content of a file as the value
    #[arg(long, value_name = "NAME=FILE")]
    set_file: Vec<String>,
    /// Leave out the files in crds/
    #[arg(long)]
    skip_crds: bool,
    /// Leave out test hooks
    #[arg(long)]
    skip_tests: bool,
    /// Do not check the values against values.schema.json
    #[arg(long)]
    skip_schema_validation: bool,
}

impl Flags {
    pub fn apply(self, job: &mut Job) -> anyhow::Result<()> {
        let mut helm = HelmSource {
            release_name: self.release_name.unwrap_or_default(),
            value_files: self.values.iter().map(|given| location(given)).collect::<anyhow::Result<_>>()?,
            skip_crds: self.skip_crds,
            skip_tests: self.skip_tests,
            skip_schema_validation: self.skip_schema_validation,
            ..HelmSource::default()
        };
        for (flags, force_string) in [(&self.set, false), (&self.set_string, true)] {
            for (name, value) in assignments(flags)? {
                helm.parameters.push(HelmParameter {
                    name: name.into(),
                    value: without_substitution(value),
                    force_string,
                });
            }
        }
        for (name, path) in assignments(&self.set_file)? {
            helm.file_parameters.push(HelmFileParameter { name: name.into(), path: location(path)? });
        }
        job.source.helm = Some(helm.into());
        Ok(())
    }
}

fn assignments(flags: &[String]) -> anyhow::Result<Vec<(&str, &str)>> {
    Ok(flags.iter().map(|flag| split_assignments(flag)).collect::<Result<Vec<_>, _>>()?.concat())
}

/// A path starts at the working folder here, and at the chart in an Application.
fn location(given: &str) -> anyhow::Result<String> {
    Ok(without_substitution(&match given {
        "-" => "/dev/stdin".into(),
        _ if given.contains("://") => given.into(),
        _ => std::path::absolute(given)?.to_string_lossy().into_owned(),
    }))
}
