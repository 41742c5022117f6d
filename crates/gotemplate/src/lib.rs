//! Go's `text/template` language with the Sprig functions.
//!
//! A [`Template`] is parsed once and can be shared between threads. A [`Run`] executes templates on one thread, over
//! [`Value`]s that behave as Go's do: maps are shared and mutable, strings are bytes, and numbers keep their type.
//!
//! ```
//! use tiphys_gotemplate::{Functions, Run, Template, Value};
//!
//! let template = Template::parse("greeting", b"{{ .name | upper }}!", Functions::sprig())?;
//! let data = Value::from(&serde_json::json!({"name": "argo"}));
//! assert_eq!(Run::new(Functions::sprig()).execute("greeting", &template, &data)?, b"ARGO!");
//! # Ok::<(), tiphys_gotemplate::Error>(())
//! ```

mod chance;
mod error;
mod evaluate;
pub mod format;
mod function;
mod functions;
pub mod json;
mod run;
mod structure;
mod syntax;
mod value;
mod walk;

pub use chance::Chance;
pub use error::{Error, Result};
pub use function::{Function, Functions, Param};
pub use run::{Limits, MissingKey, Run};
pub use structure::{Field, Struct, StructType, Text};
pub use syntax::Template;
pub use value::{Deferred, IntType, List, ListType, Map, MapType, Str, Value};
pub use walk::Walk;
