#![allow(clippy::unwrap_used, clippy::panic)]

mod kinds;
mod scripts;

use tiphys_health::Checks;

/// The verdict on `apiVersion/Kind` with the given YAML fields, as `tiphys health` would print it.
fn verdict(checks: &Checks, kind: &str, fields: &str) -> String {
    let (version, kind) = kind.rsplit_once('/').unwrap();
    let object = tiphys_yaml::parse(&format!("{{apiVersion: {version}, kind: {kind}, {fields}}}")).unwrap();
    let health = checks.assess(&object);
    health.map_or("None".to_owned(), |it| format!("{} {}", it.status, it.message).trim_end().to_owned())
}
