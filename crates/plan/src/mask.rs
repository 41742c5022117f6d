//! Keeps Secret values out of messages and diffs.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use tiphys_model::ObjectExt;
use tiphys_model::names::annotation::LAST_APPLIED;

const MASK: &str = "++++++++";
/// A shorter value is masked only where it stands alone, or it would garble every word that contains it.
const SHORTEST_MASKED_ANYWHERE: usize = 6;

/// `message` without any value of these Secrets, plain, encoded or escaped.
pub fn message<'a>(message: &str, secrets: impl IntoIterator<Item = &'a Value>, annotations: &[String]) -> String {
    let mut values = Vec::new();
    for secret in secrets {
        for stored in secret["data"].as_object().into_iter().flatten().map(|(_, value)| value.text()) {
            let plain = String::from_utf8_lossy(&BASE64_STANDARD.decode(stored).unwrap_or_default()).into_owned();
            let escaped = Value::from(plain.as_str()).to_string();
            values.extend([stored.into(), plain.trim().into(), escaped[1..escaped.len() - 1].into()]);
            values.extend(
                plain.lines().map(|line| line.trim().to_owned()).filter(|l| l.len() >= SHORTEST_MASKED_ANYWHERE),
            );
        }
        values.extend(annotations.iter().filter_map(|name| secret.annotation(name)).map(String::from));
    }
    values.retain(|value: &String| !value.is_empty());
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    values.iter().fold(message.into(), |text, value| without(&text, value))
}

fn without(text: &str, value: &str) -> String {
    let mut masked = String::new();
    let mut done = 0;
    for (start, _) in text.match_indices(value) {
        let end = start + value.len();
        let in_word = text[..start].ends_with(char::is_alphanumeric) || text[end..].starts_with(char::is_alphanumeric);
        if value.len() >= SHORTEST_MASKED_ANYWHERE || !in_word {
            masked.extend([&text[done..start], MASK]);
            done = end;
        }
    }
    masked + &text[done..]
}

/// Masks both sides of a Secret's diff, so that it shows which keys change and none of their values.
pub fn secret_pair(before: &mut Value, after: &mut Value, annotations: &[String]) {
    let hidden_annotation = |name: &str| name == LAST_APPLIED || annotations.iter().any(|hidden| hidden == name);
    for place in ["/data", "/stringData", "/metadata/annotations"] {
        let hidden = |name: &str| place != "/metadata/annotations" || hidden_annotation(name);
        let old = before.pointer(place).cloned().unwrap_or_default();
        for side in [&mut *before, &mut *after] {
            let fields = side.pointer_mut(place).and_then(Value::as_object_mut).into_iter().flatten();
            for (name, value) in fields.filter(|(name, _)| hidden(name)) {
                let changed = old.get(name).is_some_and(|old| old != value);
                *value = if changed { format!("{MASK} (changed)").into() } else { MASK.into() };
            }
        }
    }
}
