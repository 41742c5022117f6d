//! Any text, as a program or as a `%` format, gives a value or an error, and printed JSON evaluates to itself.

#![no_main]

use std::time::Duration;

use tiphys_jsonnet::{Argument, Evaluator, Format, Limits, Program};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let limits = Limits { stack_frames: 100, memory: 8 << 20, time: Duration::from_millis(200) };
    let mut evaluator = Evaluator { limits, ..Evaluator::default() };
    evaluator.ext_vars.insert("text".into(), Argument::Text(text.into()));
    for code in [text, "std.extVar('text') % [1.5, -20]"] {
        match evaluator.text(Program::Code { name: "fuzz", code }, Format::Json) {
            Ok(json) => {
                let again = Evaluator::default().text(Program::Code { name: "again", code: &json }, Format::Json);
                assert_eq!(again.ok(), Some(json));
            }
            Err(error) => drop(error.to_string()),
        }
    }
});
