//! Slash-separated paths.

use crate::Param::Str;
use crate::{Function, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("base osBase", &[Str], |_, a| {
        let path = a[0].text();
        let last = path.rsplit('/').find(|segment| !segment.is_empty());
        Ok(last.unwrap_or(if path.is_empty() { "." } else { "/" }).into())
    }),
    Function::new("dir osDir", &[Str], |_, a| Ok(clean(a[0].text().trim_end_matches(|c| c != '/')))),
    Function::new("clean osClean", &[Str], |_, a| Ok(clean(&a[0].text()))),
    Function::new("ext osExt", &[Str], |_, a| {
        let path = a[0].text();
        Ok(path.rfind(['.', '/']).map(|at| &path[at..]).filter(|end| end.starts_with('.')).unwrap_or("").into())
    }),
    Function::new("isAbs osIsAbs", &[Str], |_, a| Ok(a[0].bytes().starts_with(b"/").into())),
];

fn clean(path: &str) -> Value {
    match tiphys_snapshot::path::clean(path) {
        cleaned if cleaned.is_empty() => ".".into(),
        cleaned => cleaned.into(),
    }
}
