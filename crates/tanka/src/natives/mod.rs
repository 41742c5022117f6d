//! What `std.native` gives in Tanka.

mod indent;
mod tools;

use serde_json::Value;
use sha2::{Digest, Sha256};

pub use self::indent::indent_json;
use crate::decode::describe;
use crate::{Error, Layout, Result, Tanka, sprig};

pub(crate) struct Natives<'a> {
    pub tanka: &'a Tanka<'a>,
    pub layout: &'a Layout,
}

struct Native {
    name: &'static str,
    parameters: &'static [&'static str],
    body: fn(&Natives<'_>, &Arguments) -> Result<Value>,
}

const NATIVES: [Native; 10] = [
    Native { name: "parseJson", parameters: &["json"], body: |_, given| parse_json(given.text(0)?) },
    Native { name: "parseYaml", parameters: &["yaml"], body: |_, given| parse_yaml(given.text(0)?).map(Value::from) },
    Native {
        name: "manifestJsonFromJson",
        parameters: &["json", "indent"],
        body: |_, given| indent_json(given.text(0)?, given.count(1)?).map(Value::from),
    },
    Native {
        name: "manifestYamlFromJson",
        parameters: &["json"],
        body: |_, given| Ok(tiphys_yaml::to_v3_string(&parse_json(given.text(0)?)?).into()),
    },
    Native {
        name: "escapeStringRegex",
        parameters: &["str"],
        body: |_, given| sprig::regex_quote(given.text(0)?).map(Value::from),
    },
    Native {
        name: "regexMatch",
        parameters: &["regex", "string"],
        body: |_, given| sprig::regex_matches(given.text(0)?, given.text(1)?).map(Value::from),
    },
    Native {
        name: "regexSubst",
        parameters: &["regex", "src", "repl"],
        body: |_, given| sprig::regex_replace(given.text(0)?, given.text(1)?, given.text(2)?).map(Value::from),
    },
    Native {
        name: "sha256",
        parameters: &["str"],
        body: |_, given| Ok(hex::encode(Sha256::digest(given.text(0)?)).into()),
    },
    Native {
        name: "helmTemplate",
        parameters: &["name", "chart", "opts"],
        body: |natives, given| natives.once(given, || natives.helm(given.text(0)?, given.text(1)?, &given.values[2])),
    },
    Native {
        name: "kustomizeBuild",
        parameters: &["path", "opts"],
        body: |natives, given| natives.once(given, || natives.kustomize(given.text(0)?, &given.values[1])),
    },
];

fn find(name: &str) -> Option<&'static Native> {
    NATIVES.iter().find(|native| native.name == name)
}

impl tiphys_jsonnet::Natives for Natives<'_> {
    fn parameters(&self, name: &str) -> Option<&[&str]> {
        find(name).map(|native| native.parameters)
    }

    fn call(&self, name: &str, values: Vec<Value>) -> Result<Value, String> {
        let native = find(name).filter(|native| native.parameters.len() == values.len());
        let native = native.ok_or_else(|| format!("no native function {name} takes these arguments"))?;
        (native.body)(self, &Arguments { names: native.parameters, values }).map_err(|error| error.to_string())
    }
}

/// As many values as names.
struct Arguments {
    names: &'static [&'static str],
    values: Vec<Value>,
}

impl Arguments {
    fn text(&self, index: usize) -> Result<&str> {
        self.values[index].as_str().ok_or_else(|| self.mistyped(index, "a string"))
    }

    fn count(&self, index: usize) -> Result<usize> {
        let number = self.values[index].as_f64().filter(|number| *number >= 0.0);
        number.map(|number| number as usize).ok_or_else(|| self.mistyped(index, "a number from 0 up"))
    }

    fn mistyped(&self, index: usize, expected: &str) -> Error {
        Error::new(format!("{} must be {expected}; it is {}", self.names[index], describe(&self.values[index])))
    }
}

fn parse_json(text: &str) -> Result<Value> {
    serde_json::from_str(text).map_err(|error| Error::at("not valid JSON", error))
}

fn parse_yaml(text: &str) -> Result<Vec<Value>> {
    let documents = tiphys_yaml::parse_all_v3(text).map_err(|error| Error::at("not valid YAML", error))?;
    Ok(documents.into_iter().map(|document| document.value).collect())
}
