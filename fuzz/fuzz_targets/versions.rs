//! Any version reads back from its canonical form, and any range can judge it.

#![no_main]

use tiphys_versions::{Constraint, Version};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (range, version) = text.split_once('\n').unwrap_or((text, text));
    let range = Constraint::parse(range);
    if let Ok(version) = Version::parse(version) {
        let canonical = Version::parse_strict(&version.to_string()).unwrap();
        assert_eq!(canonical, version);
        assert!(range.iter().all(|range| range.allows(&version) == range.allows(&canonical)));
    }
});
