//! The generated fleet: services of eight objects, each in a namespace of its own, written in four kinds of source.
//!
//! A service's *version* is its own. The *edition* is shared, so a commit that changes it concerns every service.

use anyhow::Result;
use serde_json::{Value, json};

use super::history::Files;

const SERVICE: &str = include_str!("service.yaml");
pub const OBJECTS_IN_A_SERVICE: usize = 8;
/// The name of each of a service's objects.
pub const OBJECT: &str = "web";
pub const CONTROL_NAMESPACE: &str = "argocd";
pub const APPLICATION: &str = "argoproj.io/v1alpha1/Application";

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    Directory,
    Jsonnet,
    Helm,
    Kustomize,
}

pub const TOOLS: [Tool; 4] = [Tool::Directory, Tool::Jsonnet, Tool::Helm, Tool::Kustomize];

pub struct Service {
    /// Of its Application and its namespace too.
    pub name: String,
    pub tool: Tool,
    /// Its place among the testbed's clusters.
    pub cluster: usize,
    /// The address that its Application names.
    pub server: String,
    pub version: u32,
    pub is_automated: bool,
}

fn filled(service: &str, version: &str, edition: &str) -> String {
    SERVICE.replace("@service@", service).replace("@version@", version).replace("@edition@", edition)
}

/// What the ConfigMap and the Deployment show once they are current.
pub fn stamp(version: u32, edition: u32) -> String {
    format!("v{version} e{edition}")
}

/// The library, the chart and the base that services build on.
pub fn shared_files(edition: u32) -> Result<Files> {
    let edition = format!("e{edition}");
    let formats = tiphys_yaml::parse_all(&filled("x%(service)s", "x%(version)s", &edition))?;
    let formats = serde_json::to_string_pretty(&formats.iter().map(|document| &document.value).collect::<Vec<_>>())?;
    let with_operator = |line: &str| match line.rsplit_once('"').filter(|_| line.contains("x%(")) {
        Some((text, rest)) => format!("{}\" % given{rest}\n", text.replace("x%(", "%(")),
        None => format!("{line}\n"),
    };
    let files = [
        (
            "shared/jsonnet/web.libsonnet",
            format!("function(given) {}", String::from_iter(formats.lines().map(with_operator))),
        ),
        ("shared/chart/Chart.yaml", "apiVersion: v2\nname: web\nversion: 0.1.0\n".into()),
        ("shared/chart/values.yaml", format!("edition: {edition}\n")),
        (
            "shared/chart/templates/web.yaml",
            filled("{{ .Release.Name }}", r#"{{ required "no version" .Values.version }}"#, "{{ .Values.edition }}"),
        ),
        ("shared/base/kustomization.yaml", "resources: [web.yaml]\n".into()),
        ("shared/base/web.yaml", filled("unset", "unset", &edition)),
    ];
    Ok(files.map(|(path, content)| (path.into(), content)).into())
}

impl Service {
    fn folder(&self) -> String {
        format!("services/{}", self.name)
    }

    /// Its one file in the repository.
    pub fn file(&self, edition: u32) -> (String, String) {
        let (name, version) = (&self.name, format!("v{}", self.version));
        let (file, content) = match self.tool {
            Tool::Directory => ("web.yaml", filled(name, &version, &format!("e{edition}"))),
            Tool::Jsonnet => {
                ("web.jsonnet", format!("(import 'web.libsonnet')({{ service: '{name}', version: '{version}' }})\n"))
            }
            Tool::Helm => ("values.yaml", format!("version: {version}\n")),
            Tool::Kustomize => {
                let data = json!({"service": name, "version": version});
                let patch =
                    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": OBJECT}, "data": data});
                let overlay = json!({
                    "resources": ["../../shared/base"], "namespace": name, "patches": [{"patch": patch.to_string()}],
                    "images": [{"name": "images.example.com/web", "newTag": version}],
                });
                ("kustomization.yaml", format!("{overlay:#}\n"))
            }
        };
        (format!("{}/{file}", self.folder()), content)
    }

    pub fn application(&self, repository: &str, sync_options: &[&str]) -> Value {
        let own = self.folder();
        let (mut source, shared) = match self.tool {
            Tool::Directory => (json!({"path": own}), None),
            Tool::Jsonnet => {
                (json!({"path": own, "directory": {"jsonnet": {"libs": ["shared/jsonnet"]}}}), Some("jsonnet"))
            }
            Tool::Helm => (
                json!({"path": "shared/chart", "helm": {"valueFiles": [format!("/{own}/values.yaml")]}}),
                Some("chart"),
            ),
            Tool::Kustomize => (json!({"path": own}), Some("base")),
        };
        (source["repoURL"], source["targetRevision"]) = (repository.into(), "main".into());
        // Without this, Argo CD renders every Application again at each commit.
        let read = shared.map_or(format!("/{own}"), |shared| format!("/{own};/shared/{shared}"));
        let mut policy = json!({"syncOptions": sync_options});
        if self.is_automated {
            policy["automated"] = json!({"prune": true, "selfHeal": true});
        }
        json!({
            "apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
            "metadata": {
                "name": self.name, "namespace": CONTROL_NAMESPACE,
                "annotations": {"argocd.argoproj.io/manifest-generate-paths": read},
            },
            "spec": {
                "project": "default", "source": source, "syncPolicy": policy,
                "destination": {"server": self.server, "namespace": self.name},
            },
        })
    }
}
