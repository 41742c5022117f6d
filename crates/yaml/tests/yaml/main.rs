//! Helm 3.19's `fromYaml`, `toYaml` and `toYamlPretty` are the reference for all that they cover.

#![allow(clippy::unwrap_used)]

mod properties;
mod reading;
mod writing;
