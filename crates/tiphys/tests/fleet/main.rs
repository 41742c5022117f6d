//! The real binary, delivering from real Git repositories to real API servers.

#![allow(clippy::unwrap_used, clippy::panic)]

mod addons;
mod api;
mod browser;
mod case;
mod clusters;
mod commands;
mod connections;
mod credentials;
mod faults;
mod generated;
mod hooks;
mod install;
mod login;
mod manifests;
mod metrics;
mod objects;
mod options;
mod ownership;
mod plugins;
mod preview;
mod program;
mod projects;
mod registration;
mod replicas;
mod safety;
mod secrets;
mod sets;
mod settings;
mod takeover;
mod terraform;
mod webhooks;
