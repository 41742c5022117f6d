//! One module for each command. Only those that need an async runtime start one.

mod app;
mod crds;
mod eval;
mod health;
mod hub;
mod render;
mod render_helm;
mod render_jsonnet;
mod render_kustomize;
mod render_limits;
mod serve;
mod table;
mod user_remotes;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the controller
    Serve(Box<serve::Arguments>),
    /// Work with Applications on the hub
    App(Box<app::Arguments>),
    /// Print the CustomResourceDefinitions
    Crds,
    /// Evaluate Jsonnet and print JSON, with the flags of the `jsonnet` command
    Eval(Box<eval::Arguments>),
    /// Print the health of the objects in a file
    Health(health::Arguments),
    /// Print the objects of a folder, file, chart or kustomization
    Render(Box<render::Arguments>),
    #[command(name = tiphys_render::WORKER_ARGUMENT, hide = true)]
    RenderWorker,
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Serve(arguments) => serve::run(*arguments),
            Self::App(arguments) => app::run(*arguments),
            Self::Crds => crds::run(),
            Self::Health(arguments) => health::run(&arguments),
            Self::Eval(arguments) => eval::run(*arguments),
            Self::Render(arguments) => render::run(*arguments),
            Self::RenderWorker => Ok(tiphys_render::worker_main()),
        }
    }
}
