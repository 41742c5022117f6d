#![allow(clippy::unwrap_used)]

mod cache;
mod directory;
mod helm;
mod jsonnet;
mod kustomize;
mod plugins;
mod selection;
mod support;
mod tanka;
