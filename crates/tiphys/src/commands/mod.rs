//! One module for each command. Only those that need an async runtime start one.

mod crds;
mod render;
mod render_limits;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the CustomResourceDefinitions
    Crds,
    /// Print the objects of a folder, file, chart or kustomization
    Render(Box<render::Arguments>),
    #[command(name = tiphys_render::WORKER_ARGUMENT, hide = true)]
    RenderWorker,
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Crds => crds::run(),
            Self::Render(arguments) => render::run(*arguments),
            Self::RenderWorker => Ok(tiphys_render::worker_main()),
        }
    }
}
