//! The flags that say which config management plugins there are.

use std::path::PathBuf;

use tiphys_plugins::{Confinement, Options, Plugins, SOCKET_FOLDER, SOCKET_FOLDER_VARIABLE};

const SERVICE_ACCOUNT: &str = "/var/run/secrets";

#[derive(clap::Args)]
#[command(next_help_heading = "Plugins")]
pub struct PluginFlags {
    /// Run the plugins in this folder as confined child processes: one sub-folder each, with a plugin.yaml
    #[arg(long, value_name = "DIR")]
    plugins: Option<PathBuf>,
    /// Let those plugins read and run this file or folder too
    #[arg(long, value_name = "PATH", requires = "plugins")]
    plugin_read: Vec<PathBuf>,
    /// Pass this environment variable on to them
    #[arg(long, value_name = "NAME", requires = "plugins")]
    plugin_env: Vec<String>,
    /// Where sidecar plugins listen
    #[arg(long, value_name = "DIR", default_value = SOCKET_FOLDER, env = SOCKET_FOLDER_VARIABLE)]
    plugin_sockets: PathBuf,
}

impl PluginFlags {
    /// `protected` holds what no plugin may read, beside the usual places of cluster credentials.
    pub fn plugins(self, mut protected: Vec<PathBuf>) -> anyhow::Result<Plugins> {
        protected.push(SERVICE_ACCOUNT.into());
        protected.extend(std::env::var_os("KUBECONFIG").iter().flat_map(std::env::split_paths));
        protected.extend(std::env::home_dir().map(|home| home.join(".kube/config")).filter(|file| file.exists()));
        let confinement = Confinement { readable: self.plugin_read, variables: self.plugin_env, protected };
        Ok(Plugins::new(Options { folder: self.plugins, sockets: Some(self.plugin_sockets), confinement })?)
    }
}
