//! Argo CD's `plugin.ConfigManagementPluginService`: its messages, and gRPC's framing of them.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use prost::Message;
use serde::Deserialize;
use sha2::{Digest, Sha256};

pub(crate) const SERVICE: &str = "/plugin.ConfigManagementPluginService/";
pub(crate) const CHECK: &str = "CheckPluginConfiguration";
pub(crate) const MATCH: &str = "MatchRepository";
pub(crate) const GENERATE: &str = "GenerateManifest";
pub(crate) const ANNOUNCE: &str = "GetParametersAnnouncement";

// Status codes.
pub(crate) const OK: u8 = 0;
pub(crate) const UNKNOWN: u8 = 2;
pub(crate) const INVALID_ARGUMENT: u8 = 3;
pub(crate) const DEADLINE_EXCEEDED: u8 = 4;
pub(crate) const UNIMPLEMENTED: u8 = 12;
pub(crate) const UNAVAILABLE: u8 = 14;

/// One part of a request stream: the metadata first, then the archive's chunks.
#[derive(Message)]
#[prost(skip_debug)]
pub(crate) struct Part {
    #[prost(message, optional, tag = "1")]
    pub metadata: Option<Metadata>,
    #[prost(message, optional, tag = "2")]
    pub file: Option<Chunk>,
}

#[derive(Message)]
#[prost(skip_debug)]
pub(crate) struct Metadata {
    /// The last name of the source's folder, not the Application's.
    #[prost(string, tag = "1")]
    pub app_name: String,
    #[prost(string, tag = "2")]
    pub app_rel_path: String,
    #[prost(string, tag = "3")]
    pub checksum: String,
    #[prost(int64, tag = "4")]
    pub size: i64,
    #[prost(message, repeated, tag = "5")]
    pub env: Vec<Variable>,
}

#[derive(Message)]
#[prost(skip_debug)]
pub(crate) struct Variable {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

#[derive(Message)]
pub(crate) struct Chunk {
    #[prost(bytes = "bytes", tag = "1")]
    pub chunk: Bytes,
}

#[derive(Clone, Copy, Message)]
pub(crate) struct Configuration {
    #[prost(bool, tag = "1")]
    pub is_discovery_configured: bool,
    #[prost(bool, tag = "2")]
    pub provide_git_creds: bool,
}

#[derive(Message)]
pub(crate) struct Support {
    #[prost(bool, tag = "1")]
    pub is_supported: bool,
    #[prost(bool, tag = "2")]
    pub is_discovery_enabled: bool,
}

#[derive(Message)]
#[prost(skip_debug)]
pub(crate) struct Manifests {
    #[prost(string, repeated, tag = "1")]
    pub manifests: Vec<String>,
}

#[derive(Message)]
pub(crate) struct Announcements {
    #[prost(message, repeated, tag = "1")]
    pub parameters: Vec<Announcement>,
}

/// A parameter that a user interface may offer. Its values are defaults to show, and are never passed to commands.
#[derive(Clone, Message, Deserialize)]
#[serde(default)]
pub(crate) struct Announcement {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    title: String,
    #[prost(string, tag = "3")]
    tooltip: String,
    #[prost(bool, tag = "4")]
    required: bool,
    #[prost(string, tag = "5")]
    itemtype: String,
    #[prost(string, tag = "6")]
    collectiontype: String,
    #[prost(string, tag = "7")]
    string: String,
    #[prost(string, repeated, tag = "8")]
    array: Vec<String>,
    #[prost(btree_map = "string, string", tag = "9")]
    map: BTreeMap<String, String>,
}

/// A flag for compression, a length and the message.
pub(crate) fn frame(message: &impl Message) -> Bytes {
    let encoded = message.encode_to_vec();
    let mut framed = BytesMut::with_capacity(5 + encoded.len());
    framed.put_u8(0);
    framed.put_u32(encoded.len() as u32);
    framed.put_slice(&encoded);
    framed.freeze()
}

/// Takes the next message off `stream`.
pub(crate) fn unframe<M: Message + Default>(stream: &mut Bytes) -> Result<M, String> {
    match (stream.try_get_u8(), stream.try_get_u32()) {
        (Ok(0), Ok(length)) if length as usize <= stream.len() => {
            M::decode(stream.split_to(length as usize)).map_err(|error| error.to_string())
        }
        (Ok(1), _) => Err("compressed messages are not supported".into()),
        _ => Err("a message is missing or cut short".into()),
    }
}

/// A whole request stream: its metadata, and the archive once its checksum holds.
pub(crate) fn read_stream(mut stream: Bytes) -> Result<(Metadata, Bytes), String> {
    let metadata = unframe::<Part>(&mut stream)?.metadata.ok_or("the stream does not start with its metadata")?;
    let mut archive = BytesMut::with_capacity(stream.len());
    while !stream.is_empty() {
        archive.extend_from_slice(&unframe::<Part>(&mut stream)?.file.ok_or("the stream has metadata twice")?.chunk);
    }
    if hex::encode(Sha256::digest(&archive)) != metadata.checksum {
        return Err("the archive does not match its checksum".into());
    }
    Ok((metadata, archive.freeze()))
}

/// Reads a request stream as a sidecar would, and keeps nothing of it.
pub fn check_stream(stream: &[u8]) -> Result<(), String> {
    read_stream(Bytes::copy_from_slice(stream)).map(drop)
}

/// The `grpc-timeout` header: up to eight digits and a unit.
pub(crate) fn parse_timeout(text: &str) -> Option<Duration> {
    let (count, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let nanoseconds = match unit {
        "H" => 3_600_000_000_000,
        "M" => 60_000_000_000,
        "S" => 1_000_000_000,
        "m" => 1_000_000,
        "u" => 1_000,
        "n" => 1,
        _ => return None,
    };
    Duration::from_nanos(nanoseconds).checked_mul(count.parse().ok()?)
}
