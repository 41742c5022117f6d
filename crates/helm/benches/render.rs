//! The cost of rendering a chart, cold and with its files already parsed: `cargo bench -p tiphys-helm -- CHART...`.
//!
//! Without arguments it renders a made-up chart at three sizes, to show how the cost grows.

use std::error::Error;
use std::time::Instant;

use tiphys_helm::{Cache, Options};
use tiphys_snapshot::{MemoryTree, NoRemotes, Snapshot};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const HELPERS: &str = r#"{{ define "labels" }}{{ merge (dict "app" .name) .root.Values.labels | toYaml }}{{ end }}"#;
const SERVICES: &str = r#"{{- range $name, $service := .Values.services }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ printf "%s-%s" $.Release.Name $name | trunc 63 | trimSuffix "-" }}
  labels: {{- include "labels" (dict "name" $name "root" $) | nindent 4 }}
data:
  address: {{ tpl $service.address $ | quote }}
{{- end }}"#;

fn main() -> Result<(), Box<dyn Error>> {
    let paths: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for path in &paths {
        measure(path, &Snapshot::disk(), path)?;
    }
    for count in [100, 1000, 10_000].into_iter().filter(|_| paths.is_empty()) {
        let services = (0..count).map(|n| format!("  s{n}: {{address: '{{{{ .Release.Namespace }}}}:{n}'}}\n"));
        let values = format!("labels: {{team: shop}}\nservices:\n{}", services.collect::<String>());
        let files = [
            ("Chart.yaml", "{apiVersion: v2, name: many, version: 1.0.0}"),
            ("values.yaml", &values),
            ("templates/_helpers.tpl", HELPERS),
            ("templates/services.yaml", SERVICES),
        ];
        measure(&format!("{count} objects"), &MemoryTree::of(files)?, "")?;
    }
    Ok(())
}

fn measure(name: &str, files: &Snapshot, path: &str) -> Result<(), Box<dyn Error>> {
    let shared = Cache::default();
    let fastest = |cache: Option<&Cache>, find_generated| -> Result<f64, tiphys_helm::Error> {
        (0..10).try_fold(f64::INFINITY, |fastest, _| {
            let (options, start) =
                (Options { find_generated, include_crds: true, ..Options::default() }, Instant::now());
            tiphys_helm::render(&files.unread(), path, &options, &NoRemotes, cache.unwrap_or(&Cache::default()))?;
            Ok(fastest.min(start.elapsed().as_secs_f64() * 1000.0))
        })
    };
    let (cold, warm, probing) = (fastest(None, false)?, fastest(Some(&shared), false)?, fastest(Some(&shared), true)?);
    println!("{name}: cold {cold:.2} ms, warm {warm:.2} ms, warm and finding generated fields {probing:.2} ms");
    Ok(())
}
