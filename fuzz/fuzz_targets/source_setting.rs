//! Any URL and any known-hosts file is read or refused.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| tiphys_source::fuzzing::setting(text));
