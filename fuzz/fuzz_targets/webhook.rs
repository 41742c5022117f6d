//! Any webhook is read or refused.

#![no_main]

libfuzzer_sys::fuzz_target!(|body: &[u8]| tiphys_source::fuzzing::webhook(body));
