//! The plugins there are, and which of them gets a source.

use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tiphys_snapshot::ContentId;
use tokio::sync::Semaphore;

use crate::config::Discovery;
use crate::error::blocking;
use crate::local::Local;
use crate::request::{Archive, Archives};
use crate::sidecar::Sidecar;
use crate::{Confinement, Environment, Error, Request, Result};

/// Plugins often wait for the network, so more run at once than there are cores.
const TURNS_FOR_EACH_CORE: usize = 4;

#[derive(Default)]
pub struct Options {
    /// Holds one sub-folder for each plugin that runs as a child process.
    pub folder: Option<PathBuf>,
    /// Where sidecars listen. It need not exist.
    pub sockets: Option<PathBuf>,
    pub confinement: Confinement,
}

pub struct Plugins {
    local: Vec<Arc<Plugin>>,
    sockets: Option<PathBuf>,
    latest: Mutex<Option<Arc<Roster>>>,
    archives: Arc<Archives>,
}

/// The plugins at one moment, in the order in which they are tried.
pub struct Roster {
    /// Changes when a sidecar comes, goes or restarts.
    pub id: ContentId,
    plugins: Vec<Arc<Plugin>>,
}

pub struct Plugin {
    /// With its version.
    pub name: String,
    runner: Runner,
    /// Its own, so that one that hangs holds up no other.
    turns: Semaphore,
    archives: Arc<Archives>,
}

enum Runner {
    Local(Box<Local>),
    Sidecar(Sidecar),
}

pub enum Choice {
    Plugin(Arc<Plugin>),
    /// Each plugin, with why it is not the one.
    None(Vec<String>),
}

impl Plugins {
    pub fn new(options: Options) -> Result<Self> {
        let archives = Arc::<Archives>::default();
        let local = options.folder.map(|folder| Local::all_in(&folder, &options.confinement)).transpose()?;
        let plugin = |local: Local| Plugin::new(local.config.name.clone(), Runner::Local(local.into()), &archives);
        let local = local.into_iter().flatten().map(plugin).collect();
        Ok(Self { local, sockets: options.sockets, latest: Mutex::default(), archives })
    }

    /// `None` while there is no plugin. It costs one listing of the socket folder.
    pub fn roster(&self) -> Result<Option<Arc<Roster>>> {
        let sockets = self.sockets.as_deref().map(sockets_in).transpose();
        let sockets =
            sockets.map_err(|cause| Error::Unavailable(format!("cannot list the plugins' sockets: {cause}")))?;
        let sockets = sockets.unwrap_or_default();
        if sockets.is_empty() && self.local.is_empty() {
            return Ok(None);
        }
        let id = ContentId::of(sockets.iter().flat_map(|socket| [&socket.name, &socket.stamp]));
        let mut latest = self.latest.lock();
        if latest.as_ref().is_none_or(|roster| roster.id != id) {
            let plugin =
                |Socket { name, path, .. }| Plugin::new(name, Runner::Sidecar(Sidecar::new(path)), &self.archives);
            let mut plugins: Vec<_> = self.local.iter().cloned().chain(sockets.into_iter().map(plugin)).collect();
            // Argo CD goes by the socket's file name, so `a-b` comes before `a`.
            plugins.sort_by_cached_key(|plugin| format!("{}.sock", plugin.name));
            *latest = Some(Arc::new(Roster { id, plugins }));
        }
        Ok(latest.clone())
    }
}

struct Socket {
    name: String,
    path: PathBuf,
    /// Tells it from an earlier one of the same name.
    stamp: String,
}

fn sockets_in(folder: &Path) -> io::Result<Vec<Socket>> {
    let entries = match std::fs::read_dir(folder) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut sockets = Vec::new();
    for entry in entries {
        let entry = entry?;
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".sock")
            && entry.file_type()?.is_socket()
        {
            let file = entry.metadata()?;
            let stamp = format!("{} {} {}", file.ino(), file.ctime(), file.ctime_nsec());
            sockets.push(Socket { name: name.into(), path: entry.path(), stamp });
        }
    }
    sockets.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(sockets)
}

impl Roster {
    /// The plugin called `name`, or with an empty name the first whose discovery rule matches. A named plugin's rule
    /// must match too, if it has one.
    pub async fn choose(&self, name: &str, request: &Request) -> Result<Choice> {
        let named = self.named(name)?;
        let mut reasons = Vec::new();
        for plugin in &self.plugins {
            let reason = if name.is_empty() || named.is_some_and(|named| Arc::ptr_eq(named, plugin)) {
                match plugin.discover(request).await.map_err(|error| error.of_plugin(&plugin.name))? {
                    Verdict::Matches => return Ok(Choice::Plugin(plugin.clone())),
                    Verdict::NoRule if named.is_some() => return Ok(Choice::Plugin(plugin.clone())),
                    Verdict::NoRule => "it has no discovery rule, so it must be named".into(),
                    Verdict::Differs(reason) => reason,
                }
            } else {
                "it has another name".into()
            };
            reasons.push(format!("{} ({reason})", plugin.name));
        }
        Ok(Choice::None(reasons))
    }

    fn named(&self, name: &str) -> Result<Option<&Arc<Plugin>>> {
        let exact = self.plugins.iter().find(|plugin| plugin.name == name);
        let versions: Vec<_> = self.plugins.iter().filter(|plugin| plugin.is_version_of(name)).collect();
        if exact.is_none() && versions.len() > 1 {
            let names = versions.iter().map(|plugin| plugin.name.as_str()).collect::<Vec<_>>().join(" or ");
            return Err(Error::Invalid(format!("the plugin {name} has several versions; write {names}")));
        }
        Ok(exact.or(versions.first().copied()))
    }
}

/// Whether `name` is `bare_name` with a version. Nothing marks where a version begins, so it must look like one.
pub fn has_version(name: &str, bare_name: &str) -> bool {
    let version = name.strip_prefix(bare_name).and_then(|rest| rest.strip_prefix('-'));
    version.is_some_and(|version| version.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit()))
}

enum Verdict {
    NoRule,
    Matches,
    Differs(String),
}

impl Plugin {
    fn new(name: String, runner: Runner, archives: &Arc<Archives>) -> Arc<Self> {
        let turns = Semaphore::new(TURNS_FOR_EACH_CORE * std::thread::available_parallelism().map_or(1, usize::from));
        Arc::new(Self { name, runner, turns, archives: archives.clone() })
    }

    fn is_version_of(&self, bare_name: &str) -> bool {
        match &self.runner {
            Runner::Local(local) => local.config.bare_name == bare_name,
            Runner::Sidecar(_) => has_version(&self.name, bare_name),
        }
    }

    async fn discover(&self, request: &Request) -> Result<Verdict> {
        let environment = || request.environment.clone();
        let (answer, denial) = match &self.runner {
            Runner::Sidecar(sidecar) if !sidecar.configuration().await?.is_discovery_configured => {
                return Ok(Verdict::NoRule);
            }
            Runner::Sidecar(sidecar) => {
                let ask = |archive| sidecar.is_discovered(request, archive);
                (self.in_turn(request, ask).await, "its discovery rule does not match".into())
            }
            Runner::Local(local) => match &local.config.discovery {
                None => return Ok(Verdict::NoRule),
                Some(Discovery::Files(glob)) => {
                    let denial = format!("no file matches {}", glob.text);
                    let (glob, files, folder) = (glob.clone(), request.files.clone(), request.folder.clone());
                    (blocking(move || glob.is_found(&files, &folder).map_err(Error::unavailable)).await, denial)
                }
                Some(Discovery::Command(_)) => {
                    let ask = |archive: Arc<Archive>| async move {
                        local.workspace(request, &archive, environment()).await?.is_discovered().await
                    };
                    (self.in_turn(request, ask).await, "discover.find printed nothing".into())
                }
            },
        };
        match answer {
            Ok(true) => Ok(Verdict::Matches),
            Ok(false) => Ok(Verdict::Differs(denial)),
            // Rules such as `grep` say no by failing.
            Err(Error::Failed(cause)) => Ok(Verdict::Differs(cause)),
            Err(error) => Err(error),
        }
    }

    pub async fn wants_git_credentials(&self) -> Result<bool> {
        match &self.runner {
            Runner::Local(local) => Ok(local.config.provide_git_creds),
            Runner::Sidecar(sidecar) => {
                Ok(sidecar.configuration().await.map_err(|error| error.of_plugin(&self.name))?.provide_git_creds)
            }
        }
    }

    /// Runs `init` and `generate`, with `credentials` added to the environment. Each text is a YAML or JSON stream.
    pub async fn generate(&self, request: &Request, credentials: Environment) -> Result<Vec<String>> {
        let environment = Environment([request.environment.0.clone(), credentials.0].concat());
        let ask = |archive: Arc<Archive>| async move {
            match &self.runner {
                Runner::Local(local) => {
                    Ok(vec![local.workspace(request, &archive, environment).await?.generate().await?])
                }
                Runner::Sidecar(sidecar) => sidecar.generate(request, &archive, environment).await,
            }
        };
        self.in_turn(request, ask).await.map_err(|error| error.of_plugin(&self.name))
    }

    async fn in_turn<T, F>(&self, request: &Request, ask: impl FnOnce(Arc<Archive>) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let _turn = self.turns.acquire().await.map_err(Error::unavailable)?;
        let archive = self.archives.hand_over(request).await?;
        tokio::time::timeout(request.limits.deadline, ask(archive)).await.map_err(|_| Error::Deadline)?
    }
}
