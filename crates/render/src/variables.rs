//! Argo CD's build variables and their substitution.

use serde::{Deserialize, Serialize};

use crate::Job;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Variable {
    Name,
    Namespace,
    Project,
    Revision,
    ShortRevision,
    ShortRevision8,
    RepoUrl,
    Path,
    TargetRevision,
}

impl Variable {
    pub fn all() -> impl Iterator<Item = Self> {
        use Variable::*;
        [Name, Namespace, Project, Revision, ShortRevision, ShortRevision8, RepoUrl, Path, TargetRevision].into_iter()
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|variable| variable.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Name => "ARGOCD_APP_NAME",
            Self::Namespace => "ARGOCD_APP_NAMESPACE",
            Self::Project => "ARGOCD_APP_PROJECT_NAME",
            Self::Revision => "ARGOCD_APP_REVISION",
            Self::ShortRevision => "ARGOCD_APP_REVISION_SHORT",
            Self::ShortRevision8 => "ARGOCD_APP_REVISION_SHORT_8",
            Self::RepoUrl => "ARGOCD_APP_SOURCE_REPO_URL",
            Self::Path => "ARGOCD_APP_SOURCE_PATH",
            Self::TargetRevision => "ARGOCD_APP_SOURCE_TARGET_REVISION",
        }
    }

    pub fn value(self, job: &Job) -> &str {
        let revision = &job.fetched.revision;
        match self {
            Self::Name => &job.app.name,
            Self::Namespace => &job.app.namespace,
            Self::Project => &job.app.project,
            Self::Revision => revision,
            Self::ShortRevision => revision.get(..7).unwrap_or(revision),
            Self::ShortRevision8 => revision.get(..8).unwrap_or(revision),
            Self::RepoUrl => &job.source.repo_url,
            Self::Path => &job.source.path,
            Self::TargetRevision => &job.source.target_revision,
        }
    }
}

/// `text` written so that substitution gives it back: for values from the command line.
pub fn without_substitution(text: &str) -> String {
    text.replace('$', "$$")
}

/// Replaces `$NAME` and `${NAME}`. `$$` is a dollar sign, and an unknown name is nothing.
pub(crate) fn substitute<'a>(text: &str, mut value_of: impl FnMut(Variable) -> &'a str) -> String {
    expand(text, |name| Variable::named(name).map(&mut value_of))
}

/// As [`substitute`], for any names.
pub(crate) fn expand<T: AsRef<str>>(text: &str, mut value_of: impl FnMut(&str) -> Option<T>) -> String {
    let (mut out, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((before, after)) = rest.split_once('$') {
        let (name, tail) = split_name(after).unwrap_or(("$", after));
        out.push_str(before);
        out.push_str(match &value_of(name) {
            Some(value) => value.as_ref(),
            None if name == "$" => "$",
            None => "",
        });
        rest = tail;
    }
    out + rest
}

/// The name at the start of `text` and what follows it, as a shell divides them.
fn split_name(text: &str) -> Option<(&str, &str)> {
    if let Some(braced) = text.strip_prefix('{') {
        return Some(braced.split_once('}').unwrap_or(("", braced)));
    }
    let length = match text.bytes().next()? {
        b'*' | b'#' | b'$' | b'@' | b'!' | b'?' | b'-' | b'0'..=b'9' => 1,
        _ => text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count(),
    };
    (length > 0).then(|| text.split_at(length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn substitution_follows_the_shell() {
        for (text, expected) in [
            ("$ARGOCD_APP_NAME-${ARGOCD_APP_NAME}x", "web-webx"),
            ("$ARGOCD_APP_NAMEx.$HOME.", ".."),
            ("$$ARGOCD_APP_NAME ${$}", "$ARGOCD_APP_NAME $"),
            ("$ $.é$é$", "$ $.é$é$"),
            ("$12 $-x", "2 x"),
            ("a${}b${c", "abc"),
        ] {
            assert_eq!(substitute(text, |_| "web"), expected, "{text}");
        }
    }

    #[test]
    fn protected_text_comes_back_unchanged() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let pieces = ["$", "{", "}", "1", "é", "ARGOCD_APP_NAME"];
            let text: String = (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert_eq!(substitute(&without_substitution(&text), |_| "web"), text);
        }
    }
}
