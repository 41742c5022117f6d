//! Go's regular expressions and JSON, as the template engine has them.

use tiphys_gotemplate::{Functions, Run, Value, json};

use crate::{Error, Result};

/// What the template `action` prints when its data is the list of `arguments`.
fn call(action: &str, arguments: &[&str]) -> Result<String> {
    let data = Value::list(arguments.iter().map(|argument| Value::from(*argument)));
    let printed = Run::new(Functions::sprig()).evaluate("", action.as_bytes(), &data);
    printed.map(text).map_err(|error| Error::new(error.cause()))
}

pub(crate) fn text(printed: Vec<u8>) -> String {
    String::from_utf8_lossy(&printed).into_owned()
}

pub(crate) fn regex_matches(pattern: &str, text: &str) -> Result<bool> {
    Ok(call("{{ mustRegexMatch (index . 0) (index . 1) }}", &[pattern, text])? == "true")
}

pub(crate) fn regex_replace(pattern: &str, text: &str, replacement: &str) -> Result<String> {
    call("{{ regexReplaceAll (index . 0) (index . 1) (index . 2) }}", &[pattern, text, replacement])
}

pub(crate) fn regex_quote(text: &str) -> Result<String> {
    call("{{ regexQuoteMeta (index . 0) }}", &[text])
}

/// `value` as Go's encoder writes it at an indent of two, which is what `tk eval` prints.
pub fn go_json(value: &serde_json::Value) -> Result<String> {
    let mut walk = Run::new(Functions::sprig()).walk();
    json::to_text(&value.into(), json::Style::Pretty, &mut walk).map(text).map_err(|error| Error::new(error.cause()))
}
