//! Names for objects, from Go templates: the keys of a chart's objects, and the files of an export.

use std::cell::RefCell;
use std::sync::LazyLock;

use serde_json::{Map, Value as Json};
use tiphys_gotemplate::{Function, Functions, Run, Template, Value};

use crate::{Environment, Error, Result, sprig};

const DEFAULT_KEY: &str = r#"{{ print .kind "_" .metadata.name | snakecase }}"#;

/// Stands for a `/` of the format's own text, which unlike one from a value makes a folder.
const SEPARATOR: &str = "\0";

thread_local! {
    /// What `env` returns. A template function has no other way to reach its caller's data.
    static ENVIRONMENT: RefCell<Value> = const { RefCell::new(Value::Nil) };
}

fn with_env() -> &'static Functions {
    const ENV: &[Function] = &[Function::new("env", &[], |_, _| Ok(ENVIRONMENT.with_borrow(Value::clone)))];
    static FUNCTIONS: LazyLock<Functions> = LazyLock::new(|| Functions::sprig().clone().with(ENV));
    &FUNCTIONS
}

struct Format {
    /// The option that it came from, for messages.
    option: &'static str,
    template: Template,
    functions: &'static Functions,
    /// Most formats read only an object's head, which spares converting a large body.
    reads_body: bool,
}

impl Format {
    fn parse(option: &'static str, text: &str, functions: &'static Functions) -> Result<Self> {
        let template = Template::parse(option, text.as_bytes(), functions).map_err(Error::new)?;
        Ok(Self { option, template, functions, reads_body: may_read_body(text) })
    }

    fn name(&self, object: &Json) -> Result<String> {
        let data = match object {
            Json::Object(fields) if !self.reads_body => {
                let head = HEAD.iter().filter_map(|name| Some((*name, fields.get(*name)?.clone())));
                Value::from(&head.collect::<Json>())
            }
            whole => Value::from(whole),
        };
        Run::new(self.functions).execute(self.option, &self.template, &data).map(sprig::text).map_err(Error::new)
    }
}

const HEAD: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// False only if every chain of fields in the template's actions starts in the head, or at a function.
fn may_read_body(format: &str) -> bool {
    let is_name = |character: char| character.is_alphanumeric() || character == '_';
    format.contains('$')
        || format.match_indices('.').any(|(at, _)| {
            let (before, after) = (&format[..at], &format[at + 1..]);
            let is_text = before.ends_with("}}") && after.starts_with("{{") && !format.contains(['"', '`']);
            let field = after.split(|character| !is_name(character)).next().unwrap_or_default();
            !is_text && !before.ends_with(is_name) && !HEAD.contains(&field)
        })
}

/// The result of `helmTemplate` and `kustomizeBuild`. An empty `format` is the default.
pub(crate) fn by_key(objects: Vec<Json>, format: &str) -> Result<Json> {
    let format = Format::parse("nameFormat", if format.is_empty() { DEFAULT_KEY } else { format }, Functions::sprig())?;
    let mut map = Map::new();
    for object in objects {
        let key = format.name(&object)?;
        if map.insert(key.clone(), object).is_some() {
            return Err(Error::new(format!("two objects get the key {key}; give a nameFormat that tells them apart")));
        }
    }
    Ok(map.into())
}

/// `tk export`'s `--format` and `--extension`.
pub struct FileNames {
    format: Format,
    extension: String,
}

impl FileNames {
    pub const DEFAULT_FORMAT: &str = "{{.apiVersion}}.{{.kind}}-{{or .metadata.name .metadata.generateName}}";

    pub fn parse(format: &str, extension: &str) -> Result<Self> {
        let (mut marked, mut rest) = (String::new(), format);
        while let Some((text, after)) = rest.split_once("{{") {
            let (action, after) = after.split_at(after.find("}}").unwrap_or(after.len()));
            marked.extend([&text.replace('/', SEPARATOR), "{{", action]);
            rest = after;
        }
        marked.push_str(&rest.replace('/', SEPARATOR));
        Ok(Self { format: Format::parse("--format", &marked, with_env())?, extension: extension.into() })
    }

    /// Each object's file, relative to the output folder and inside it.
    pub fn of(&self, environment: &Environment, objects: &[Json]) -> Result<Vec<String>> {
        ENVIRONMENT.set(Value::from(&environment.to_value()));
        let file = |object| {
            let name = self.format.name(object)?.replace('/', "-").replace(SEPARATOR, "/");
            let file = format!("{name}.{}", self.extension);
            if file.split('/').any(|segment| segment == "..") {
                return Err(Error::at("--format", format!("{file} would lie outside the output folder")));
            }
            Ok(file)
        };
        objects.iter().map(file).collect()
    }
}
