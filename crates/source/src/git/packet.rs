//! Git's pkt-line framing.

use std::io::ErrorKind;

use tokio::io::{AsyncRead, AsyncReadExt};

use crate::error::{Cause, Result, excerpt};

pub(super) const FLUSH: &str = "0000";
pub(super) const DELIMITER: &str = "0001";

pub(super) fn line(text: &str) -> String {
    format!("{:04x}{text}\n", text.len() + 5)
}

pub(super) struct Packets<R> {
    reader: R,
    payload: Vec<u8>,
    limit: u64,
    read: u64,
}

impl<R: AsyncRead + Unpin> Packets<R> {
    pub fn new(reader: R, limit: u64) -> Self {
        Self { reader, payload: Vec::new(), limit, read: 0 }
    }

    /// The next payload, empty for a delimiter, or `None` at a flush. A reply that just stops is an error.
    pub async fn next(&mut self) -> Result<Option<&[u8]>> {
        self.fill(4).await?;
        let mut length = [0; 2];
        hex::decode_to_slice(&self.payload, &mut length).map_err(|_| not_git())?;
        let length = u16::from_be_bytes(length);
        if length == 0 {
            return Ok(None);
        }
        self.fill(length.saturating_sub(4).into()).await?;
        match self.payload.strip_prefix(b"ERR ") {
            Some(words) => Err(Cause::NotFound(format!("the server said: {}", excerpt(words)))),
            None => Ok(Some(&self.payload)),
        }
    }

    pub async fn next_line(&mut self) -> Result<Option<String>> {
        Ok(self.next().await?.map(|payload| String::from_utf8_lossy(payload).trim_end_matches('\n').into()))
    }

    async fn fill(&mut self, length: usize) -> Result<()> {
        self.read += length as u64;
        if self.read > self.limit {
            return Err(Cause::TooLarge { what: "the Git server's reply", limit: self.limit });
        }
        self.payload.resize(length, 0);
        self.reader.read_exact(&mut self.payload).await.map(drop).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => Cause::Unavailable("the Git server's reply was cut short".into()),
            _ => error.into(),
        })
    }
}

pub(super) fn not_git() -> Cause {
    Cause::Malformed("the server does not answer in Git's smart protocol; check the URL".into())
}
