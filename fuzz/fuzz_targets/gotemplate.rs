//! Any text is a template or an error, and serves as a format, a pattern, a time layout and a URL.

#![no_main]

use tiphys_gotemplate::{Chance, Functions, Limits, Run, Value};

const USES: [&str; 5] = [
    "{{ printf . 1.5 . (list -1 nil) }}",
    "{{ regexSplit . . -1 }}",
    "{{ toDate . . | date . }}",
    "{{ urlParse . | urlJoin }}",
    "{{ durationRound . }}{{ float64 . }}{{ b64dec . }}{{ snakecase . }}",
];

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let mut run = Run::new(Functions::sprig());
    (run.limits, run.chance) =
        (Limits { depth: 50, bytes: 1 << 16, steps: 1000, ..Limits::default() }, Chance::still());
    for template in USES.map(str::as_bytes).into_iter().chain([text]) {
        let _ = run.evaluate("fuzz", template, &Value::from(text));
    }
});
