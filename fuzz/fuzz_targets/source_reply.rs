//! Whatever a Git server, chart repository or registry sends is read or refused.

#![no_main]

libfuzzer_sys::fuzz_target!(|reply: &[u8]| tiphys_source::fuzzing::server_reply(reply));
