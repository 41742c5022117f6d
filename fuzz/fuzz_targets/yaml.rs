//! Any text is read or refused, and what was read can be written and read back.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    for document in tiphys_yaml::parse_all(text).unwrap_or_default() {
        let mut written = String::new();
        tiphys_yaml::write_document(&document.value, &mut written);
        assert_eq!(tiphys_yaml::parse(&written), Ok(document.value), "{written:?}");
    }
});
