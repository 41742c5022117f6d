//! The two sides of an object's diff, and the one exit through which objects leave the controller.

use serde_json::Value;
use tiphys_model::ObjectKey;
use tiphys_plan::{Entry, Settings, SyncOptions, compare, mask};

use crate::comparer::Comparer;
use crate::destination::Scope;

/// Masked, and without ignored fields. A side is null where there is no object.
#[derive(Default)]
pub(crate) struct Sides {
    pub live: Value,
    pub desired: Value,
    /// Why the API server would not make the change.
    pub refusal: Option<String>,
}

/// Two versions of an object as they may be shown.
pub(crate) fn masked(key: &ObjectKey, mut versions: [Value; 2], settings: &Settings) -> [Value; 2] {
    for metadata in versions.iter_mut().filter_map(|version| version.get_mut("metadata")?.as_object_mut()) {
        metadata.remove("managedFields");
    }
    if key.is_secret() {
        let [before, after] = &mut versions;
        mask::secret_pair(before, after, &settings.sensitive_annotations);
    }
    versions
}

impl Sides {
    /// With `dry_run`, the options of the sync, the API server says what it would make of the desired object.
    pub async fn of(entry: &Entry, comparer: &Comparer, scope: &Scope, dry_run: Option<SyncOptions>) -> Self {
        let key = &entry.key;
        let stored = entry.live.as_ref().and(comparer.live(key));
        let object = stored.map(|live| live.object());
        let mut desired = entry.wanted.as_ref().map(|wanted| wanted.object(object.as_ref())).unwrap_or_default();
        let mut live = object.clone().map(compare::content).unwrap_or_default();
        let mut refusal = None;
        if let (Some(stored), Some(object), Some(wanted)) = (stored, &object, &entry.wanted) {
            if let Some(options) = dry_run {
                match scope.door.predict(&stored.resource, key, &desired, wanted.directives.options.over(options)).await
                {
                    Ok(reply) => desired = compare::predicted(reply, &desired),
                    Err(error) => refusal = Some(comparer.mask(scope, Some(wanted), key, &error.to_string())),
                }
            }
            for side in [&mut live, &mut desired] {
                *side = comparer.ignore.strip(key, side.clone(), object).unwrap_or_else(|_| side.take());
            }
        }
        let [live, desired] = masked(key, [live, desired], &scope.settings);
        Self { live, desired, refusal }
    }
}
