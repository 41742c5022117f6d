//! The language and its functions, through the public interface.

#![allow(clippy::unwrap_used, clippy::panic)]

mod limits;
mod properties;
mod tables;

use serde_json::json;
use tiphys_gotemplate::{Functions, MissingKey, Result, Run, Template, Value};

fn data() -> Value {
    Value::from(&json!({"Values": {
        "nul": null, "i": 3, "big": 12_345_678, "f": 1.5, "s": "text", "e": "", "t": true,
        "l": [1, "a", null, {"k": "v"}, [2]],
        "m": {"a": 1, "b": {"c": 2, "d": null}, "e": [], "z": ""},
        "ls": ["b", "a", "b", ""],
        "lm": [{"a": 1}, {"b": {"c": "x"}}],
    }}))
}

fn new_run() -> Run {
    let mut run = Run::new(Functions::sprig());
    run.missing_key = MissingKey::Zero;
    run
}

fn render_in(run: &mut Run, text: &str, data: &Value) -> Result<String> {
    let template = Template::parse("test", text.as_bytes(), Functions::sprig())?;
    Ok(String::from_utf8_lossy(&run.execute("test", &template, data)?).into())
}

fn render(text: &str) -> Result<String> {
    render_in(&mut new_run(), text, &data())
}
