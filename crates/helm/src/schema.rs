//! `values.schema.json`.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use jsonschema::{Draft, Retrieve, Uri, Validator};
use serde_json::Value as Json;
use tiphys_gotemplate::{Limits, Map, Value, Walk, json};
use tiphys_snapshot::Remotes;

use crate::chart::Chart;
use crate::{Cache, Error, Result};

const FILE: &str = "values.schema.json";
const MOST_COMPLAINTS: usize = 20;
const MOST_REMOTE_SCHEMAS: usize = 100;

/// Checks the values of `chart` and of each chart inside it. Messages leave out the values, which may be secrets.
pub(crate) fn validate(chart: &Chart, values: &Map, remotes: &dyn Remotes, cache: &Cache) -> Result<()> {
    if let Some(file) = chart.folder.file(FILE)? {
        let refuse = |cause: String| Error::at(chart.folder.label(FILE), cause);
        let validator = match cache.schemas.get(file.id) {
            Some(validator) => validator,
            None => {
                let (validator, fetched) = compile(&chart.folder.load(&file)?, remotes).map_err(refuse)?;
                let validator = Rc::new(validator);
                // A schema that refers to others depends on more than its own content.
                if fetched.is_empty() {
                    cache.schemas.insert(file.id, validator.clone());
                }
                validator
            }
        };
        let values = json::to_data(&values.clone().into(), &mut Walk::new(Limits::default()))?;
        if !validator.is_valid(&values) {
            let complaints = validator.iter_errors(&values).take(MOST_COMPLAINTS);
            let lines = complaints.map(|error| format!("\n  at '{}': {}", error.instance_path(), error.masked()));
            return Err(refuse(format!("the values do not match the schema:{}", lines.collect::<String>())));
        }
    }
    chart.subcharts.iter().try_for_each(|subchart| match values.get(&subchart.metadata.name) {
        Some(Value::Map(own)) => validate(subchart, &own, remotes, cache),
        _ => Ok(()),
    })
}

/// Schemas by address.
type Fetched = BTreeMap<String, Json>;

/// Answers from what has been fetched, and notes the first address that has not.
struct Known {
    fetched: Fetched,
    lacking: Arc<OnceLock<String>>,
}

impl Retrieve for Known {
    fn retrieve(&self, uri: &Uri<String>) -> Result<Json, Box<dyn std::error::Error + Send + Sync>> {
        let found = self.fetched.get(uri.as_str()).cloned();
        found.ok_or_else(|| self.lacking.get_or_init(|| uri.as_str().into()).as_str().into())
    }
}

fn compile(content: &[u8], remotes: &dyn Remotes) -> Result<(Validator, Fetched), String> {
    let (schema, mut fetched) = (parse(content)?, Fetched::new());
    while fetched.len() <= MOST_REMOTE_SCHEMAS {
        let lacking = Arc::new(OnceLock::new());
        let known = Known { fetched: fetched.clone(), lacking: lacking.clone() };
        let draft = draft_of(&schema);
        // Formats are asserted up to draft 7, and only annotate from then on.
        let options = jsonschema::options().with_draft(draft).should_validate_formats(draft <= Draft::Draft7);
        match (options.with_retriever(known).build(&schema), lacking.get()) {
            (Ok(validator), _) => return Ok((validator, fetched)),
            (Err(_), Some(url)) => {
                fetched.insert(url.clone(), fetch(url, remotes).map_err(|cause| format!("$ref {url}: {cause}"))?)
            }
            (Err(error), None) => return Err(format!("not a valid schema at '{}': {error}", error.instance_path())),
        };
    }
    Err(format!("refers to more than the limit of {MOST_REMOTE_SCHEMAS} other schemas"))
}

fn parse(content: &[u8]) -> Result<Json, String> {
    let mut schema: Json = serde_json::from_slice(content).map_err(|error| format!("not valid JSON: {error}"))?;
    // Helm takes this address, which names no draft, for the latest.
    if schema["$schema"].as_str().is_some_and(|url| url.trim_end_matches('#').ends_with("//json-schema.org/schema")) {
        schema.as_object_mut().map(|fields| fields.remove("$schema"));
    }
    Ok(schema)
}

fn draft_of(schema: &Json) -> Draft {
    let named = [
        ("/draft-04/", Draft::Draft4),
        ("/draft-06/", Draft::Draft6),
        ("/draft-07/", Draft::Draft7),
        ("/2019-09/", Draft::Draft201909),
    ];
    let url = schema["$schema"].as_str().unwrap_or_default();
    named.into_iter().find(|(name, _)| url.contains(name)).map_or(Draft::Draft202012, |(_, draft)| draft)
}

fn fetch(url: &str, remotes: &dyn Remotes) -> Result<Json, String> {
    if !url.starts_with("https://") && !url.starts_with("http://") {
        return Err("only http and https addresses can be followed".into());
    }
    parse(&crate::download(url, remotes).map_err(|error| error.to_string())?)
}
