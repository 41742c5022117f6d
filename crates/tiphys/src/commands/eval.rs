//! `tiphys eval`: Jsonnet to JSON, with the `jsonnet` command's flags.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs, io};

use anyhow::Context;
use clap::value_parser;
use tiphys_jsonnet::{DiskImporter, Error, Evaluator, Format, Limits, ParseCache, Program};

use super::render_jsonnet;

#[derive(clap::Args)]
#[command(after_help = "JSONNET_PATH lists more library folders, with `:` between them. They are searched after -J.")]
pub struct Arguments {
    /// A Jsonnet file, `-` for standard input, or code with -e
    file: String,
    /// Take FILE as code
    #[arg(long, short)]
    exec: bool,
    /// Write to this file instead of standard output
    #[arg(long, short, value_name = "FILE")]
    output_file: Option<PathBuf>,
    /// Write each field of the result to the file of that name in this folder, and list the files
    #[arg(long, short, value_name = "DIR", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    multi: Option<String>,
    /// Create the folders that -o and -m need
    #[arg(long, short)]
    create_output_dirs: bool,
    /// Write each element of the result as a document of a YAML stream
    #[arg(long, short, conflicts_with_all = ["multi", "no_trailing_newline"])]
    yaml_stream: bool,
    /// Expect a string, and write it without quotes
    #[arg(long, short = 'S')]
    string: bool,
    /// Leave out the line break at the end
    #[arg(long)]
    no_trailing_newline: bool,
    /// Stack frames before recursion is an error
    #[arg(long, short = 's', value_name = "FRAMES", default_value_t = Limits::default().stack_frames as u32)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    max_stack: u32,
    /// Frames to show of an error's trace; 0 for all
    #[arg(long, short = 't', value_name = "FRAMES", default_value_t = Error::USUAL_FRAMES)]
    max_trace: usize,
    /// Memory before evaluation is stopped
    #[arg(long, value_name = "MIB", default_value_t = (Limits::default().memory >> 20) as u32)]
    max_memory: u32,
    /// Time before evaluation is stopped
    #[arg(long, value_name = "SECONDS", default_value_t = Limits::default().time.as_secs())]
    max_time: u64,
    #[command(flatten)]
    inputs: render_jsonnet::Flags,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let from_environment = env::var("JSONNET_PATH").unwrap_or_default();
    let from_environment = from_environment.split(':').filter(|folder| !folder.is_empty()).map(String::from);
    let libraries = arguments.inputs.jpath.iter().rev().cloned().chain(from_environment).collect();
    let importer = DiskImporter { libraries };
    let cache = ParseCache::default();
    let evaluator = Evaluator {
        importer: Some(&importer),
        cache: Some(&cache),
        tracer: Some(&|line| eprintln!("{line}")),
        ext_vars: arguments.inputs.ext_vars(),
        top_level_arguments: arguments.inputs.top_level_arguments(),
        limits: Limits {
            stack_frames: arguments.max_stack as usize,
            memory: (arguments.max_memory as usize).saturating_mul(1 << 20),
            time: Duration::from_secs(arguments.max_time),
        },
        ..Evaluator::default()
    };
    let piped;
    let program = match arguments.file.as_str() {
        code if arguments.exec => Program::Code { name: "<cmdline>", code },
        "-" => {
            piped = io::read_to_string(io::stdin()).context("cannot read standard input")?;
            Program::Code { name: "<stdin>", code: &piped }
        }
        path => Program::File(path),
    };
    let output = arguments.output(&evaluator, program)?;
    match &arguments.output_file {
        Some(path) => arguments.write(path, &output)?,
        None => io::stdout().write_all(output.as_bytes())?,
    }
    Ok(ExitCode::SUCCESS)
}

impl Arguments {
    /// What to print. With -m that is the list of files, which are written here.
    fn output(&self, evaluator: &Evaluator<'_>, program: Program<'_>) -> anyhow::Result<String> {
        let frames = if self.max_trace == 0 { usize::MAX } else { self.max_trace };
        let explain = |error: Error| anyhow::Error::msg(error.report(frames));
        let format = if self.string { Format::Raw } else { Format::Json };
        if self.yaml_stream {
            let documents = evaluator.documents(program).map_err(explain)?;
            let end = (!documents.is_empty()).then_some("...\n");
            return Ok(documents.iter().flat_map(|document| ["---\n", document]).chain(end).collect());
        }
        let Some(folder) = &self.multi else {
            return Ok(self.ended(evaluator.text(program, format).map_err(explain)?));
        };
        let mut list = String::new();
        for (name, text) in evaluator.files(program, format).map_err(explain)? {
            let (path, text) = (format!("{}/{name}", folder.strip_suffix('/').unwrap_or(folder)), self.ended(text));
            // An unchanged file keeps its time, for the sake of `make`.
            if !fs::read(&path).is_ok_and(|old| old == text.as_bytes()) {
                self.write(path.as_ref(), &text)?;
            }
            list.extend([&path, "\n"]);
        }
        Ok(list)
    }

    fn ended(&self, mut text: String) -> String {
        text.truncate(text.len() - usize::from(self.no_trailing_newline));
        text
    }

    fn write(&self, path: &Path, text: &str) -> anyhow::Result<()> {
        let folder = path.parent().filter(|_| self.create_output_dirs);
        folder.map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text)).map_err(|cause| {
            let hint = if cause.kind() == io::ErrorKind::NotFound { "; -c creates missing folders" } else { "" };
            anyhow::anyhow!("cannot write {}: {cause}{hint}", path.display())
        })
    }
}
