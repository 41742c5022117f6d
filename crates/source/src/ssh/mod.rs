//! Commands run over SSH.

mod connect;
mod known_hosts;

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use russh::client::{Handle, Msg};
use russh::{ChannelMsg, ChannelReadHalf, ChannelWriteHalf};
use tokio::io::AsyncRead;
use tokio_util::io::StreamReader;

pub(crate) use known_hosts::HostKeys;

use crate::address::Address;
use crate::error::{Cause, Result, excerpt, within};
use crate::login::Login;

/// A connection takes new commands for this long, so a key that the server has dropped soon stops working.
const REUSE: Duration = Duration::from_secs(60);

type Connection = Arc<Handle<connect::HostCheck>>;

pub(crate) struct Client {
    address: Address,
    login: Login,
    silence: Duration,
    connection: tokio::sync::Mutex<Option<(Instant, Connection)>>,
}

/// A running command's input. The command's connection stays open while this is held.
pub(crate) struct Input {
    channel: ChannelWriteHalf<Msg>,
    _connection: Connection,
}

impl Client {
    pub fn new(address: Address, login: Login, silence: Duration) -> Self {
        Self { address, login, silence, connection: Default::default() }
    }

    /// Reading past the end of the output is an error that quotes the command's complaints.
    pub async fn run(&self, command: &str, variable: [&str; 2]) -> Result<(Input, impl AsyncRead + Send + use<>)> {
        let mut slot = self.connection.lock().await;
        let young = slot.take().filter(|(opened, connection)| opened.elapsed() < REUSE && !connection.is_closed());
        let (opened, connection) = match young {
            Some(young) => young,
            None => {
                let connecting = connect::connect(&self.address, &self.login, REUSE.max(self.silence));
                (Instant::now(), Arc::new(within(self.silence, connecting).await?))
            }
        };
        let channel = within(self.silence, async { Ok(connection.channel_open_session().await?) }).await?;
        *slot = Some((opened, connection.clone()));
        channel.set_env(false, variable[0], variable[1]).await?;
        channel.exec(true, command).await?;
        let (output, channel) = channel.split();
        let silence = self.silence;
        let chunks = futures::stream::unfold((output, Vec::new()), move |(mut output, mut complaints)| async move {
            let chunk = within(silence, next_chunk(&mut output, &mut complaints)).await;
            Some((chunk.map_err(io::Error::other), (output, complaints)))
        });
        Ok((Input { channel, _connection: connection }, StreamReader::new(chunks)))
    }
}

impl Input {
    pub async fn send_and_close(&self, input: Vec<u8>) -> Result<()> {
        self.channel.data_bytes(input).await?;
        Ok(self.channel.eof().await?)
    }
}

async fn next_chunk(output: &mut ChannelReadHalf, complaints: &mut Vec<u8>) -> Result<Bytes> {
    loop {
        match output.wait().await {
            Some(ChannelMsg::Data { data }) => return Ok(data),
            Some(ChannelMsg::ExtendedData { data, .. }) if complaints.len() < 1024 => complaints.extend(&data[..]),
            Some(ChannelMsg::Close | ChannelMsg::Failure) | None => {
                let said = if complaints.is_empty() { "no reason given".into() } else { excerpt(complaints) };
                return Err(Cause::Unavailable(format!("the server ended the command: {said}")));
            }
            Some(_) => {}
        }
    }
}
