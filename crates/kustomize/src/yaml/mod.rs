//! YAML as Kustomize holds it. Unlike a JSON value, a tree remembers how each scalar was written, because that
//! decides what a patch or a replacement makes of it.

mod decode;
mod embedded;
mod json;
mod node;
mod parse;
mod scalar;
mod twins;

pub(crate) use decode::{Dialect, Located, decode};
pub(crate) use embedded::{edit_embedded, inline};
pub(crate) use json::go_json;
pub(crate) use node::{Blank, List, Map, Node};
pub(crate) use parse::{parse_all, parse_first};
pub(crate) use scalar::{Scalar, Style, Tag};
pub(crate) use twins::Twin;
