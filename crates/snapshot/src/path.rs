//! Slash-separated paths, handled as text.

/// The last segment.
pub fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Everything before the last segment: empty for a bare name.
pub fn parent(path: &str) -> &str {
    match path.rfind('/') {
        Some(0) => "/",
        Some(end) => &path[..end],
        None => "",
    }
}

/// `path` as seen from `folder`, cleaned. An absolute `path` stands alone.
pub fn join(folder: &str, path: &str) -> String {
    if path.starts_with('/') || folder.is_empty() { clean(path) } else { clean(&format!("{folder}/{path}")) }
}

/// Drops `.`, empty segments and each `..` that follows a name. The current folder becomes the empty path.
pub fn clean(path: &str) -> String {
    let absolute = path.starts_with('/');
    let mut kept = Vec::new();
    for segment in segments(path) {
        if segment != ".." {
            kept.push(segment);
        } else if kept.last().is_some_and(|last| *last != "..") {
            kept.pop();
        } else if !absolute {
            kept.push(segment);
        }
    }
    if absolute { format!("/{}", kept.join("/")) } else { kept.join("/") }
}

pub(crate) fn segments(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split('/').filter(|segment| !matches!(*segment, "" | "."))
}
