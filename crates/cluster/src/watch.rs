//! Follows a collection for good: lists it, watches it, and lists it again after any gap.

use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::error::root_cause;
use crate::page::{Page, Position};
use crate::{Call, Client, Error, encode};

/// What to accept for a listing of metadata alone.
pub const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

const PAGE: usize = 500;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
const WATCH_SECONDS: u64 = 600;

/// Objects are JSON text. Those from a listing may lack `apiVersion` and `kind`.
pub enum Event<'a> {
    /// A listing begins. Until [`Event::Listed`], objects belong to it, and it may yet fail.
    Listing,
    /// The listing is whole, at this resource version. What it did not hold is gone.
    Listed(u64),
    Present(&'a str),
    Deleted(&'a str),
    /// What is known may be stale, until the next [`Event::Listed`].
    Failed(Error),
}

/// Resource versions of one collection order its changes. One that is not a number reads as 0.
pub fn ordinal(resource_version: &str) -> u64 {
    resource_version.parse().unwrap_or(0)
}

/// `path` may end in a selector.
fn with_query(path: &str, query: &str) -> String {
    format!("{path}{}{query}", if path.contains('?') { '&' } else { '?' })
}

/// Passes on each object of a collection as it arrives. Returns the resource version of the listing.
pub async fn list(
    client: &Client,
    path: &str,
    accept: &'static str,
    mut each: impl FnMut(&str),
) -> Result<String, Error> {
    let mut resume = String::new();
    loop {
        let call = Call::get(with_query(path, &format!("limit={PAGE}{resume}"))).accepting(accept);
        let mut page = Page::default();
        client.in_pieces(&call, |piece| page.feed(piece, &mut each).map_err(Error::unreadable)).await?;
        let position = page.finish(&mut each).map_err(Error::unreadable)?;
        if position.r#continue.is_empty() {
            return Ok(position.resource_version);
        }
        resume = format!("&continue={}", encode(&position.r#continue));
    }
}

/// Never returns; drop it to stop.
pub async fn follow(client: Client, path: String, mut sink: impl FnMut(Event)) {
    let mut pause = FIRST_PAUSE;
    loop {
        let began = Instant::now();
        let Err(error) = list_and_watch(&client, &path, &mut sink).await;
        if began.elapsed() > LONGEST_PAUSE {
            pause = FIRST_PAUSE;
        }
        // Falling behind the server's history is routine, and listing again cures it.
        if error.code() != Some(410) {
            tracing::debug!(%path, %error, "watch failed");
            sink(Event::Failed(error));
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

async fn list_and_watch(
    client: &Client,
    path: &str,
    sink: &mut impl FnMut(Event),
) -> Result<std::convert::Infallible, Error> {
    sink(Event::Listing);
    // Boxed, as is the request below: a fleet has thousands of watches, and nearly all of them only wait.
    let mut position = Box::pin(list(client, path, "application/json", |object| sink(Event::Present(object)))).await?;
    sink(Event::Listed(ordinal(&position)));
    loop {
        let began = Instant::now();
        let query = format!(
            "watch=true&allowWatchBookmarks=true&timeoutSeconds={WATCH_SECONDS}&resourceVersion={}",
            encode(&position)
        );
        let (mut body, _place) = Box::pin(async { client.watch(&Call::get(with_query(path, &query))).await }).await?;
        let mut unread = Vec::new();
        // A stream that breaks is resumed where it stopped. If the server is gone, that attempt says so.
        while let Ok(Some(frame)) = tokio::time::timeout(Duration::from_secs(WATCH_SECONDS + 30), body.frame()).await {
            let data = match frame {
                Ok(frame) => frame.into_data().unwrap_or_default(),
                Err(error) if began.elapsed() < FIRST_PAUSE => return Err(client.unreachable(root_cause(&error))),
                Err(_) => break,
            };
            let complete = memchr::memrchr(b'\n', &data).map(|at| unread.len() + at + 1);
            unread.extend_from_slice(&data);
            let Some(complete) = complete else { continue };
            for change in serde_json::Deserializer::from_slice(&unread[..complete]).into_iter() {
                deliver(change.map_err(Error::unreadable)?, &mut position, sink)?;
            }
            unread = unread.split_off(complete);
        }
        tokio::time::sleep(FIRST_PAUSE.saturating_sub(began.elapsed())).await;
    }
}

#[derive(Deserialize)]
struct Change<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

fn deliver(change: Change, position: &mut String, sink: &mut impl FnMut(Event)) -> Result<(), Error> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Head {
        metadata: Position,
        code: serde_json::Value,
    }
    let object = change.object.get();
    let head: Head = serde_json::from_str(object).map_err(Error::unreadable)?;
    match change.r#type {
        "ADDED" | "MODIFIED" => sink(Event::Present(object)),
        "DELETED" => sink(Event::Deleted(object)),
        "ERROR" => {
            let code = head.code.as_u64().and_then(|code| code.try_into().ok());
            return Err(Error::from_status(code.unwrap_or(500), object.as_bytes()));
        }
        _ => {}
    }
    *position = head.metadata.resource_version;
    Ok(())
}
