//! Whether a Kubernetes object is healthy, judged from the object alone.
//!
//! [`Checks`] picks the first that applies: a user's Lua script from `argocd-cm`, the check for one of Kubernetes' own
//! kinds, or a row of the table of operators' kinds.

mod checks;
mod kubernetes;
mod lua;
mod object;
mod operators;
mod rollout;
mod rules;
mod settings;
mod workloads;

pub use checks::{Checks, is_being_deleted};
