//! A page of a listing reads the same however it is cut into pieces.

#![no_main]

use tiphys_cluster::read_in_pieces;

libfuzzer_sys::fuzz_target!(|page: &[u8]| {
    let whole = read_in_pieces(page, page.len());
    for size in [1, 7] {
        assert_eq!(read_in_pieces(page, size), whole);
    }
});
