//! Repositories that are fetched, each once, with the user's own credentials.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tiphys_model::redact_url;
use tiphys_snapshot::{Fetched, Remote, RemoteError};
use tiphys_source::{Access, Cause, Sources};
use tokio::sync::OnceCell;
use url::Url;

use crate::checkout::git;

type Answer = Arc<OnceCell<Result<Fetched, RemoteError>>>;

pub(crate) struct Network {
    sources: Sources,
    access: Access,
    /// Whose Git configuration applies.
    folder: PathBuf,
    offline: bool,
    started: Instant,
    answers: Mutex<FxHashMap<Remote, Answer>>,
}

impl Network {
    pub fn new(sources: Sources, folder: PathBuf, offline: bool) -> Self {
        let access = std::env::home_dir().map(|home| Access::of_user(&home)).unwrap_or_default();
        Self { sources, access, folder, offline, started: Instant::now(), answers: Mutex::default() }
    }

    pub async fn fetch(&self, remote: &Remote) -> Result<Fetched, RemoteError> {
        let url = remote.url();
        if self.offline && !url.starts_with('/') && !url.starts_with("file://") {
            let url = redact_url(url);
            return Err(RemoteError(format!("the files of {url} are unknown with --offline; pass --repo {url}=DIR")));
        }
        let answer = self.answers.lock().entry(remote.clone()).or_default().clone();
        let fetched = answer.get_or_init(|| self.ask(remote)).await.clone()?;
        Ok(Fetched { snapshot: fetched.snapshot.unread(), ..fetched })
    }

    async fn ask(&self, remote: &Remote) -> Result<Fetched, RemoteError> {
        let fetch = async |remote| self.sources.fetch(&remote, &self.access, self.started).await;
        let Remote::Git { url, revision } = remote else { return Ok(fetch(remote.clone()).await?) };
        let rewritten = self.git(&["ls-remote", "--get-url", "--", url], String::new()).await;
        let url = rewritten.as_deref().map_or(url.as_str(), str::trim);
        let at = |url: &str| Remote::Git { url: url.into(), revision: revision.clone() };
        match fetch(at(url)).await {
            // As with `git`, a credential helper is asked only once the server wants a login.
            Err(refusal) if matches!(refusal.cause, Cause::Denied(_)) => match self.with_login(url).await {
                Some(url) => Ok(fetch(at(url.as_str())).await?),
                None => Err(refusal.into()),
            },
            other => Ok(other?),
        }
    }

    async fn with_login(&self, url: &str) -> Option<Url> {
        let mut url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        let answer = self.git(&["credential", "fill"], format!("url={url}\n\n")).await?;
        let field = |name| answer.lines().find_map(|line| line.strip_prefix(name)).map(|text| text.replace('%', "%25"));
        url.set_username(&field("username=")?).ok()?;
        url.set_password(Some(&field("password=")?)).ok()?;
        Some(url)
    }

    async fn git(&self, arguments: &[&str], input: String) -> Option<String> {
        let (folder, arguments): (_, Vec<String>) =
            (self.folder.clone(), arguments.iter().map(|&a| a.into()).collect());
        let run = move || git::run(&folder, &arguments.iter().map(String::as_str).collect::<Vec<_>>(), &input);
        tokio::task::spawn_blocking(run).await.ok()?.ok()
    }
}
