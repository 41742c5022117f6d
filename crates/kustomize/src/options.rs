//! The flags of `kustomize build`.

use crate::error::{Result, refuse};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum LoadRestrictor {
    /// Files must be in or below the folder of the kustomization that names them.
    #[default]
    RootOnly,
    None,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub load_restrictor: LoadRestrictor,
    pub enable_helm: bool,
    /// For the caller to give to charts that do not set their own.
    pub helm_kube_version: String,
    pub helm_api_versions: Vec<String>,
    /// `--reorder none`. A kustomization's `sortOptions` come first.
    pub keep_order: bool,
    pub managed_by_label: bool,
}

/// These only matter to plugins, which are refused where a kustomization names one, or to the `helm` program.
const IDLE_SWITCHES: [&str; 6] =
    ["--enable-alpha-plugins", "--enable-exec", "--network", "--as-current-user", "--helm-debug", "--stack-trace"];
const IDLE_SETTINGS: [&str; 4] = ["--network-name", "--mount", "--env", "-e"];

impl Options {
    /// Reads flags as `kustomize.buildOptions` has them.
    pub fn parse(flags: &str) -> Result<Self> {
        let mut options = Self::default();
        let mut words = flags.split_whitespace();
        while let Some(word) = words.next() {
            let (flag, attached) = word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
            let mut value = || attached.or_else(|| words.next()).ok_or_else(|| format!("{flag} needs a value"));
            let switch = || match attached {
                None | Some("true" | "True" | "TRUE" | "t" | "T" | "1") => Ok(true),
                Some("false" | "False" | "FALSE" | "f" | "F" | "0") => Ok(false),
                Some(_) => Err(format!("{flag} is true or false")),
            };
            match flag {
                "--enable-helm" => options.enable_helm = switch()?,
                "--enable-managedby-label" => options.managed_by_label = switch()?,
                "--helm-kube-version" => options.helm_kube_version = value()?.into(),
                "--helm-api-versions" => options.helm_api_versions.push(value()?.into()),
                "--helm-command" if value()?.rsplit('/').next() == Some("helm") => {}
                "--helm-command" => {
                    refuse!("--helm-command cannot name another program: charts are rendered in process")
                }
                "--load-restrictor" => options.load_restrictor = value()?.parse()?,
                "--reorder" => {
                    options.keep_order = match value()? {
                        "none" => true,
                        "legacy" => false,
                        _ => refuse!("--reorder is legacy or none"),
                    }
                }
                _ if IDLE_SWITCHES.contains(&flag) => drop(switch()?),
                _ if IDLE_SETTINGS.contains(&flag) => drop(value()?),
                _ => refuse!("{flag} is not a supported flag of kustomize build"),
            }
        }
        Ok(options)
    }
}

impl std::str::FromStr for LoadRestrictor {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "LoadRestrictionsRootOnly" => Ok(Self::RootOnly),
            "LoadRestrictionsNone" => Ok(Self::None),
            _ => Err("--load-restrictor is LoadRestrictionsRootOnly or LoadRestrictionsNone".into()),
        }
    }
}
