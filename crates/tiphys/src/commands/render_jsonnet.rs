//! The `jsonnet` command's flags for libraries, external variables and top-level arguments.

use std::collections::BTreeMap;

use anyhow::Context;
use tiphys_jsonnet::Argument;
use tiphys_model::{JsonnetSettings, JsonnetVariable};
use tiphys_render::{Job, without_substitution};

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Jsonnet")]
pub struct Flags {
    /// A library folder; may be repeated, and the last is searched first
    #[arg(long, short = 'J', value_name = "DIR")]
    pub jpath: Vec<String>,
    /// An external variable; without a value, the environment variable of that name
    #[arg(long, short = 'V', value_name = "NAME[=TEXT]", value_parser = inline)]
    ext_str: Vec<Assignment>,
    /// An external variable, as Jsonnet code
    #[arg(long, value_name = "NAME[=CODE]", value_parser = inline)]
    ext_code: Vec<Assignment>,
    /// An external variable, from a text file
    #[arg(long, value_name = "NAME=FILE", value_parser = from_file("importstr"))]
    ext_str_file: Vec<Assignment>,
    /// An external variable, from a Jsonnet file
    #[arg(long, value_name = "NAME=FILE", value_parser = from_file("import"))]
    ext_code_file: Vec<Assignment>,
    /// A top-level argument; without a value, the environment variable of that name
    #[arg(long, short = 'A', value_name = "NAME[=TEXT]", value_parser = inline)]
    tla_str: Vec<Assignment>,
    /// A top-level argument, as Jsonnet code
    #[arg(long, value_name = "NAME[=CODE]", value_parser = inline)]
    tla_code: Vec<Assignment>,
    /// A top-level argument, from a text file
    #[arg(long, value_name = "NAME=FILE", value_parser = from_file("importstr"))]
    tla_str_file: Vec<Assignment>,
    /// A top-level argument, from a Jsonnet file
    #[arg(long, value_name = "NAME=FILE", value_parser = from_file("import"))]
    tla_code_file: Vec<Assignment>,
}

/// A name and its text or code.
type Assignment = (String, String);

fn inline(given: &str) -> anyhow::Result<Assignment> {
    match given.split_once('=') {
        Some((name, value)) => Ok((name.into(), value.into())),
        None => Ok((given.into(), std::env::var(given).context("no `=VALUE`, and no such environment variable")?)),
    }
}

/// A file becomes an import, so that its own imports start from its folder.
fn from_file(keyword: &'static str) -> impl Fn(&str) -> anyhow::Result<Assignment> + Clone {
    move |given| {
        let (name, file) = given.split_once('=').context("expected NAME=FILE")?;
        Ok((name.into(), format!("{keyword} {}", serde_json::Value::from(file))))
    }
}

fn by_name(texts: &[Assignment], code: [&[Assignment]; 3]) -> BTreeMap<String, Argument> {
    let texts = texts.iter().map(|(name, text)| (name.clone(), Argument::Text(text.clone())));
    texts.chain(code.concat().into_iter().map(|(name, code)| (name, Argument::Code(code)))).collect()
}

fn variables(arguments: BTreeMap<String, Argument>) -> Vec<JsonnetVariable> {
    let variable = |(name, argument): (String, Argument)| {
        let (Argument::Text(value) | Argument::Code(value)) = &argument;
        let (value, code) = (without_substitution(value), matches!(argument, Argument::Code(_)));
        JsonnetVariable { name, value, code }
    };
    arguments.into_iter().map(variable).collect()
}

impl Flags {
    pub fn ext_vars(&self) -> BTreeMap<String, Argument> {
        by_name(&self.ext_str, [&self.ext_code, &self.ext_str_file, &self.ext_code_file])
    }

    pub fn top_level_arguments(&self) -> BTreeMap<String, Argument> {
        by_name(&self.tla_str, [&self.tla_code, &self.tla_str_file, &self.tla_code_file])
    }

    pub fn apply(self, job: &mut Job) {
        let (ext_vars, tlas) = (variables(self.ext_vars()), variables(self.top_level_arguments()));
        let settings = JsonnetSettings { ext_vars, tlas, libs: self.jpath };
        job.source.directory.get_or_insert_default().jsonnet = settings;
    }
}
