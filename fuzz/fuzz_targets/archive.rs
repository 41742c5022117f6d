//! Any bytes are unpacked or refused.

#![no_main]

use tiphys_snapshot::archive::{Root, unpack_tar};

libfuzzer_sys::fuzz_target!(|stream: &[u8]| {
    for root in [Root::Top, Root::Chart] {
        let _ = unpack_tar(stream, root, 1 << 20);
    }
});
