//! Profiles and kubeconfigs, as a tenant may write them.

#![no_main]

use tiphys_addons::{Kubeconfig, Profile, decide};

libfuzzer_sys::fuzz_target!(|text: &str| {
    drop(Kubeconfig::parse(text));
    if let Some(profile) = tiphys_yaml::parse(text).ok().and_then(|object| Profile::read(&object)) {
        drop(decide(&[&profile], &[], &[], &Default::default()));
    }
});
