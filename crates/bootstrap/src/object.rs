//! The few shapes that every object here is made from.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tiphys_model::names::SECRET_TYPE_LABEL;
use tiphys_model::{ObjectExt, ObjectKey};

pub(crate) const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// `namespace` is empty for a cluster-scoped object.
pub(crate) fn object(api_version: &str, kind: &str, namespace: &str, name: &str, mut fields: Value) -> Value {
    fields["apiVersion"] = api_version.into();
    fields["kind"] = kind.into();
    fields["metadata"]["name"] = name.into();
    if !namespace.is_empty() {
        fields["metadata"]["namespace"] = namespace.into();
    }
    fields
}

pub(crate) fn namespace(name: &str) -> Value {
    object("v1", "Namespace", "", name, json!({}))
}

pub(crate) fn secret(namespace: &str, name: &str, data: &[(&str, &str)]) -> Value {
    let data: Value = data.iter().map(|(key, text)| (*key, BASE64_STANDARD.encode(text))).collect();
    object("v1", "Secret", namespace, name, json!({"type": "Opaque", "data": data}))
}

/// A Secret that the controller reads: `secret_type` is `cluster` or `repository`.
pub(crate) fn typed_secret(secret_type: &str, namespace: &str, name: &str, data: &[(&str, &str)]) -> Value {
    let mut secret = secret(namespace, name, data);
    secret["metadata"]["labels"] = json!({SECRET_TYPE_LABEL: secret_type});
    secret
}

/// Empty if the key is absent or is not text.
pub(crate) fn secret_text(secret: &Value, key: &str) -> String {
    let bytes = BASE64_STANDARD.decode(secret["data"][key].text()).unwrap_or_default();
    String::from_utf8(bytes).unwrap_or_default()
}

/// A role that allows everything in `namespace`, or in the cluster if that is empty, and its binding to `account`.
pub(crate) fn full_access(account: &Value, namespace: &str, role: &str, binding: &str) -> [Value; 2] {
    let kind = if namespace.is_empty() { "ClusterRole" } else { "Role" };
    let rules = json!({"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]});
    let grant = json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": account.name(), "namespace": account.namespace()}],
    });
    [object(RBAC, kind, namespace, role, rules), object(RBAC, &format!("{kind}Binding"), namespace, binding, grant)]
}

pub fn key_of(object: &Value) -> ObjectKey {
    let kind = object.kind_id();
    ObjectKey::new(&kind.group, &kind.kind, object.namespace(), object.name())
}

/// Whether `text` can name a namespace: a DNS label.
pub fn is_label(text: &str) -> bool {
    (1..=63).contains(&text.len())
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        && !text.starts_with('-')
        && !text.ends_with('-')
}
