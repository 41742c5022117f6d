//! The suffix that makes a generated object's name follow its content.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::error::{Result, refuse};
use crate::object::{Object, note};
use crate::objects::Objects;
use crate::yaml::{Node, go_json};

pub(crate) fn add_hashes(objects: &mut Objects) -> Result<()> {
    objects.edit_all(|object| {
        if object.annotation(note::NEEDS_HASH) != Some("enabled") {
            return Ok(());
        }
        let name = format!("{}-{}", object.id.name, hash(object)?);
        object.remember_id()?;
        object.set_metadata("name", &name)
    })
}

fn hash(object: &Object) -> Result<String> {
    let field = |name: &str| match object.node.get(name) {
        Some(map @ Node::Map(_)) => map.to_value(),
        Some(Node::List(_)) => Ok(Value::Null),
        other => Ok(other.map_or("", Node::spelling).into()),
    };
    // The name has a place in what is hashed, but is always left empty.
    let mut content = json!({ "kind": object.id.gvk.kind.as_str(), "name": "" });
    content["data"] = field("data")?;
    let extra = match object.id.gvk.kind.as_str() {
        "ConfigMap" => "binaryData",
        "Secret" => {
            content["type"] = field("type")?;
            "stringData"
        }
        kind => refuse!("a hash suffix for a {kind} is not supported: set disableNameSuffixHash"),
    };
    if let extra_data @ Value::Object(_) = field(extra)? {
        content[extra] = extra_data;
    }
    let digest = Sha256::digest(go_json(&content.to_string()));
    // No vowels or their look-alikes, so that a suffix spells no word.
    let consonant = |digit| "013ae".find(digit).map_or(digit, |at| char::from(b"ghkmt"[at]));
    Ok(hex::encode(&digest[..5]).chars().map(consonant).collect())
}
