//! Argo CD's own processes on this machine, at their fastest settings.

use std::fs;
use std::net::SocketAddr;
use std::process::Command;

use anyhow::Result;
use serde_json::json;
use tiphys_testbed::{Cluster, Installation, Process, Scratch, eventually, free_address, programs};

use super::fleet::CONTROL_NAMESPACE;

/// The settings without which it does not start.
pub fn install(hub: &Cluster) -> Result<()> {
    for (kind, name) in [("ConfigMap", "argocd-cm"), ("ConfigMap", "argocd-rbac-cm"), ("Secret", "argocd-secret")] {
        let labels = json!({"app.kubernetes.io/part-of": "argocd"});
        let metadata = json!({"name": name, "namespace": CONTROL_NAMESPACE, "labels": labels});
        hub.api.apply(&json!({"apiVersion": "v1", "kind": kind, "metadata": metadata}))?;
    }
    Ok(())
}

/// Starts Redis, the repository server, the API server and the controller. Gives them, and the API server's URL.
pub fn start(installation: &Installation, home: &Scratch) -> Result<(Vec<Process>, String)> {
    let (home, tools) = (home.path(), programs::cache()?);
    let empty = home.join("empty");
    fs::create_dir_all(&empty)?;
    // Nothing listens at `unused`: it stands for the single sign-on and commit servers, which are not needed.
    let [redis, repositories, repository_metrics, api, api_metrics, controller_metrics, unused] =
        [(); 7].map(|()| free_address());
    let (redis, repositories, api, unused) = (redis?, repositories?, api?, unused?);
    let (repository_metrics, controller_metrics) = (repository_metrics?, controller_metrics?);

    let mut store = Command::new(programs::find("redis-server")?);
    store
        .args(["--bind", "127.0.0.1", "--port", &redis.port().to_string(), "--save", ""])
        .env("LD_LIBRARY_PATH", &tools);
    let mut processes = vec![Process::start(&store, &home.join("redis.log"))?];

    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths([tools].into_iter().chain(std::env::split_paths(&inherited)))?;
    let component = |name: &str, flags: String| {
        let mut command = Command::new(programs::find("argocd")?);
        command.args(["--loglevel=warn", "--redis", &redis.to_string()]).args(flags.split(' '));
        command.env("PATH", &path).env("KUBECONFIG", &installation.kubeconfig);
        command.envs(["HOME", "TMPDIR", "ARGOCD_PLUGINSOCKFILEPATH"].map(|variable| (variable, home)));
        command.envs(["ARGOCD_TLS_DATA_PATH", "ARGOCD_SSH_DATA_PATH"].map(|variable| (variable, &empty)));
        command.envs([
            ("ARGOCD_BINARY_NAME", name),
            ("ARGOCD_FAKE_IN_CLUSTER", "true"),
            ("ARGOCD_GPG_ENABLED", "false"),
            ("ARGOCD_K8S_CLIENT_QPS", "1000"),
            ("ARGOCD_K8S_CLIENT_BURST", "2000"),
            // Or each of its gRPC connections waits for a DNS answer.
            ("GRPC_ENABLE_TXT_SERVICE_CONFIG", "false"),
            ("NO_PROXY", "127.0.0.1"),
            ("no_proxy", "127.0.0.1"),
        ]);
        Process::start(&command, &home.join(format!("{name}.log")))
    };
    let listening = |main: SocketAddr, metrics: SocketAddr| {
        format!(
            "--address=127.0.0.1 --port={} --metrics-address=127.0.0.1 --metrics-port={}",
            main.port(),
            metrics.port()
        )
    };
    let server_flags = format!("--insecure --repo-server={repositories} --dex-server={unused}");
    let controller_flags =
        format!("--repo-server={repositories} --commit-server={unused} --metrics-port={}", controller_metrics.port());
    for (name, flags, health) in [
        ("argocd-repo-server", listening(repositories, repository_metrics), repository_metrics),
        ("argocd-server", format!("{} {server_flags}", listening(api, api_metrics?)), api),
        ("argocd-application-controller", controller_flags, controller_metrics),
    ] {
        processes.push(component(name, flags)?);
        await_health(name, health, &mut processes)?;
    }
    Ok((processes, format!("http://{api}")))
}

fn await_health(name: &str, address: SocketAddr, processes: &mut [Process]) -> Result<()> {
    let http = reqwest::blocking::Client::builder().no_proxy().build()?;
    eventually(name, || {
        processes.iter_mut().try_for_each(Process::check_running)?;
        Ok(http
            .get(format!("http://{address}/healthz"))
            .send()
            .and_then(|reply| reply.error_for_status())
            .ok()
            .map(drop))
    })
}
