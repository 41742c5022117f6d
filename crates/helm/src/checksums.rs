//! Keeps a pod's checksum of a generated Secret meaningful.
//!
//! Such a checksum changes with every render, so it is generated and keeps its live value. It must still change, and
//! restart the pods, when the rest of the Secret does. The workload therefore records what the checksum is with all
//! randomness held still, and the live value is kept only for as long as that record stays the same.

use serde_json::Value as Json;
use tiphys_gotemplate::Chance;
use tiphys_model::names::annotation::CHECKSUM_INPUTS;
use tiphys_snapshot::ContentId;

use crate::engine::Pass;
use crate::{Object, Options, Result, manifests};

const SHORTEST_CHECKSUM: usize = 8;

/// The record is a short hash, then the JSON pointers of the checksums that it stands for.
pub(crate) fn annotate(files: &mut [Vec<Object>], options: &Options, run: impl Fn(Chance) -> Result<Pass>) {
    let has_checksums = |objects: &[Object]| objects.iter().any(|object| !checksums(object).is_empty());
    // A chart that needs its draws to differ cannot run this way, and its checksums simply stay as they are.
    let Some(Ok(still)) = files.iter().any(|objects| has_checksums(objects)).then(|| run(Chance::still())) else {
        return;
    };
    for (objects, text) in files.iter_mut().zip(&still.texts).filter(|(objects, _)| has_checksums(objects)) {
        for (object, twin) in objects.iter_mut().zip(manifests::parse(text, options).unwrap_or_default()) {
            let pointers = checksums(object);
            if pointers.is_empty() {
                continue;
            }
            let id = ContentId::of(pointers.iter().map(|pointer| text_at(&twin.value, pointer)));
            // Few enough bits to be of no use in guessing what the Secret holds.
            let record = format!("{} {}", hex::encode(&id.0[..4]), pointers.join(" "));
            let metadata = object.value.get_mut("metadata").and_then(Json::as_object_mut);
            let annotations = metadata.map(|fields| fields.entry("annotations").or_insert(Json::Null));
            if let Some(annotations @ (Json::Null | Json::Object(_))) = annotations {
                annotations[CHECKSUM_INPUTS] = record.into();
            }
        }
    }
}

fn checksums(object: &Object) -> Vec<&str> {
    let is_checksum = |pointer: &&str| {
        let text = text_at(&object.value, pointer);
        pointer.contains("/template/metadata/annotations/")
            && text.len() >= SHORTEST_CHECKSUM
            && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    object.generated.iter().map(String::as_str).filter(is_checksum).collect()
}

fn text_at<'a>(object: &'a Json, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Json::as_str).unwrap_or_default()
}
