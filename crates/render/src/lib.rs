//! Turns one source into Kubernetes objects.
//!
//! A [`Renderer`] picks the tool as Argo CD does, runs it in an isolated worker, and keeps the result for as long as
//! everything that the render asked for has the same answer. [`render_local`] is the same render without the cache or
//! the worker, for commands on a user's own files.

mod cache;
mod context;
mod directory;
mod documents;
mod error;
mod facts;
mod flights;
mod helm;
mod helm_files;
mod job;
mod jsonnet;
mod kustomize;
mod limits;
mod objects;
mod outcome;
mod overrides;
mod plugin;
mod renderer;
mod select;
pub mod sources;
mod tanka;
mod task;
mod trace;
mod variables;
mod worker;

pub use error::Error;
pub use job::{ApiVersions, AppFacts, Capabilities, Fetcher, GitLogin, Job, Rendered, Reuse};
pub use limits::Limits;
pub use objects::Object;
pub use outcome::{STACK, render_local};
pub use renderer::Renderer;
pub use task::Task;
pub use variables::without_substitution;
pub use worker::{WORKER_ARGUMENT, worker_main};
