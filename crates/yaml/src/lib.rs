//! YAML as Kubernetes reads and writes it: version 1.1 scalars, merge keys, and the output of `sigs.k8s.io/yaml`.
//!
//! No error quotes the input, since it may be a Secret.

mod compose;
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
pub use emit::{to_pretty_string, to_string, write_document};
pub use key_order::key_order;
pub use number::{float_text, float_value};
pub use parse::{Document, parse, parse_all, parse_each};
pub use scalar::{Scalar, resolve};
pub use syntax::{Error, Limits};
pub use timestamp::is_timestamp;
