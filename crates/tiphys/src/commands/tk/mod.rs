//! `tiphys tk`: Tanka's commands that need no cluster, with its flags and output.

mod export;
mod list;
mod output;
mod session;

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use tiphys_snapshot::Snapshot;
use tiphys_tanka::{Layout, Targets, go_json, refuse_environments};

use self::session::{Flags, Session};

#[derive(clap::Args)]
#[command(version = tiphys_tanka::TANKA_VERSION, display_name = "tk")]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print an environment's objects as YAML
    Show(Show),
    /// Print an environment's Jsonnet result as JSON
    Eval(Eval),
    /// Write the objects of environments to a folder, one file each
    Export(export::Arguments),
    /// Work with environments
    #[command(subcommand)]
    Env(Env),
}

#[derive(clap::Subcommand)]
enum Env {
    /// List the environments in and below a folder
    #[command(alias = "ls")]
    List(list::Arguments),
}

/// Which environment of a file, and which of its objects.
#[derive(clap::Args)]
struct Choice {
    /// The inline environment whose name is, or else contains, this
    #[arg(long, default_value = "", hide_default_value = true)]
    name: String,
    /// Keep the objects whose Kind/name matches this regular expression; with a leading ! drop them
    #[arg(long, short, value_name = "REGEX", value_delimiter = ',')]
    target: Vec<String>,
}

#[derive(clap::Args)]
struct Show {
    /// An environment's folder or file, or the name of an inline environment in this folder
    path: String,
    /// Print to a pipe or a file too; TANKA_DANGEROUS_ALLOW_REDIRECT=true does the same
    #[arg(long)]
    dangerous_allow_redirect: bool,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
struct Eval {
    /// An environment's folder or file
    path: String,
    /// Print only this part of the result, such as app.spec or '["my-app"]'
    #[arg(long, short, value_name = "EXPRESSION")]
    eval: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    match arguments.command {
        Command::Show(arguments) => show(&arguments)?,
        Command::Eval(arguments) => eval(&arguments)?,
        Command::Export(arguments) => export::run(&arguments)?,
        Command::Env(Env::List(arguments)) => list::run(&arguments)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn show(arguments: &Show) -> anyhow::Result<()> {
    let is_allowed = std::env::var("TANKA_DANGEROUS_ALLOW_REDIRECT").is_ok_and(|value| value == "true");
    if !is_allowed && !arguments.dangerous_allow_redirect && !io::stdout().is_terminal() {
        // Scripts written for Tanka see the same success with no output.
        eprintln!(
            "nothing was printed, as the output is not a terminal; pass --dangerous-allow-redirect, or use tk export"
        );
        return Ok(());
    }
    let (path, name) = match Path::new(&arguments.path).try_exists()? {
        true => (arguments.path.as_str(), &arguments.choice.name),
        // A static environment has no name to choose by, so a mistyped path must not lead to it.
        false if Path::new("main.jsonnet").exists() && !Path::new("spec.json").exists() => (".", &arguments.path),
        false => anyhow::bail!("{}: no such file or folder", arguments.path),
    };
    let (layout, targets) = (Layout::find(&Snapshot::disk(), path)?, Targets::parse(&arguments.choice.target)?);
    let streams = Session::new(&arguments.flags)?.each(&[layout], 1, |tanka, layout| {
        let objects = tanka.load(layout, name)?.objects(&targets)?;
        refuse_environments(&objects)?;
        Ok(objects.iter().map(yaml).collect::<Vec<_>>().join("---\n"))
    })?;
    Ok(io::stdout().write_all(streams.concat().as_bytes())?)
}

fn eval(arguments: &Eval) -> anyhow::Result<()> {
    let layout = Layout::find(&Snapshot::disk(), &arguments.path)?;
    let expression = arguments.eval.as_deref().filter(|expression| !expression.is_empty());
    let texts = Session::new(&arguments.flags)?
        .each(&[layout], 1, |tanka, layout| Ok(go_json(&tanka.evaluate(layout, expression)?)?))?;
    Ok(writeln!(io::stdout(), "{}", texts.concat())?)
}

/// Tanka holds every number as a float, so a million is `1e+06`.
fn yaml(object: &serde_json::Value) -> String {
    let mut text = String::new();
    tiphys_yaml::write_float_document(object, &mut text);
    text
}
