//! The API's `fields` parameter, on the first line, leaves JSON as JSON, and changes nothing when applied again.

#![no_main]

// By its path, so that the fuzzer need not instrument the whole server.
#[path = "../../crates/server/src/api/fields.rs"]
mod fields;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (parameter, json) = input.split_once('\n').unwrap_or((input, "{}"));
    let (Ok(fields), Ok(value)) = (fields::Fields::new(parameter), serde_json::from_str::<serde_json::Value>(json))
    else {
        return;
    };
    let (mut once, mut twice) = (String::new(), String::new());
    fields.write(&value.to_string(), &mut once);
    assert!(serde_json::from_str::<serde_json::Value>(&once).is_ok());
    fields.write(&once, &mut twice);
    assert_eq!(once, twice);
});
