//! A worker's life: confine itself, then render one order after another.

use std::io::{self, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tiphys_snapshot::{Fetched, Remote, RemoteError, Remotes};

use super::protocol::{self, Order, RemoteReply, Report};
use super::sandbox;
use super::store::Files;
use super::watchdog::Watchdog;
use crate::outcome::{self, STACK, Stop};
use crate::{Job, Limits, Reuse};

/// The whole of a worker process. Call it before any thread starts: the sandbox covers only threads that come later.
pub fn worker_main() -> ExitCode {
    match serve() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: this command is started by `tiphys serve`, and cannot work here: {error}");
            ExitCode::FAILURE
        }
    }
}

fn serve() -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let parent = Arc::new(Parent { reader: BufReader::new(socket.try_clone()?).into(), writer: socket.into() });
    let limits: Limits = parent.receive()?;
    let watchdog = Arc::new(Watchdog::new(parent.clone(), limits));
    sandbox::enter(&limits)?;

    let on_panic = watchdog.clone();
    // Only the place: a panic's message may quote the input.
    std::panic::set_hook(Box::new(move |panic| {
        on_panic.stop(Stop::Crashed(panic.location().map(ToString::to_string).unwrap_or_default()))
    }));
    let watched = watchdog.clone();
    thread::Builder::new().stack_size(STACK).spawn(move || {
        // The only way out of the loop is that the parent has gone.
        let _ = take_orders(&parent, &watched, &limits);
        std::process::exit(0)
    })?;
    watchdog.watch()
}

fn take_orders(parent: &Arc<Parent>, watchdog: &Watchdog, limits: &Limits) -> io::Result<()> {
    let files = Arc::new(Files::new(parent.clone()));
    loop {
        let order: Order = parent.receive()?;
        let job = Job {
            source: serde_json::from_str(&order.source)?,
            fetched: files.open(order.own),
            refs: order.refs.into_iter().map(|(name, tree)| (name, files.open(tree))).collect(),
            app: order.app,
            cluster: order.cluster,
            settings: Arc::new(order.settings),
            reuse: Reuse::Never,
            task: order.task,
        };
        let recorder = watchdog.begin();
        watchdog.end(outcome::run(&job, &ThroughParent(parent, &files), limits, &recorder))?;
    }
}

pub(super) struct Parent {
    reader: Mutex<BufReader<UnixStream>>,
    writer: Mutex<UnixStream>,
}

impl Parent {
    pub fn tell(&self, report: &Report) -> io::Result<()> {
        protocol::send(&*self.writer.lock(), report)
    }

    pub fn ask<T: DeserializeOwned>(&self, report: &Report) -> io::Result<T> {
        self.tell(report)?;
        self.receive()
    }

    fn receive<T: DeserializeOwned>(&self) -> io::Result<T> {
        protocol::receive(&mut *self.reader.lock(), u32::MAX as usize)
    }
}

struct ThroughParent<'a>(&'a Parent, &'a Arc<Files>);

impl Remotes for ThroughParent<'_> {
    fn fetch(&self, remote: &Remote) -> Result<Fetched, RemoteError> {
        let reply: io::Result<RemoteReply> = self.0.ask(&Report::NeedRemote(remote.clone()));
        Ok(self.1.open(reply.map_err(|error| RemoteError(error.to_string()))??))
    }
}
