//! Reading fields that may be absent or of the wrong type.

use serde_json::Value;

/// Look-ups by a dotted path, such as `status.readyReplicas`. What is absent reads as null, empty or zero.
pub(crate) trait Fields {
    fn at(&self, path: &str) -> &Value;

    fn text(&self, path: &str) -> &str {
        self.at(path).as_str().unwrap_or_default()
    }

    fn count(&self, path: &str) -> i64 {
        self.number(path).unwrap_or(0)
    }

    /// Some operators write their generations as strings.
    fn number(&self, path: &str) -> Option<i64> {
        self.at(path).as_i64().or_else(|| self.text(path).parse().ok())
    }

    fn list(&self, path: &str) -> &[Value] {
        self.at(path).as_array().map_or(&[], Vec::as_slice)
    }

    fn is_true(&self, path: &str) -> bool {
        self.at(path) == true
    }

    fn annotation(&self, name: &str) -> Option<&str> {
        self.at("metadata.annotations")[name].as_str()
    }

    fn generation(&self) -> i64 {
        self.count("metadata.generation")
    }

    fn condition(&self, kind: &str) -> Option<&Value> {
        self.list("status.conditions").iter().find(|condition| condition["type"] == kind)
    }

    fn true_condition(&self, kind: &str) -> Option<&Value> {
        self.condition(kind).filter(|condition| condition["status"] == "True")
    }
}

impl Fields for Value {
    fn at(&self, path: &str) -> &Value {
        path.split('.').fold(self, |value, key| &value[key])
    }
}
