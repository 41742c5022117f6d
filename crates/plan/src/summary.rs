//! The images and links that an Application's status sums up.

use serde_json::Value;
use tiphys_model::ObjectExt;

pub(crate) fn images(object: &Value) -> Vec<String> {
    let spec = &object["spec"];
    let pods = [spec, &spec["template"]["spec"], &spec["jobTemplate"]["spec"]["template"]["spec"]];
    let containers =
        pods.into_iter().flat_map(|pod| pod["initContainers"].items().iter().chain(pod["containers"].items()));
    containers.filter_map(|container| container["image"].as_str()).map(String::from).collect()
}

pub(crate) fn links(object: &Value) -> Vec<String> {
    let annotations = object["metadata"]["annotations"].as_object().into_iter().flatten();
    let written = annotations.filter(|(name, _)| name.starts_with("link.argocd.argoproj.io/"));
    let mut links: Vec<String> = written.map(|(_, link)| link.text().into()).collect();
    if object["kind"] != "Ingress" || object.annotation("argocd.argoproj.io/ignore-default-links") == Some("true") {
        return links;
    }
    let secured = |host: &Value| object["spec"]["tls"].items().iter().any(|tls| tls["hosts"].items().contains(host));
    for rule in object["spec"]["rules"].items().iter().filter(|rule| rule["host"].is_string()) {
        let scheme = if secured(&rule["host"]) { "https" } else { "http" };
        let link =
            |path: &Value| format!("{scheme}://{}{}", rule["host"].text(), path["path"].text().trim_end_matches('*'));
        links.extend(rule["http"]["paths"].items().iter().map(link));
    }
    links
}
