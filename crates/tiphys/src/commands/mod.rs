//! One module for each command. Only those that need an async runtime start one.

mod addons;
mod app;
mod cluster;
mod cmp_server;
mod completions;
mod crds;
mod eval;
mod fleet;
mod health;
mod hub;
mod install;
mod jb;
mod objects;
mod plugin_flags;
mod render;
mod render_helm;
mod render_jsonnet;
mod render_kustomize;
mod render_limits;
mod serve;
mod table;
mod tk;
mod user_remotes;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
// Building the flags of every command would add a tenth to a short run.
#[command(defer = true)]
pub enum Command {
    /// Run the controller
    Serve(Box<serve::Arguments>),
    /// Write the objects of every Application of a fleet, with no cluster
    Build(Box<fleet::build::Arguments>),
    /// Show what the working tree changes across a fleet, with no cluster
    Plan(Box<fleet::plan::Arguments>),
    /// Compare a fleet with its live clusters, with no controller
    Diff(Box<fleet::live::Diff>),
    /// Sync a fleet to its clusters once, with no controller
    Sync(Box<fleet::live::Sync>),
    /// Work with Applications on the hub
    App(Box<app::Arguments>),
    /// Register clusters with the hub
    #[command(subcommand)]
    Cluster(Box<cluster::Verb>),
    /// Install or upgrade Tiphys on a cluster, or print the manifests
    Install(Box<install::Arguments>),
    /// List what profiles have deployed, and where
    Addons(Box<addons::Arguments>),
    /// Print the CustomResourceDefinitions
    Crds,
    /// Evaluate Jsonnet and print JSON, with the flags of the `jsonnet` command
    Eval(Box<eval::Arguments>),
    /// Print the health of the objects in a file
    Health(health::Arguments),
    /// Print the objects of a folder, file, chart, kustomization or Tanka environment
    Render(Box<render::Arguments>),
    /// Tanka's commands; the binary acts as this when linked as tk
    Tk(Box<tk::Arguments>),
    /// jsonnet-bundler's commands; the binary acts as this when linked as jb
    Jb(jb::Arguments),
    /// Serve one plugin.yaml as a sidecar; the binary acts as this when linked as argocd-cmp-server
    CmpServer(cmp_server::Arguments),
    /// Print a script that completes commands in a shell
    Completions { shell: clap_complete::Shell },
    #[command(name = tiphys_render::WORKER_ARGUMENT, hide = true)]
    RenderWorker,
    #[command(name = tiphys_bootstrap::install::SHARE_COMMAND, hide = true)]
    ShareCmpServer { folder: std::path::PathBuf },
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Serve(arguments) => serve::run(*arguments),
            Self::Build(arguments) => fleet::build::run(*arguments),
            Self::Plan(arguments) => fleet::plan::run(*arguments),
            Self::Diff(arguments) => fleet::live::diff(*arguments),
            Self::Sync(arguments) => fleet::live::sync(*arguments),
            Self::Completions { shell } => completions::run(shell),
            Self::App(arguments) => app::run(*arguments),
            Self::Cluster(verb) => cluster::run(*verb),
            Self::Install(arguments) => install::run(*arguments),
            Self::ShareCmpServer { folder } => install::share_cmp_server(&folder),
            Self::Addons(arguments) => addons::run(*arguments),
            Self::Crds => crds::run(),
            Self::Health(arguments) => health::run(&arguments),
            Self::Eval(arguments) => eval::run(*arguments),
            Self::Render(arguments) => render::run(*arguments),
            Self::Tk(arguments) => tk::run(*arguments),
            Self::Jb(arguments) => jb::run(arguments),
            Self::CmpServer(arguments) => cmp_server::run(arguments),
            Self::RenderWorker => Ok(tiphys_render::worker_main()),
        }
    }
}

fn exit_code(success: bool) -> ExitCode {
    if success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
