//! Any text is a clusters file or an error, and a listing of Git's or an error.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    for cluster in tiphys_preview::clusters::parse("clusters.yaml", text).unwrap_or_default() {
        assert!(!cluster.server.is_empty());
    }
    let _ = tiphys_preview::parse_listing(text);
});
