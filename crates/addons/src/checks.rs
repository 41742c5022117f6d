//! A profile's `validateHealths`.

use serde_json::Value;
use tiphys_health::Checks;
use tiphys_model::{HealthStatus, KindId, ObjectExt};

use crate::spec::HealthCheck;

/// Turns what Sveltos's scripts return into what Argo CD's do.
const EPILOGUE: &str = r#"
local verdict = evaluate()
return { status = verdict.healthy and "Healthy" or "Progressing", message = verdict.message }"#;

impl HealthCheck {
    pub fn kind_id(&self) -> KindId {
        KindId { group: self.group.clone(), version: self.version.clone(), kind: self.kind.clone() }
    }

    /// The filters, in the API server's syntax.
    pub fn label_selector(&self) -> Result<String, String> {
        let clauses = self.label_filters.iter().map(|filter| match filter.operation.as_str() {
            "Equal" => Ok(format!("{}={}", filter.key, filter.value)),
            "Different" => Ok(format!("{}!={}", filter.key, filter.value)),
            "Has" => Ok(filter.key.clone()),
            "DoesNotHave" => Ok(format!("!{}", filter.key)),
            other => Err(format!("labelFilters: {other} is not Equal, Different, Has or DoesNotHave")),
        });
        if self.kind.is_empty() {
            return Err(format!("spec.validateHealths: {} needs a kind", self.name));
        }
        Ok(clauses.collect::<Result<Vec<_>, _>>()?.join(","))
    }

    /// Why the selected objects do not pass, if they do not. A script may run for a second on each.
    pub fn judge(&self, objects: Vec<Value>) -> Result<(), String> {
        if objects.is_empty() {
            return Err(format!("no {} is selected", self.kind));
        }
        if self.script.trim().is_empty() {
            return Ok(());
        }
        let kind = if self.group.is_empty() { self.kind.clone() } else { format!("{}_{}", self.group, self.kind) };
        let settings = [("health", format!("{}{EPILOGUE}", self.script)), ("useOpenLibs", "true".into())];
        let checks = Checks::from_settings(
            &settings.map(|(key, text)| (format!("resource.customizations.{key}.{kind}"), text)).into(),
        );
        objects.into_iter().try_for_each(|mut object| {
            (object["apiVersion"], object["kind"]) = (self.kind_id().api_version().into(), self.kind.as_str().into());
            match checks.run_check(&object) {
                Some(health) if health.status == HealthStatus::Healthy => Ok(()),
                other => {
                    Err(format!("{} {}: {}", self.kind, object.name(), other.map(|it| it.message).unwrap_or_default()))
                }
            }
        })
    }
}
