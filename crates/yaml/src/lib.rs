//! YAML as Kubernetes reads and writes it: version 1.1 scalars, merge keys, and the output of `sigs.k8s.io/yaml`.
//!
//! No error quotes a value, since it may be a Secret.

mod compose;
mod dialect;
mod emit;
mod key_order;
mod number;
mod parse;
mod quoting;
mod repair;
mod scalar;
mod syntax;
mod timestamp;

pub use compose::{Builder, RawScalar, Style, compose};
pub use emit::{to_pretty_string, to_string, to_v3_string, write_document, write_float_document};
pub use key_order::key_order;
pub use number::{float_text, float_value};
pub use parse::{Document, parse, parse_all, parse_all_v3, parse_each};
pub use scalar::{Scalar, resolve, resolve_v3};
pub use syntax::{Error, Limits};
pub use timestamp::{is_timestamp, rfc_3339};
