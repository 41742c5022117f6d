//! The Git generator: folders, and files of parameters.

use globset::{GlobBuilder, GlobMatcher};
use serde_json::Value as Json;
use tiphys_gotemplate::{Map, MapType, Value};
use tiphys_snapshot::{EntryKind, Kind, Snapshot};

use crate::functions::normalize;
use crate::params::{Element, flatten, map_of};
use crate::spec::{Git, GitPath};
use crate::text::Form;

pub(crate) fn elements(form: Form, git: &Git, tree: &Snapshot) -> Result<Vec<Element>, String> {
    let with_path = |params: Map, folder: &str, file| add_path(form, &git.path_param_prefix, params, folder, file);
    if !git.directories.is_empty() {
        let element = |folder: String| Element {
            params: with_path(Map::default(), &folder, None),
            origin: format!("folder {folder}").into(),
        };
        return Ok(folders(tree, &git.directories)?.into_iter().map(element).collect());
    }
    let (paths, mut elements) = (files(tree, &git.files)?, Vec::new());
    for path in &paths {
        let (folder, name) = path.rsplit_once('/').unwrap_or((".", path));
        let text = tree.read_text(path).map_err(|error| error.to_string())?;
        let (items, is_list) =
            match tiphys_yaml::parse(&text).map_err(|error| format!("{path}:{}: {}", error.line, error.cause))? {
                Json::Array(items) => (items, true),
                whole => (vec![whole], false),
            };
        for (at, item) in items.iter().enumerate() {
            let origin = if is_list { format!("file {path}, item {}", at + 1) } else { format!("file {path}") };
            let params = match item {
                Json::Object(fields) => map_of(fields),
                Json::Null => Map::default(),
                other => {
                    let start: String = format!("{:?}", other.as_str().unwrap_or_default()).chars().take(60).collect();
                    let why = if other.is_string() { format!("; it reads as the text {start}") } else { String::new() };
                    return Err(format!("{origin} is not a mapping of parameters{why}"));
                }
            };
            elements.push(Element { params: with_path(params, folder, Some(name)), origin: origin.into() });
        }
    }
    Ok(elements)
}

fn add_path(form: Form, prefix: &str, params: Map, folder: &str, file: Option<&str>) -> Map {
    let names = [("basename", folder.rsplit('/').next()), ("filename", file)];
    let names = names.into_iter().filter_map(|(key, name)| Some((key, name?)));
    let names = names
        .flat_map(|(key, name)| [(key.to_owned(), name.to_owned()), (format!("{key}Normalized"), normalize(name))]);
    if form == Form::Tags {
        let (flat, root) = (flatten(&params), if prefix.is_empty() { "path".into() } else { format!("{prefix}.path") });
        names.for_each(|(key, name)| flat.insert(format!("{root}.{key}"), name));
        folder.split('/').enumerate().for_each(|(at, segment)| flat.insert(format!("{root}[{at}]"), segment));
        flat.insert(root, folder);
        return flat;
    }
    let path = Map::new(MapType::ANY, names);
    path.insert("path", folder);
    path.insert("segments", Value::strings(folder.split('/')));
    match prefix {
        "" => params.insert("path", path),
        _ => params.insert(prefix, Map::new(MapType::ANY, [("path", path)])),
    }
    params
}

/// A pattern with `*`, `?` and `[…]`. Several stars mean no more than one, and braces are themselves.
struct Wildcard {
    /// What comes before the first wildcard.
    start: String,
    /// `None` if that is all.
    glob: Option<GlobMatcher>,
}

impl Wildcard {
    fn new(pattern: &str, star_stops_at_slash: bool) -> Result<Self, String> {
        let Some(at) = pattern.find(['*', '?', '[', '\\']) else {
            return Ok(Self { start: pattern.into(), glob: None });
        };
        let mut letters: Vec<char> = pattern.chars().collect();
        letters.dedup_by(|a, b| (*a, *b) == ('*', '*'));
        let spelled = String::from_iter(letters).replace('{', "[{]").replace('}', "[}]");
        let glob = GlobBuilder::new(&spelled).literal_separator(star_stops_at_slash).backslash_escape(true).build();
        let glob = glob.map_err(|error| format!("the path {pattern:?} is not a valid pattern: {}", error.kind()))?;
        Ok(Self { start: pattern[..at].into(), glob: Some(glob.compile_matcher()) })
    }

    fn matches(&self, path: &str) -> bool {
        self.glob.as_ref().map_or_else(|| self.start == path, |glob| glob.is_match(path))
    }

    /// As `git ls-files` has it: a plain path stands for all that is below it, too.
    fn covers(&self, path: &str) -> bool {
        let is_below = |rest: &str| self.start.is_empty() || rest.starts_with('/');
        self.matches(path) || (self.glob.is_none() && path.strip_prefix(&self.start).is_some_and(is_below))
    }

    fn may_match_below(&self, folder: &str) -> bool {
        folder.starts_with(&self.start) || self.start.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
    }
}

/// The patterns that include, and those that exclude.
fn patterns(written: &[GitPath], compile: fn(&str) -> Result<Wildcard, String>) -> Result<[Vec<Wildcard>; 2], String> {
    let those = |exclude| {
        written.iter().filter(|item| item.exclude == exclude).map(|item| compile(&item.path)).collect::<Result<_, _>>()
    };
    Ok([those(false)?, those(true)?])
}

/// Offers everything in the root, and in each folder for which `visit` returns true.
fn walk(tree: &Snapshot, mut visit: impl FnMut(&str, EntryKind) -> bool) -> Result<(), String> {
    let mut waiting = vec![String::new()];
    while let Some(folder) = waiting.pop() {
        for child in tree.list(&folder).map_err(|error| error.to_string())? {
            let path = if folder.is_empty() { child.name } else { format!("{folder}/{}", child.name) };
            if visit(&path, child.kind) && child.kind == EntryKind::Folder {
                waiting.push(path);
            }
        }
    }
    Ok(())
}

/// In Go's patterns only `^` negates a class, so a leading `!` moves to where it is itself.
fn with_plain_bangs(pattern: &str) -> String {
    let mut parts = pattern.split("[!");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |spelled, part| match part.strip_prefix(']') {
        Some(rest) => format!("{spelled}!{rest}"),
        None => format!("{spelled}[{}", part.replacen(']', "!]", 1)),
    })
}

fn folders(tree: &Snapshot, written: &[GitPath]) -> Result<Vec<String>, String> {
    let [included, excluded] = patterns(written, |pattern| Wildcard::new(&with_plain_bangs(pattern), true))?;
    let depth = |path: &str| path.matches('/').count();
    let deepest = written.iter().filter(|item| !item.exclude).map(|item| depth(&item.path)).max().unwrap_or(0);
    let mut found = Vec::new();
    walk(tree, |path, kind| {
        if kind != EntryKind::Folder || path.rsplit('/').next().is_some_and(|name| name.starts_with('.')) {
            return false;
        }
        if included.iter().any(|pattern| pattern.matches(path)) && !excluded.iter().any(|pattern| pattern.matches(path))
        {
            found.push(path.to_owned());
        }
        depth(path) < deepest && included.iter().any(|pattern| pattern.may_match_below(path))
    })?;
    found.sort();
    Ok(found)
}

fn files(tree: &Snapshot, written: &[GitPath]) -> Result<Vec<String>, String> {
    let [included, excluded] = patterns(written, |pattern| {
        if pattern.is_empty() || pattern.starts_with('/') || pattern.split('/').any(|segment| segment == "..") {
            return Err(format!("the path {pattern:?} must start at the repository's root and stay inside it"));
        }
        let segments: Vec<_> = pattern.split('/').filter(|segment| !["", "."].contains(segment)).collect();
        Wildcard::new(&segments.join("/"), false)
    })?;
    let mut found = Vec::new();
    walk(tree, |path, kind| {
        if kind == EntryKind::Folder {
            return included.iter().any(|pattern| pattern.may_match_below(path));
        }
        let is_wanted =
            included.iter().any(|pattern| pattern.covers(path)) && !excluded.iter().any(|pattern| pattern.covers(path));
        if is_wanted && !matches!(tree.kind(path), Ok(Some(Kind::Folder))) {
            found.push(path.to_owned());
        }
        false
    })?;
    found.sort();
    Ok(found)
}
