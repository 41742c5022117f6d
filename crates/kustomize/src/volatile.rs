//! Fields that a chart filled by chance or from the clock, followed through the changes made to their object.

use serde_json::Value;

use crate::yaml::Node;

/// Each field's JSON pointer, and the value that the chart gave it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Volatile(Vec<(String, Value)>);

impl Volatile {
    pub fn of(node: &Node, pointers: &[String]) -> Self {
        let object = if pointers.is_empty() { Value::Null } else { node.to_value().unwrap_or_default() };
        Self(pointers.iter().filter_map(|pointer| Some((pointer.clone(), object.pointer(pointer)?.clone()))).collect())
    }

    /// Where those values are now. One that a patch overwrote is no longer a matter of chance.
    pub fn pointers_in(&self, object: &Value) -> Vec<String> {
        let find = |(pointer, value): &(String, Value)| {
            let steps: Vec<&str> = pointer.split('/').skip(1).collect();
            if object.pointer(pointer) == Some(value) { Some(pointer.clone()) } else { moved(object, &steps, value) }
        };
        self.0.iter().filter_map(find).collect()
    }
}

/// Merges reorder lists, so any index will do.
fn moved(within: &Value, steps: &[&str], value: &Value) -> Option<String> {
    let Some((step, rest)) = steps.split_first() else { return (within == value).then(String::new) };
    match within {
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(at, item)| Some(format!("/{at}{}", moved(item, rest, value)?)))
        }
        _ => Some(format!("/{step}{}", moved(within.pointer(&format!("/{step}"))?, rest, value)?)),
    }
}
