//! Single files at an address: value files and schemas.

use bytes::Bytes;
use tiphys_snapshot::{Remote, Remotes};

use crate::{Error, Result};

pub fn download(url: &str, remotes: &dyn Remotes) -> Result<Bytes> {
    let tree = remotes.fetch(&Remote::File { url: url.into() })?.snapshot;
    let only = tree.list("")?.pop().ok_or_else(|| Error::at("a download", "it holds no file"))?;
    Ok(tree.read(&only.name)?)
}
