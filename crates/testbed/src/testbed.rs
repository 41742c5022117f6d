//! Several clusters over one etcd.

use std::ops::Index;
use std::process::Command;
use std::sync::Arc;

use anyhow::Result;

use crate::cluster::{Cluster, Shared};
use crate::store::Store;
use crate::{Process, free_address, programs};

/// Index it by position: `testbed[0]` is the first cluster named at the start.
pub struct Testbed {
    // Fields drop in this order: the API servers, their store, and only then the folder that both write to.
    clusters: Vec<Cluster>,
    _etcd: Process,
    shared: Arc<Shared>,
}

impl Testbed {
    /// Starts one control plane for each name, and returns once all of them answer.
    pub fn start(names: &[&str]) -> Result<Self> {
        Self::start_with(names, &[])
    }

    /// Like [`Self::start`], with further flags for the API servers.
    pub fn start_with(names: &[&str], flags: &[&str]) -> Result<Self> {
        let shared = Arc::new(Shared::new(format!("http://{}", free_address()?), flags)?);
        let folder = shared.scratch.path();
        let mut command = Command::new(programs::find("etcd")?);
        command
            .arg("--data-dir")
            .arg(folder.join("etcd"))
            .args(["--listen-client-urls", &shared.etcd_url, "--advertise-client-urls", &shared.etcd_url])
            .args(["--listen-peer-urls", &format!("http://{}", free_address()?), "--unsafe-no-fsync"]);
        let mut etcd = Process::start(&command, &folder.join("etcd.log"))?;
        let clusters = names.iter().map(|name| Cluster::launch(name, &shared)).collect::<Result<Vec<_>>>()?;
        for cluster in &clusters {
            cluster.wait_until_ready(|| etcd.check_running())?;
            cluster.start_controller_manager()?;
        }
        Ok(Self { clusters, _etcd: etcd, shared })
    }

    pub(crate) fn store(&self) -> Result<Store> {
        Store::new(&self.shared.etcd_url)
    }

    pub fn clusters(&self) -> &[Cluster] {
        &self.clusters
    }
}

impl Index<usize> for Testbed {
    type Output = Cluster;

    fn index(&self, position: usize) -> &Cluster {
        &self.clusters[position]
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{OUTCOME, eventually};

    fn workload(api_version: &str, kind: &str, name: &str, outcome: &str) -> Value {
        let labels = json!({"app": name});
        let mut spec = json!({"template": {
            "metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "example.com/main"}]},
        }});
        match kind {
            "Job" => spec["template"]["spec"]["restartPolicy"] = json!("Never"),
            _ => spec["selector"] = json!({"matchLabels": labels}),
        }
        let metadata = json!({"name": name, "namespace": "shop", "annotations": {OUTCOME: outcome}});
        json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
    }

    #[test]
    fn a_cluster_readies_workloads_records_writes_and_empties_namespaces() -> Result<()> {
        let testbed = Testbed::start(&["only"])?;
        let (cluster, api) = (&testbed[0], &testbed[0].api);
        let _kubelet = cluster.start_kubelet()?;
        api.create_namespace("shop")?;
        for (version, kind, name, outcome, field, wanted) in [
            ("apps/v1", "Deployment", "web", "", "/status/availableReplicas", json!(1)),
            ("apps/v1", "Deployment", "stuck", "fail", "/status/conditions/0/status", json!("False")),
            ("apps/v1", "StatefulSet", "store", "", "/status/readyReplicas", json!(1)),
            ("apps/v1", "DaemonSet", "agent", "", "/status/numberAvailable", json!(1)),
            ("batch/v1", "Job", "migrate", "", "/status/conditions/1/type", json!("Complete")),
            ("batch/v1", "Job", "broken", "fail", "/status/conditions/1/type", json!("Failed")),
        ] {
            api.apply(&workload(version, kind, name, outcome))?;
            eventually(name, || {
                let live = api.get(&format!("{version}/{kind}"), "shop", name)?;
                Ok(live.filter(|live| live.pointer(field) == Some(&wanted)))
            })?;
        }
        assert!(cluster.writes_by("admin")?.iter().any(|write| write.resource == "jobs" && write.name == "migrate"));
        assert_eq!(cluster.writes_by("somebody-else")?, []);

        api.delete("v1/Namespace", "", "shop")?;
        eventually("the namespace to go", || Ok(api.get("v1/Namespace", "", "shop")?.is_none().then_some(())))?;
        assert!(api.list("apps/v1/Deployment", "")?.is_empty());
        Ok(())
    }
}
