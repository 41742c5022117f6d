//! The ways to write a Git package: `host/owner/repo/folder@version`, a URL, or `git@host:owner/repo.git`.

use super::GitSource;

/// A repository, split as a package's name needs it.
pub(super) struct Address<'a> {
    /// With its user, for SSH.
    scheme: &'static str,
    host: &'a str,
    /// Without `.git`.
    repository: &'a str,
    has_ending: bool,
}

impl<'a> Address<'a> {
    /// All of the path in `text` is taken for the repository.
    pub fn parse(text: &'a str) -> Option<Self> {
        let known = ["https://", "http://", "ssh://git@", "file://"];
        let (scheme, host, path) = match known.into_iter().find_map(|scheme| Some((scheme, text.strip_prefix(scheme)?)))
        {
            Some((scheme, rest)) => rest.split_once('/').map(|(host, path)| (scheme, host, path))?,
            None => match text.strip_prefix("git@") {
                Some(rest) => rest.split_once(':').map(|(host, path)| ("ssh://git@", host, path))?,
                None => text
                    .split_once('/')
                    .filter(|(host, _)| is_domain(host))
                    .map(|(host, path)| ("https://", host, path))?,
            },
        };
        // jb never speaks plain HTTP to a public host.
        let scheme = if scheme == "http://" && is_domain(host) { "https://" } else { scheme };
        let path = path.trim_matches('/');
        let repository = path.strip_suffix(".git").unwrap_or(path);
        let is_host = if scheme == "file://" { host.is_empty() } else { is_plain_path(host) && !host.contains('@') };
        (is_host && is_plain_path(repository)).then_some(Self {
            scheme,
            host,
            repository,
            has_ending: repository != path,
        })
    }

    pub fn name(&self) -> String {
        if self.host.is_empty() { self.repository.into() } else { format!("{}/{}", self.host, self.repository) }
    }

    /// As jb writes it, which is with `.git` for every address that it understands.
    pub fn url(&self) -> String {
        let is_forge = is_domain(self.host) || self.scheme == "ssh://git@";
        let ending = if self.has_ending || is_forge { ".git" } else { "" };
        format!("{}{}/{}{ending}", self.scheme, self.host, self.repository)
    }
}

fn is_domain(host: &str) -> bool {
    host.rsplit_once('.').is_some_and(|(name, top)| {
        name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte))
            && top.len() > 1
            && top.bytes().all(|byte| byte.is_ascii_alphabetic())
    })
}

/// Whether `path` stays in the folder that it is joined to.
pub(super) fn is_plain_path(path: &str) -> bool {
    path.split('/').all(|segment| !matches!(segment, "" | "." | ".."))
}

/// A package as given on the command line, and its version.
pub(super) fn parse_uri(uri: &str) -> Option<(GitSource, &str)> {
    let path_start = uri.find("git@").filter(|at| *at == 0 || uri[..*at] == *"ssh://").map_or(0, |at| at + 4);
    let (place, version) = match uri[path_start..].find('@') {
        Some(at) => (&uri[..path_start + at], &uri[path_start + at + 1..]),
        None => (uri, ""),
    };
    let place = place.trim_end_matches('/');
    let end = match place.find(".git/") {
        Some(at) => at + 4,
        None if place.ends_with(".git") || place.starts_with("file://") => place.len(),
        // Without `.git` to mark it, the repository is an owner and a name.
        None => {
            let start = place.find("://").map_or(0, |at| at + 3);
            let separators = if place.starts_with("git@") { 1 } else { 2 };
            place[start..].match_indices('/').nth(separators).map_or(place.len(), |(at, _)| start + at)
        }
    };
    let (remote, subdir) = (Address::parse(&place[..end])?.url(), place[end..].trim_start_matches('/'));
    let source = GitSource { remote, subdir: subdir.into() };
    (subdir.is_empty() || is_plain_path(subdir))
        .then_some((source, if version.is_empty() { "master" } else { version }))
}
