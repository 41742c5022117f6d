#![allow(clippy::unwrap_used)]

mod cache;
mod directory;
mod helm;
mod jsonnet;
mod kustomize;
mod selection;
mod support;
