//! Repositories, Secrets and child processes for the tests.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use tiphys_snapshot::{EntryKind, Fetched, Remote, Snapshot, path};
use tiphys_source::{Access, Error, Keyring, Options, RepositorySecret, Sources};

pub type Files<'a> = &'a [(&'a str, &'a str)];

/// A folder for repositories, and `Sources` with an empty cache.
pub struct Rig {
    pub folder: TempDir,
    pub options: Options,
    pub sources: Sources,
}

impl Rig {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let options = Options { cache: folder.path().join("cache"), ..Options::default() };
        Self { sources: Sources::new(options.clone()), options, folder }
    }

    /// As a new process would find things.
    pub fn restart(&mut self) {
        self.sources = Sources::new(self.options.clone());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn repo(&self, name: &str) -> Repo {
        let repo = Repo(self.path(name));
        fs::create_dir_all(&repo.0).unwrap();
        repo.git("init -q -b main");
        repo
    }

    pub async fn fetch(&self, remote: &Remote, access: &Access) -> Result<Fetched, Error> {
        self.sources.fetch(remote, access, Instant::now()).await
    }

    /// The files as `path=content` words, or the error.
    pub async fn outcome(&self, remote: &Remote, access: &Access) -> String {
        self.fetch(remote, access).await.map_or_else(|error| error.to_string(), |fetched| contents(&fetched.snapshot))
    }

    pub async fn head(&self, url: &str, access: &Access) -> String {
        self.outcome(&git(url, ""), access).await
    }

    /// The cache's files whose names end so.
    pub fn cached(&self, ending: &str) -> Vec<PathBuf> {
        let list = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let files = list(self.options.cache.join("sources")).flat_map(list);
        files.filter(|file| file.to_string_lossy().ends_with(ending)).collect()
    }
}

pub struct Repo(pub PathBuf);

impl Repo {
    pub fn git(&self, arguments: &str) -> String {
        let mut git = Command::new("git");
        git.current_dir(&self.0).env("GIT_CONFIG_GLOBAL", "/dev/null");
        let output = run(
            git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(arguments.split(' ')),
            b"",
        );
        String::from_utf8(output).unwrap().trim().into()
    }

    pub fn commit(&self, files: Files) -> String {
        for (name, content) in files {
            let file = self.0.join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, content).unwrap();
        }
        self.git("add --ignore-removal .");
        self.git("commit -q --allow-empty -m change");
        self.git("rev-parse HEAD")
    }
}

pub fn run(command: &mut Command, input: &[u8]) -> Vec<u8> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

pub fn git(url: &str, revision: &str) -> Remote {
    Remote::Git { url: url.into(), revision: revision.into() }
}

pub fn chart(repository: &str, version: &str) -> Remote {
    Remote::Chart { repository: repository.into(), name: "web".into(), version: version.into() }
}

pub fn contents(snapshot: &Snapshot) -> String {
    fn walk(snapshot: &Snapshot, folder: &str) -> Vec<String> {
        let children =
            snapshot.list(folder).unwrap().into_iter().map(|child| (child.kind, path::join(folder, &child.name)));
        let words = children.flat_map(|(kind, path)| match kind {
            EntryKind::Folder => walk(snapshot, &path),
            _ if path.ends_with(".gitmodules") => Vec::new(),
            _ => vec![format!("{path}={}", snapshot.read_text(&path).unwrap_or_else(|error| error.to_string()))],
        });
        words.collect()
    }
    walk(snapshot, "").join(" ")
}

pub fn secret(name: &str, url: &str, values: Files) -> RepositorySecret {
    let data =
        values.iter().chain(&[("url", url)]).map(|(key, value)| (key.to_string(), value.as_bytes().into())).collect();
    RepositorySecret { name: name.into(), is_template: false, data }
}

pub fn keyring(secrets: Vec<RepositorySecret>, known_hosts: &str, authority: Option<&str>) -> Arc<Keyring> {
    let tls_certs: BTreeMap<_, _> = authority.map(|pem| ("127.0.0.1".into(), pem.into())).into_iter().collect();
    Arc::new(Keyring::new(secrets, known_hosts, tls_certs))
}

/// One global Secret, named `login`.
pub fn access(url: &str, values: Files) -> Access {
    keyring(vec![secret("login", url, values)], "", None).access("default")
}

pub const LOGIN: [(&str, &str); 2] = [("username", "reader"), ("password", "open sesame")];

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

/// Text that does not compress.
pub fn noise(seed: u64, length: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| random.alphanumeric()).collect()
}

pub fn tar_gz(files: Files) -> Vec<u8> {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, name, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

pub fn sha256(content: &[u8]) -> String {
    hex::encode(aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, content))
}

/// The first of `paths` that exists. Outside CI, a test may go without.
pub fn program(paths: &[&'static str]) -> Option<&'static str> {
    let found = paths.iter().copied().find(|path| Path::new(path).exists());
    if found.is_none() {
        assert!(std::env::var_os("CI").is_none(), "{} is not installed", paths[0]);
        eprintln!("skipped: {} is not installed", paths[0]);
    }
    found
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Ends with the test.
pub struct Daemon(Child);

impl Daemon {
    pub fn start(command: &mut Command, port: u16) -> Self {
        let mut daemon = Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(daemon.0.try_wait().unwrap().is_none(), "{command:?} ended");
            std::thread::sleep(Duration::from_millis(20));
        }
        daemon
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
