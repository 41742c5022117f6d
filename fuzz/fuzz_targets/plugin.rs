//! Any bytes are a sidecar's request or a `plugin.yaml`, or else an error.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = tiphys_plugins::check_stream(bytes);
    if let Ok(config) = tiphys_plugins::Config::parse("plugin.yaml", &String::from_utf8_lossy(bytes)) {
        assert!(!config.name.is_empty() && !config.name.contains('/'));
    }
});
