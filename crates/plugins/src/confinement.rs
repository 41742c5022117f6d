//! What a plugin that runs beside the controller may see.

use std::io;
use std::path::{Path, PathBuf};

use tokio::process::{Child, Command};

use crate::{Error, Result};

/// Programs, libraries, and what they need to resolve names and check certificates. Not all of `/etc`, where
/// clusters keep kubeconfigs, and nothing of `/proc` or `/run`.
const SYSTEM: &str = "/bin /sbin /lib /lib32 /lib64 /usr /nix/store /dev/random /dev/urandom /dev/zero \
    /etc/alternatives /etc/ca-certificates /etc/gai.conf /etc/gitconfig /etc/group /etc/host.conf /etc/hosts \
    /etc/ld.so.cache /etc/localtime /etc/mime.types /etc/nsswitch.conf /etc/os-release /etc/passwd /etc/pki/ca-trust \
    /etc/pki/tls/certs /etc/protocols /etc/resolv.conf /etc/services /etc/ssl/cert.pem /etc/ssl/certs \
    /etc/ssl/openssl.cnf";
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// The operator's additions to what every child process gets.
#[derive(Default)]
pub struct Confinement {
    /// Further files and folders to read and run.
    pub readable: Vec<PathBuf>,
    /// Variables to pass on.
    pub variables: Vec<String>,
    /// Credentials and caches. Plugins are refused if they could read any of these.
    pub protected: Vec<PathBuf>,
}

/// The rules for one plugin.
pub(crate) struct Cell {
    readable: Vec<PathBuf>,
    search_path: std::ffi::OsString,
    variables: Vec<String>,
}

impl Cell {
    /// `home` is the plugin's own folder.
    pub fn new(confinement: &Confinement, home: &Path) -> Result<Self> {
        let inherited = std::env::var_os("PATH").unwrap_or_else(|| SYSTEM_PATH.into());
        // Any other folder on the PATH, such as `.`, is likely to hold more than programs.
        let is_for_programs =
            |folder: &PathBuf| folder.is_absolute() && (folder.ends_with("bin") || folder.ends_with("sbin"));
        let programs: Vec<_> = [home.into(), home.join("bin")]
            .into_iter()
            .chain(std::env::split_paths(&inherited).filter(is_for_programs))
            .collect();
        // This binary is there for a plugin that has it linked as tk or jb.
        let readable: Vec<_> = (SYSTEM.split(' ').map(PathBuf::from))
            .chain(programs.iter().chain(&confinement.readable).cloned())
            .chain(std::env::current_exe())
            .filter_map(|path| path.canonicalize().ok())
            .collect();
        for secret in confinement.protected.iter().cloned().chain([std::env::temp_dir()]) {
            let secret = secret.canonicalize().unwrap_or(secret);
            if let Some(open) = readable.iter().find(|open| secret.starts_with(open)) {
                let (secret, open) = (secret.display(), open.display());
                return Err(Error::Invalid(format!(
                    "plugins could read {secret}, which is in {open}; move it out of there"
                )));
            }
        }
        let search_path =
            std::env::join_paths(programs).map_err(|error| Error::Invalid(format!("{}: {error}", home.display())))?;
        Ok(Self { readable, search_path, variables: confinement.variables.clone() })
    }

    /// Replaces the environment. `scratch` serves as the home and for temporary files.
    pub fn clean(&self, command: &mut Command, scratch: &Path) {
        command.env_clear().env("PATH", &self.search_path).env("HOME", scratch).env("TMPDIR", scratch);
        command.envs(self.variables.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    }

    /// Starts `command` so that it can write only in `workspace`.
    pub fn spawn(&self, command: &mut Command, workspace: &Path) -> io::Result<Child> {
        let runtime = tokio::runtime::Handle::current();
        // Landlock binds the thread that asks for it and that thread's children, so a thread is spent on each command.
        let start = || {
            let _entered = runtime.enter();
            confine_this_thread(&self.readable, workspace).and_then(|()| command.spawn())
        };
        let started = std::thread::scope(|scope| {
            std::thread::Builder::new().spawn_scoped(scope, start).map(|thread| thread.join())
        })?;
        started.unwrap_or_else(|_| Err(io::Error::other("a fault in Tiphys")))
    }
}

fn cannot_confine() -> io::Error {
    io::Error::other(
        "this system has no Landlock to keep a plugin away from cluster credentials; run the plugin as a sidecar, \
         with `tiphys cmp-server`",
    )
}

#[cfg(target_os = "linux")]
fn confine_this_thread(readable: &[PathBuf], workspace: &Path) -> io::Result<()> {
    use landlock::{
        ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, RulesetStatus, Scope,
        path_beneath_rules,
    };

    let newest = ABI::V10;
    let restrict = || -> Result<_, RulesetError> {
        // A device node of its own would give a plugin that runs as root the whole disk.
        let writing = AccessFs::from_all(newest) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
        let rules = Ruleset::default().handle_access(AccessFs::from_all(newest))?.scope(Scope::from_all(newest))?;
        let rules = rules.create()?.add_rules(path_beneath_rules(readable, AccessFs::from_read(newest)))?;
        rules.add_rules(path_beneath_rules([workspace, Path::new("/dev/null")], writing))?.restrict_self()
    };
    match restrict().map_err(io::Error::other)?.ruleset {
        RulesetStatus::NotEnforced => Err(cannot_confine()),
        _ => Ok(()),
    }
}

#[cfg(not(target_os = "linux"))]
fn confine_this_thread(_: &[PathBuf], _: &Path) -> io::Result<()> {
    Err(cannot_confine())
}
