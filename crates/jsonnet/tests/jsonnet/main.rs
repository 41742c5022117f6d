#![allow(clippy::unwrap_used, clippy::panic)]

mod cases;
mod errors;
mod hosting;
mod limits;
mod properties;

use tiphys_jsonnet::{Error, Evaluator, Program};

fn code(code: &str) -> Program<'_> {
    Program::Code { name: "main", code }
}

fn evaluate(source: &str) -> Result<serde_json::Value, Error> {
    Evaluator::default().value(code(source))
}
