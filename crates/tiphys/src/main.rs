//! The command line: arguments, wiring and printing.

mod commands;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Delivers what is in Git to a fleet of Kubernetes clusters.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
}

/// The command line, with a link's name turned into the command that it stands for.
fn words() -> Vec<OsString> {
    let mut words: Vec<_> = std::env::args_os().collect();
    let command = match words.first().and_then(|program| Path::new(program).file_name()?.to_str()) {
        Some("tk") => "tk",
        Some("jb") => "jb",
        Some("argocd-cmp-server") => "cmp-server",
        _ => return words,
    };
    words.splice(..1, ["tiphys".into(), command.into()]);
    words
}

fn main() -> ExitCode {
    Arguments::parse_from(words()).command.run().unwrap_or_else(|error| {
        // The reader has all that it wants, as in `tiphys render . | head`.
        if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    /// Flags are added late, and a doc comment on their struct would then replace the command's own.
    #[test]
    fn each_command_keeps_its_description() {
        let descriptions = |root: &clap::Command| -> Vec<_> {
            let ours = root.get_subcommands().filter(|command| command.get_name() != "help");
            ours.map(|command| command.get_about().map(ToString::to_string)).collect()
        };
        let mut root = super::Arguments::command();
        let listed = descriptions(&root);
        root.build();
        assert_eq!(descriptions(&root), listed);
    }
}
