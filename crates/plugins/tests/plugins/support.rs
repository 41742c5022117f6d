use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use tiphys_plugins::{Choice, Config, Confinement, Environment, Error, Limits, Options, Plugins, Request, Server};
use tiphys_snapshot::{MemoryTree, Snapshot};

pub const LIMITS: Limits = Limits { deadline: Duration::from_secs(60), output: 1 << 20, repository: 16 << 20 };

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Child,
    Sidecar,
    /// Argo CD's own `argocd-cmp-server`.
    Reference,
}

/// The ways that can be tried here.
pub async fn ways() -> Vec<Way> {
    let mut ways = vec![Way::Sidecar];
    ways.extend(can_confine().await.then_some(Way::Child));
    let has_reference =
        std::env::split_paths(&std::env::var_os("PATH").unwrap()).any(|folder| folder.join("argocd").exists());
    ways.extend(has_reference.then_some(Way::Reference));
    ways
}

pub async fn can_confine() -> bool {
    let said = Rig::start(Way::Child, &[("a", json!({"generate": shell("true")}))]).await.say("a", &[]).await;
    let can = !said.contains("no Landlock");
    assert!(can || said.contains("run the plugin as a sidecar"), "{said}");
    can
}

pub fn shell(script: &str) -> Value {
    json!({"command": ["sh", "-c"], "args": [script]})
}

pub fn request(files: Snapshot, limits: Limits) -> Request {
    Request::new(files, "app".into(), Environment(vec![("ARGOCD_ENV_WORD".into(), "é $x".into())]), limits)
}

pub fn tree(files: &[(&str, &str)]) -> Snapshot {
    MemoryTree::of([("app/keep", "")].iter().chain(files).copied()).unwrap()
}

pub struct Rig {
    pub plugins: Plugins,
    pub folder: TempDir,
    servers: Vec<Child>,
}

impl Drop for Rig {
    fn drop(&mut self) {
        for server in &mut self.servers {
            server.kill().and_then(|()| server.wait()).unwrap();
        }
    }
}

pub fn write_plugin(folder: &Path, name: &str, spec: &Value) -> PathBuf {
    let home = folder.join(format!("{name}{}", spec["version"].as_str().unwrap_or_default()));
    fs::create_dir_all(&home).unwrap();
    let file = json!({"kind": "ConfigManagementPlugin", "metadata": {"name": name}, "spec": spec});
    fs::write(home.join("plugin.yaml"), file.to_string()).unwrap();
    home
}

impl Rig {
    pub async fn start(way: Way, plugins: &[(&str, Value)]) -> Self {
        Self::start_with(way, plugins, Confinement::default()).await
    }

    pub async fn start_with(way: Way, plugins: &[(&str, Value)], confinement: Confinement) -> Self {
        let (folder, mut servers) = (tempfile::tempdir().unwrap(), Vec::new());
        for (name, spec) in plugins {
            let home = write_plugin(&folder.path().join("plugins"), name, spec);
            let server = Server { config: Config::read(&home).unwrap(), work_folder: home.clone(), limits: LIMITS };
            match way {
                Way::Child => {}
                Way::Sidecar => {
                    let listener = server.listen(folder.path()).unwrap();
                    tokio::spawn(server.serve(listener));
                }
                Way::Reference => {
                    servers.push(reference(&home, &folder.path().join(format!("{}.sock", server.config.name))).await)
                }
            }
        }
        let local = (way == Way::Child).then(|| folder.path().join("plugins"));
        let plugins =
            Plugins::new(Options { folder: local, sockets: Some(folder.path().into()), confinement }).unwrap();
        Self { plugins, folder, servers }
    }

    /// The chosen plugin and its output, or why there is none.
    pub async fn ask(&self, name: &str, request: &Request) -> Result<String, Error> {
        match self.plugins.roster()?.unwrap().choose(name, request).await? {
            Choice::None(reasons) => Ok(format!("none: {}", reasons.join("; "))),
            Choice::Plugin(plugin) => {
                let output = plugin.generate(request, Environment::default()).await?.concat();
                Ok(format!("{}: {}", plugin.name, output.trim()))
            }
        }
    }

    pub async fn say(&self, name: &str, files: &[(&str, &str)]) -> String {
        self.ask(name, &request(tree(files), LIMITS)).await.unwrap_or_else(|error| format!("error: {error}"))
    }
}

async fn reference(home: &Path, socket: &Path) -> Child {
    let mut command = Command::new("argocd");
    command.arg("--config-dir-path").arg(home).stderr(Stdio::null()).env("ARGOCD_BINARY_NAME", "argocd-cmp-server");
    command.env("ARGOCD_PLUGINSOCKFILEPATH", socket.parent().unwrap()).env("ARGOCD_CMP_WORKDIR", home);
    let mut server = command.spawn().unwrap();
    while tokio::net::UnixStream::connect(socket).await.is_err() {
        assert!(server.try_wait().unwrap().is_none(), "argocd-cmp-server ended");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    server
}
