use crate::support::{Ran, tiphys};

const CLAIM: &str = "{apiVersion: v1, kind: PersistentVolumeClaim, status: {phase: Bound}}";
const PAUSED: &str = "{apiVersion: apps/v1, kind: Deployment, spec: {paused: true}}";
const WIDGET: &str = "{apiVersion: example.com/v1, kind: Widget, status: {note: \"two\\nlines\"}}";

fn health(objects: &str) -> Ran {
    tiphys(&[("live.yaml", objects)], &["health", "live.yaml"])
}

#[test]
fn each_object_gets_one_line() {
    let list = format!("{{apiVersion: v1, kind: List, items: [{PAUSED}, {WIDGET}]}}");
    let ran = health(&format!("\u{feff}---\r\n---\r\n{CLAIM}\r\n---\r\n{list}\r\n"));
    assert_eq!((ran.code, ran.stdout.as_str()), (0, "Healthy \nSuspended Deployment is paused\nNone \n"));
}

#[test]
fn scripts_come_from_the_settings() {
    let settings = |script: &str| {
        let data = format!("{{resource.customizations.health.example.com_Widget: \"{script}\"}}");
        let config_map = format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: argocd-cm}}, data: {data}}}");
        tiphys(&[("live.yaml", WIDGET), ("cm.yaml", &config_map)], &["health", "live.yaml", "--settings", "cm.yaml"])
    };
    assert_eq!(settings("return {status = 'Degraded', message = obj.status.note}").stdout, "Degraded two lines\n");
    let broken = settings("return (");
    assert_eq!(broken.code, 1);
    assert!(broken.stderr.starts_with("error: cm.yaml: health of example.com/Widget, line 1: "), "{broken:?}");
}

#[test]
fn what_is_not_an_object_is_refused_with_its_line() {
    for (text, error) in [
        ("# nothing\n", "error: live.yaml holds no object\n"),
        (
            "---\n---\nname: web\n",
            "error: live.yaml:3: this is not a Kubernetes object: it needs apiVersion and kind\n",
        ),
    ] {
        assert_eq!(health(text), Ran { code: 1, stdout: String::new(), stderr: error.to_owned() });
    }
}
