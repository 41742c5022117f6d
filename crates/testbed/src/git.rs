//! Git repositories, served over smart HTTP by `git http-backend`.

use std::collections::HashMap;
use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{Response, StatusCode};
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::Scratch;
use crate::background::{Task, spawn};

/// How a repository fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outage {
    /// It answers 503.
    Refusing,
    /// It answers nothing until the outage is over, and then 503.
    Hanging,
    /// It sends half of each reply.
    CuttingOff,
}

/// How the server treats requests for one repository.
#[derive(Default)]
struct Gate {
    authorization: Option<String>,
    outage: Option<Outage>,
    requests: usize,
}

struct Site {
    scratch: Scratch,
    gates: Mutex<HashMap<String, Arc<Mutex<Gate>>>>,
}

pub struct GitServer {
    pub url: String,
    site: Arc<Site>,
    _serving: Task,
}

impl GitServer {
    pub fn start() -> Result<Self> {
        let site = Arc::new(Site { scratch: Scratch::new()?, gates: Mutex::default() });
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let url = format!("http://{}", listener.local_addr()?);
        let router = axum::Router::new().fallback(answer).with_state(site.clone());
        let serving = spawn(async {
            if let Ok(listener) = tokio::net::TcpListener::from_std(listener) {
                drop(axum::serve(listener, router).await);
            }
        })?;
        Ok(Self { url, site, _serving: serving })
    }

    /// A new repository on the branch `main`, with no commit yet.
    pub fn repository(&self, name: &str) -> Result<Repository> {
        let path = format!("testbed/{name}.git");
        let folder = self.site.scratch.path().join(&path);
        fs::create_dir_all(&folder)?;
        let gate = self.site.gates.lock().entry(format!("/{path}/")).or_default().clone();
        let repository = Repository { url: format!("{}/{path}", self.url), folder, gate, _site: self.site.clone() };
        repository.git(&["init", "--quiet", "--initial-branch=main"])?;
        // In the repository's own settings, so that a commit by hand works on a machine where Git knows no author.
        repository.git(&["config", "user.name", "Testbed"])?;
        repository.git(&["config", "user.email", "testbed@example.com"])?;
        Ok(repository)
    }
}

/// A work tree whose commits are served as soon as they are made.
pub struct Repository {
    pub url: String,
    pub folder: PathBuf,
    gate: Arc<Mutex<Gate>>,
    _site: Arc<Site>,
}

impl Repository {
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
        let file = self.folder.join(path);
        file.parent().map(fs::create_dir_all).transpose()?;
        fs::write(&file, content).with_context(|| format!("cannot write {}", file.display()))
    }

    /// Writes `examples/fleet`, with this repository's URL in place of the one that it calls its own.
    pub fn copy_example_fleet(&self) -> Result<()> {
        self.copy_example("fleet")
    }

    /// The same for any folder of `examples`.
    pub fn copy_example(&self, name: &str) -> Result<()> {
        let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name);
        let own_url = format!("https://git.example.com/{name}.git");
        let mut ahead = vec![PathBuf::new()];
        while let Some(path) = ahead.pop() {
            if example.join(&path).is_dir() {
                for entry in fs::read_dir(example.join(&path))? {
                    ahead.push(path.join(entry?.file_name()));
                }
                continue;
            }
            match String::from_utf8(fs::read(example.join(&path))?) {
                Ok(text) => self.write(path, text.replace(&own_url, &self.url))?,
                Err(binary) => self.write(path, binary.as_bytes())?,
            }
        }
        Ok(())
    }

    /// Removes a file or a folder from the work tree.
    pub fn remove(&self, path: &str) -> Result<()> {
        self.git(&["rm", "-r", "--quiet", "--force", "--", path]).map(drop)
    }

    /// Commits the whole work tree, and returns the commit's id.
    pub fn commit(&self, message: &str) -> Result<String> {
        self.git(&["add", "--all"])?;
        self.git(&["commit", "--quiet", "--allow-empty", "--message", message])?;
        self.head()
    }

    pub fn head(&self) -> Result<String> {
        self.git(&["rev-parse", "HEAD"])
    }

    /// The body of GitHub's `push` webhook for the last commit.
    pub fn push_event(&self) -> Result<Value> {
        let (after, page) = (self.head()?, self.url.trim_end_matches(".git"));
        let before = self.git(&["rev-parse", "--verify", "HEAD^"]).unwrap_or_else(|_| "0".repeat(after.len()));
        Ok(json!({
            "ref": self.git(&["symbolic-ref", "HEAD"])?, "before": before, "after": after, "commits": [],
            "repository": {"html_url": page, "clone_url": self.url, "default_branch": "main"},
        }))
    }

    /// Runs `git` in the work tree, and returns its trimmed output.
    pub fn git(&self, arguments: &[&str]) -> Result<String> {
        let output = isolated_git().args(arguments).current_dir(&self.folder).output().context("cannot run git")?;
        ensure!(output.status.success(), "git {}: {}", arguments.join(" "), String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?.trim().to_owned())
    }

    /// From now on, answers 401 to requests without these credentials.
    pub fn require_login(&self, user: &str, password: &str) {
        self.gate.lock().authorization =
            Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))));
    }

    /// Answers 503 until [`Self::come_back`].
    pub fn go_down(&self) {
        self.suffer(Outage::Refusing);
    }

    /// Fails in this way until [`Self::come_back`].
    pub fn suffer(&self, outage: Outage) {
        self.gate.lock().outage = Some(outage);
    }

    pub fn come_back(&self) {
        self.gate.lock().outage = None;
    }

    /// How many HTTP requests have asked for this repository.
    pub fn requests(&self) -> usize {
        self.gate.lock().requests
    }
}

/// Git without the user's settings, or the variables that point it at another repository inside a Git hook.
fn isolated_git() -> Command {
    let mut git = Command::new("git");
    git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("GIT_CONFIG_NOSYSTEM", "1");
    git
}

async fn answer(State(site): State<Arc<Site>>, request: Request) -> Response<Body> {
    let path = request.uri().path();
    let gate = site.gates.lock().iter().find(|(prefix, _)| path.starts_with(*prefix)).map(|(_, gate)| gate.clone());
    let Some(gate) = gate else { return StatusCode::NOT_FOUND.into_response() };
    let (outage, authorization) = {
        let mut gate = gate.lock();
        gate.requests += 1;
        (gate.outage, gate.authorization.clone())
    };
    if matches!(outage, Some(Outage::Refusing | Outage::Hanging)) {
        while gate.lock().outage == Some(Outage::Hanging) {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    }
    let offered = request.headers().get("authorization");
    if authorization.is_some_and(|wanted| offered.is_none_or(|offered| *offered != wanted)) {
        return (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=\"testbed\"")]).into_response();
    }
    let reply = run_backend(site.scratch.path(), request).await.map(|reply| {
        reply.map(|mut body| {
            body.truncate(if outage == Some(Outage::CuttingOff) { body.len() / 2 } else { body.len() });
            body.into()
        })
    });
    reply.unwrap_or_else(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response())
}

/// Speaks CGI to `git http-backend`.
async fn run_backend(root: &Path, request: Request) -> Result<Response<Vec<u8>>> {
    let (head, body) = request.into_parts();
    let mut backend = tokio::process::Command::from(isolated_git());
    backend.arg("http-backend").env("GIT_PROJECT_ROOT", root).env("GIT_HTTP_EXPORT_ALL", "1");
    backend.env("REQUEST_METHOD", head.method.as_str()).env("PATH_INFO", head.uri.path());
    backend.env("QUERY_STRING", head.uri.query().unwrap_or_default());
    let passed_on = [
        ("content-type", "CONTENT_TYPE"),
        ("content-encoding", "HTTP_CONTENT_ENCODING"),
        ("git-protocol", "GIT_PROTOCOL"),
    ];
    for (header, variable) in passed_on {
        if let Some(value) = head.headers.get(header) {
            backend.env(variable, value.to_str()?);
        }
    }
    let mut child = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (mut input, body) = (child.stdin.take().context("git has no input")?, to_bytes(body, usize::MAX).await?);
    let (_, output) = tokio::join!(async move { input.write_all(&body).await }, child.wait_with_output());
    let mut output = output?.stdout;

    let end = output.windows(4).position(|window| window == b"\r\n\r\n").context("git wrote no headers")?;
    let payload = output.split_off(end + 4);
    let mut response = Response::builder();
    for (name, value) in std::str::from_utf8(&output)?.lines().filter_map(|line| line.split_once(": ")) {
        response = match name {
            "Status" => response.status(value.get(..3).unwrap_or(value)),
            _ => response.header(name, value),
        };
    }
    Ok(response.body(payload)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_reads_a_repository_through_its_gate() -> Result<()> {
        let server = GitServer::start()?;
        let repository = server.repository("shop")?;
        repository.write("deep/file.txt", "text")?;
        let commit = repository.commit("Add a file")?;
        let clone = |url: &str| -> Result<String> {
            let target = Scratch::new()?;
            repository.git(&["-c", "core.askPass=true", "clone", url, &target.path().to_string_lossy()])?;
            Ok(fs::read_to_string(target.path().join("deep/file.txt"))?)
        };
        assert_eq!(repository.git(&["ls-remote", &repository.url, "main"])?, format!("{commit}\trefs/heads/main"));
        assert_eq!(clone(&repository.url)?, "text");

        for outage in [Outage::Refusing, Outage::CuttingOff] {
            repository.suffer(outage);
            assert!(clone(&repository.url).is_err());
        }
        repository.come_back();
        repository.require_login("reader", "sesame");
        assert!(clone(&repository.url.replace("//", "//reader:wrong@")).is_err());
        assert_eq!(clone(&repository.url.replace("//", "//reader:sesame@"))?, "text");
        Ok(())
    }
}
