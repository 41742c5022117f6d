//! A JsonnetSource: who may read which source, and what it yields.

use serde_json::Value;
use tiphys_model::{ObjectExt, Pattern, Source};
use tiphys_render::{AppFacts, Job, Task};

use crate::hub::{files, is_flux};
use crate::names::READABLE_FROM;
use crate::spec::{self, JsonnetSourceSpec, Reference};
use crate::{Hub, flux};

/// The status must fit in the 1.5 MiB that etcd takes, with its quotes escaped.
const MOST_OUTPUT_BYTES: usize = 1 << 20;

/// The text of `status.resources`.
pub async fn evaluate(object: &Value, hub: &impl Hub) -> Result<String, String> {
    let (spec, home) = (spec::read::<JsonnetSourceSpec>(&object["spec"])?, object.namespace());
    let namespace = if spec.namespace.is_empty() { home } else { &spec.namespace };
    let wanted = Reference::source(&spec.kind, namespace, &spec.name)?;
    let is_trusted = home == namespace || home == hub.control_namespace();
    // One message for both, so that it does not tell what exists elsewhere.
    let source = hub.object(&wanted).await?.filter(|source| is_trusted || is_shared(source, home));
    let source = source.ok_or_else(|| match is_trusted {
        true => format!("source {wanted} not found"),
        false => format!("source {wanted} not found, or its annotation {READABLE_FROM} does not list namespace {home}"),
    })?;
    let path = spec.path.trim_start_matches('/').into();
    let job = Job {
        task: Some(Task::Jsonnet(spec.variables)),
        app: AppFacts { name: format!("JsonnetSource {home}/{}", object.name()), ..AppFacts::default() },
        ..Job::new(Source { path, ..Source::default() }, files(&source, "jsonnet.tar.gz", hub).await?)
    };
    let output = Task::texts(&*hub.render(job).await?).concat();
    if output.len() > MOST_OUTPUT_BYTES {
        return Err("the output is larger than the limit of 1 MiB that a status holds; split it up".into());
    }
    Ok(output)
}

/// Whether JsonnetSources in another namespace may read it.
fn is_shared(source: &Value, reader: &str) -> bool {
    let admits = |pattern: &str| Pattern::for_namespaces(pattern.trim()).is_ok_and(|it| it.matches(reader));
    match source.annotation(READABLE_FROM) {
        Some(patterns) => patterns.split(',').any(admits),
        // Where Sveltos's guide puts the two.
        None => {
            flux::is_public(source) || (is_flux(source) && (source.namespace(), reader) == ("flux-system", "default"))
        }
    }
}
