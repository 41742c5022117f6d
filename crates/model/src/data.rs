//! The conventions that all resource types share.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::Time;

/// Declares structs in Kubernetes' JSON convention: camel case, null as absent, and empty fields left out. The fields
/// under `required` are always written, and the CRD demands them.
///
/// Another crate needs `use tiphys_model::data;` at its root.
#[macro_export]
macro_rules! data {
    ($(
        $(#[$meta:meta])*
        struct $name:ident {
            $(required { $($(#[$required_meta:meta])* $required:ident: $required_type:ty),* $(,)? })?
            $(optional { $($(#[$optional_meta:meta])* $optional:ident: $optional_type:ty),* $(,)? })?
        }
    )*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {
            $($(
                $(#[$required_meta])*
                #[serde(deserialize_with = "crate::data::null_as_default")]
                pub $required: $required_type,
            )*)?
            $($(
                $(#[$optional_meta])*
                #[serde(deserialize_with = "crate::data::null_as_default")]
                #[serde(skip_serializing_if = "crate::data::is_default")]
                pub $optional: $optional_type,
            )*)?
        }
    )*};
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub fn null_as_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(from: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

pub type Strings = BTreeMap<String, String>;

data! {
    struct Metadata {
        optional {
            name: String,
            namespace: String,
            uid: String,
            resource_version: String,
            labels: Strings,
            annotations: Strings,
            finalizers: Vec<String>,
            deletion_timestamp: Option<Time>,
        }
    }
}

/// A JSON object of any shape.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct AnyObject(pub Map<String, Value>);

impl JsonSchema for AnyObject {
    fn schema_name() -> Cow<'static, str> {
        "AnyObject".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum IntOrString {
    Int(i64),
    String(String),
}

impl Default for IntOrString {
    fn default() -> Self {
        Self::Int(0)
    }
}

impl JsonSchema for IntOrString {
    fn schema_name() -> Cow<'static, str> {
        "IntOrString".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"x-kubernetes-int-or-string": true})
    }
}

/// The paths of fields that say something in `stored` and are absent from `modelled`, its trip through our types.
pub fn unmodelled_fields(path: &str, stored: &Value, modelled: &Value) -> Vec<String> {
    match (stored, modelled) {
        (Value::Object(fields), _) => fields
            .iter()
            .flat_map(|(name, value)| unmodelled_fields(&format!("{path}.{name}"), value, &modelled[name]))
            .collect(),
        (Value::Array(items), _) => items
            .iter()
            .enumerate()
            .flat_map(|(index, item)| unmodelled_fields(&format!("{path}[{index}]"), item, &modelled[index]))
            .collect(),
        (Value::Null | Value::Bool(false), _) => Vec::new(),
        (value, Value::Null) if value != "" && value != 0 => vec![path.into()],
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::ApplicationSpec;

    #[test]
    fn only_unknown_fields_that_say_something_are_reported() {
        let stored = json!({
            "project": "p", "syncPolicy": null, "destination": {"name": ""}, "quiet": false,
            "sources": [{"repoURL": "r", "tagPrefix": "v", "directory": {"recurse": false}}],
        });
        let spec: ApplicationSpec = serde_json::from_value(stored.clone()).unwrap();
        let found = unmodelled_fields("spec", &stored, &serde_json::to_value(spec).unwrap());
        assert_eq!(found, ["spec.sources[0].tagPrefix"]);
    }
}
