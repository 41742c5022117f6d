//! Any cluster.yaml and secrets.yaml are refused, or give values that read back.

#![no_main]

use serde_json::json;
use tiphys_bootstrap::Connection;
use tiphys_bootstrap::registration::{CLUSTER_FILE, Cloud, Config, Facts, Id};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (cluster, others) = text.split_once('\0').unwrap_or((text, ""));
    let Ok(config) = Config::read(|name| Ok(if name == CLUSTER_FILE { cluster } else { others }.into())) else {
        return;
    };
    let kubeconfig = json!({"clusters": [{"cluster": {"server": "https://a"}}], "users": [{"user": {"token": "t"}}]});
    let connection = Connection::read(&kubeconfig, None, |_| Ok(Vec::new())).unwrap();
    let rendered = config.render(&Facts { connection, cloud: Cloud::default(), rancher_id: None }, "argocd").unwrap();
    if let Some(application) = rendered.get(Id::ClusterApps) {
        let values = tiphys_yaml::parse(application["spec"]["source"]["helm"]["values"].as_str().unwrap()).unwrap();
        assert_eq!(values["cluster"]["name"], config.name);
    }
});
