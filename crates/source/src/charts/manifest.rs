//! OCI manifests, and which layer holds the files.

use serde::Deserialize;
use tiphys_snapshot::archive::Root;

use super::archives::{Digest, Form};
use crate::error::{Cause, Result};
use crate::http::parse_json;

const CHART: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
/// What Helm wrote before version 3.7.
const OLD_CHART: &str = "application/tar+gzip";

pub(super) struct Manifest {
    pub digest: Digest,
    layers: Vec<Layer>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layer {
    media_type: String,
    digest: String,
}

impl Manifest {
    pub fn parse(content: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Fields {
            #[serde(default)]
            layers: Vec<Layer>,
        }
        Ok(Self { digest: Digest::of(content), layers: parse_json::<Fields>(content, "the manifest")?.layers })
    }

    pub fn chart_layer(&self) -> Result<(Digest, Form)> {
        self.only("Helm chart", |kind| matches!(kind, CHART | OLD_CHART).then_some(Form::TarGz(Root::Chart)))
    }

    pub fn content_layer(&self) -> Result<(Digest, Form)> {
        self.only("tar or tar+gzip", |kind| match kind {
            CHART => Some(Form::TarGz(Root::Chart)),
            _ if kind.ends_with("tar+gzip") || kind.ends_with("tar.gzip") => Some(Form::TarGz(Root::Top)),
            _ => kind.ends_with("tar").then_some(Form::Tar),
        })
    }

    fn only(&self, wanted: &str, form_of: impl Fn(&str) -> Option<Form>) -> Result<(Digest, Form)> {
        let found: Vec<_> = self.layers.iter().filter_map(|layer| Some((layer, form_of(&layer.media_type)?))).collect();
        match found[..] {
            [(layer, form)] => Ok((Digest::parse(&layer.digest)?, form)),
            _ => {
                Err(Cause::Malformed(format!("the artifact has {} {wanted} layers; it needs exactly one", found.len())))
            }
        }
    }
}
