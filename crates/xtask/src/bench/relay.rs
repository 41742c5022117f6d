//! Loopback addresses that lead to one server, or nowhere, and count what passes.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result};
use tokio::io::{self, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tokio_util::io::InspectReader;

#[derive(Clone, Copy)]
pub enum Leads {
    To(SocketAddr),
    /// Takes connections, and never says a word.
    ToSilence,
    /// Holds its port without listening.
    ToRefusal,
}

#[derive(Default)]
pub struct Counts {
    pub open: AtomicUsize,
    pub most_open: AtomicUsize,
    pub opened: AtomicUsize,
    pub bytes_to_clients: AtomicUsize,
}

/// Dropping it closes everything.
pub struct Relay {
    runtime: Runtime,
    refusing: Vec<TcpSocket>,
    addresses: u32,
    pub counts: Arc<Counts>,
}

impl Relay {
    pub fn new() -> Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_io().build()?;
        Ok(Self { runtime, refusing: Vec::new(), addresses: 0, counts: Arc::default() })
    }

    /// A new address, from 127.0.1.1 on.
    pub fn open(&mut self, leads: Leads) -> Result<SocketAddr> {
        self.addresses += 1;
        let host = Ipv4Addr::from_bits(Ipv4Addr::new(127, 0, 1, 0).to_bits() + self.addresses);
        let socket = TcpSocket::new_v4().context("cannot open a socket; raise `ulimit -n`")?;
        socket.bind((host, 0).into())?;
        let address = socket.local_addr()?;
        if matches!(leads, Leads::ToRefusal) {
            self.refusing.push(socket);
            return Ok(address);
        }
        let (_inside, counts) = (self.runtime.enter(), self.counts.clone());
        let listener = socket.listen(128)?;
        self.runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(attend(client, leads, counts.clone()));
            }
        });
        Ok(address)
    }
}

/// The address in a URL of the testbed.
pub fn address_in(url: &str) -> Result<SocketAddr> {
    Ok(url.split('/').nth(2).unwrap_or_default().parse()?)
}

async fn attend(mut client: TcpStream, leads: Leads, counts: Arc<Counts>) {
    counts.opened.fetch_add(1, Relaxed);
    counts.most_open.fetch_max(counts.open.fetch_add(1, Relaxed) + 1, Relaxed);
    // However a connection ends, it has ended.
    let _ = match leads {
        Leads::To(server) => pass_on(client, server, &counts).await,
        _ => io::copy(&mut client, &mut io::sink()).await.and(client.shutdown().await),
    };
    counts.open.fetch_sub(1, Relaxed);
}

async fn pass_on(mut client: TcpStream, server: SocketAddr, counts: &Counts) -> io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let (reader, writer) = server.split();
    let counted =
        InspectReader::new(reader, |bytes: &[u8]| _ = counts.bytes_to_clients.fetch_add(bytes.len(), Relaxed));
    io::copy_bidirectional(&mut client, &mut io::join(counted, writer)).await.map(drop)
}
