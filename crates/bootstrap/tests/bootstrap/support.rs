use std::io;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tiphys_bootstrap::Connection;
use tiphys_bootstrap::registration::{Cloud, Config, Facts, Id, Refusals, Rendered};

pub const SERVER: &str = "https://pier.example.com:6443";
/// The first lines of an `argocd` section that calls for every object on the hub.
pub const REPOSITORIES: &str = "name: pier
argocd:
  git: {url: https://git.example.com/pier.git}
  infra: {url: https://git.example.com/infra.git}
";
pub const OPENSTACK: &str = "openstack: {url: https://cloud.example.com/v3, region: East}\n";
pub const CREDENTIAL: &str = "openstack: {credential_id: id-1, credential_secret: hush-1}\n";

pub fn read_files(files: &[(&str, &str)]) -> Result<Config, Refusals> {
    let text = |name: &str| files.iter().find(|(file, _)| *file == name).map(|(_, text)| text.to_string());
    Config::read(|name| text(name).ok_or(io::ErrorKind::NotFound.into()))
}

pub fn read(cluster: &str, secrets: &str) -> Result<Config, Refusals> {
    read_files(&[("cluster.yaml", cluster), ("secrets.yaml", secrets)])
}

pub fn facts() -> Facts {
    let kubeconfig = json!({
        "clusters": [{"name": "c", "cluster": {"server": SERVER, "certificate-authority-data": "Q0E="}}],
        "users": [{"name": "u", "user": {"client-certificate-data": "Q0VSVA==", "client-key-data": "S0VZ"}}],
    });
    let connection = Connection::read(&kubeconfig, None, |_| Err(io::ErrorKind::NotFound.into())).unwrap();
    Facts { connection, cloud: Cloud::default(), rancher_id: None }
}

pub fn render(cluster: &str, secrets: &str) -> Rendered {
    render_with(cluster, secrets, &facts())
}

pub fn render_with(cluster: &str, secrets: &str, facts: &Facts) -> Rendered {
    read(cluster, secrets).unwrap().render(facts, "argocd").unwrap()
}

/// As the API server would store it.
pub fn stored(rendered: &Rendered, id: Id) -> Value {
    let mut object = json!({});
    json_patch::merge(&mut object, rendered.get(id).unwrap());
    object
}

pub fn values(rendered: &Rendered) -> Value {
    tiphys_yaml::parse(stored(rendered, Id::ClusterApps)["spec"]["source"]["helm"]["values"].as_str().unwrap()).unwrap()
}

pub fn data(rendered: &Rendered, id: Id) -> Value {
    let decode = |text: &Value| String::from_utf8(BASE64_STANDARD.decode(text.as_str().unwrap()).unwrap()).unwrap();
    stored(rendered, id)["data"].as_object().unwrap().iter().map(|(key, text)| (key, decode(text))).collect()
}
