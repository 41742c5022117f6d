//! Any Lua pattern is matched against any text, or refused, within the script's limits.

#![no_main]

const SCRIPT: &str = "
    obj.text:find(obj.pattern)
    obj.text:gsub(obj.pattern, obj.text)
    for _ in obj.text:gmatch(obj.pattern) do end
    return {status = 'Healthy'}";

libfuzzer_sys::fuzz_target!(|input: (&str, &str)| {
    let settings = [("health", SCRIPT), ("useOpenLibs", "true")]
        .map(|(setting, value)| (format!("resource.customizations.{setting}.Probe"), value.to_owned()));
    let object = serde_json::json!({"apiVersion": "v1", "kind": "Probe", "pattern": input.0, "text": input.1});
    assert!(tiphys_health::Checks::from_settings(&settings.into()).assess(&object).is_some());
});
