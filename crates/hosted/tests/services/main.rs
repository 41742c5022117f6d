//! Against stand-ins on loopback, written from the API documentation of GitHub, GitLab and Gitea.

#![allow(clippy::unwrap_used, clippy::panic)]

mod credentials;
mod listings;
mod stand_in;
