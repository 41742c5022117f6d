//! `tk env list`.

use std::io::{self, Write};

use super::session::{Flags, Selection, Session};
use crate::commands::table::printable;

/// The spaces after each column, the last one too.
const GAP: usize = 4;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to look
    #[arg(default_value = ".")]
    path: String,
    /// Print the environments as a JSON array
    #[arg(long)]
    json: bool,
    /// Print only their names
    #[arg(long)]
    names: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let is_selected = arguments.selection.test()?;
    let found = Session::new(&arguments.flags)?.find(std::slice::from_ref(&arguments.path), usize::MAX)?;
    let mut environments: Vec<_> = found.into_iter().map(|listed| listed.environment).filter(is_selected).collect();
    environments.sort_by(|a, b| a.metadata.name.cmp(&b.metadata.name));
    let text = if arguments.json {
        serde_json::to_string(&environments)? + "\n"
    } else if arguments.names {
        environments.iter().map(|one| printable(&one.metadata.name) + "\n").collect()
    } else {
        let rows = environments.iter().map(|one| [&*one.metadata.name, &one.spec.namespace, &one.spec.api_server]);
        let rows: Vec<_> =
            [["NAME", "NAMESPACE", "SERVER"]].into_iter().chain(rows).map(|row| row.map(printable)).collect();
        let widths =
            [0, 1, 2].map(|column| GAP + rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
        let line = |row: &[String; 3]| {
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect::<String>()
        };
        rows.iter().map(|row| line(row) + "\n").collect()
    };
    Ok(io::stdout().write_all(text.as_bytes())?)
}
