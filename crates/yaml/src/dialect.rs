//! The ways in which Go programs differ when they write YAML.

use serde_json::Number;

use crate::number::whole;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Kubernetes,
    /// As `Kubernetes`, with `<<` quoted.
    Faithful,
    /// As `Faithful`, with every number a float.
    Floats,
    /// Version 3 at an indent of two, where floats stay floats.
    Pretty,
    /// Version 3 at its own indent of four, with every number a float.
    Version3,
}

impl Dialect {
    /// Version 3 indents lists, folds no string, allows tabs in blocks and sorts a little differently.
    pub fn is_version_3(self) -> bool {
        matches!(self, Self::Pretty | Self::Version3)
    }

    pub fn quotes_merge_keys(self) -> bool {
        matches!(self, Self::Faithful | Self::Floats)
    }

    pub fn step(self) -> usize {
        if self == Self::Version3 { 4 } else { 2 }
    }

    /// The integer to write for `number`, or else the float.
    pub fn integer_or_float(self, number: &Number) -> Result<Number, f64> {
        let float = number.as_f64().unwrap_or_default();
        match self {
            Self::Floats | Self::Version3 => Err(float),
            _ if !number.is_f64() => Ok(number.clone()),
            Self::Pretty => Err(float),
            Self::Kubernetes | Self::Faithful => whole(float).ok_or(float),
        }
    }
}
