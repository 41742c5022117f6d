//! The expected values are what Helm 3.19's `fromYaml` and `toYaml` give.

#![allow(clippy::unwrap_used)]

mod properties;
mod reading;
mod writing;
