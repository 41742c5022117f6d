//! Argo CD's resource types as plain data, their CRDs, and the identity of Kubernetes objects. No I/O.

#[macro_use]
#[doc(hidden)]
pub mod data;

mod application;
mod application_set;
mod crd;
mod health;
pub mod names;
mod object;
mod pattern;
mod project;
mod selector;
mod source;
mod status;
mod time;

pub use application::*;
pub use application_set::*;
pub use crd::{crds, is_our_crd, structural_schema};
pub use data::{AnyObject, IntOrString, Metadata, Strings, unmodelled_fields};
pub use health::{Health, HealthStatus};
pub use object::{KindId, Manifest, ObjectExt, ObjectKey, parse_json};
pub use pattern::Pattern;
pub use project::*;
pub use selector::{LabelSelector, LabelTest};
pub use source::*;
pub use status::*;
pub use time::{Time, parse_duration};
