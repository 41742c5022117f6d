//! Watches a render from a second thread, so that one that passes a limit still says what it had read.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::os::unix::process::parent_id;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rustix::time::{ClockId, clock_gettime};

use super::child::Parent;
use super::protocol::{LANE_TIMES, Report};
use crate::Limits;
use crate::outcome::{Ending, Outcome, Stop};
use crate::trace::Recorder;

const TICK: Duration = Duration::from_millis(10);
/// A worker that holds more than this share of its memory limit after a job is replaced, which bounds its caches.
const MOST_SHARE_KEPT: usize = 8;

pub(super) struct Watchdog {
    parent: Arc<Parent>,
    limits: Limits,
    /// Opened before the sandbox forbids it. Absent where the system has no `/proc`.
    status: Option<File>,
    state: Mutex<State>,
    woken: Condvar,
}

#[derive(Default)]
struct State {
    running: Option<Running>,
    /// While jobs keep coming the watchdog keeps ticking, which is cheaper than waking it for each.
    had_job: bool,
    asleep: bool,
}

struct Running {
    recorder: Arc<Recorder>,
    started: Instant,
    processor_time_before: Duration,
    lane: usize,
}

impl Watchdog {
    pub fn new(parent: Arc<Parent>, limits: Limits) -> Self {
        let status = File::open("/proc/self/status").ok();
        Self { parent, limits, status, state: Mutex::default(), woken: Condvar::new() }
    }

    pub fn begin(&self) -> Arc<Recorder> {
        let recorder = Arc::<Recorder>::default();
        let (started, processor_time_before) = (Instant::now(), processor_time());
        let mut state = self.state.lock();
        state.running = Some(Running { recorder: recorder.clone(), started, processor_time_before, lane: 0 });
        state.had_job = true;
        if state.asleep {
            self.woken.notify_one();
        }
        recorder
    }

    pub fn end(&self, outcome: Outcome) -> io::Result<()> {
        self.state.lock().running = None;
        let reusable = self.resident_bytes() <= self.limits.memory / MOST_SHARE_KEPT;
        self.parent.tell(&Report::Ended { outcome, reusable })
    }

    /// Reports the running job as stopped, and ends the process.
    pub fn stop(&self, why: Stop) -> ! {
        self.report_and_exit(&self.state.lock(), why)
    }

    /// The state stays locked, so the render cannot report an ending too.
    fn report_and_exit(&self, state: &State, why: Stop) -> ! {
        if let Some(running) = &state.running {
            let outcome = Outcome { ending: Ending::Stopped(why), trace: Some(running.recorder.trace()) };
            let _ = self.parent.tell(&Report::Ended { outcome, reusable: false });
        }
        std::process::exit(1)
    }

    /// Returns once the parent has gone.
    pub fn watch(&self) -> io::Result<()> {
        let first_parent = parent_id();
        let mut state = self.state.lock();
        while parent_id() == first_parent {
            state.asleep = state.running.is_none() && !std::mem::take(&mut state.had_job);
            if state.asleep {
                self.woken.wait(&mut state);
            } else {
                self.woken.wait_for(&mut state, TICK);
            }
            let Some(running) = &mut state.running else { continue };
            if running.started.elapsed() > self.limits.deadline {
                self.report_and_exit(&state, Stop::Deadline);
            }
            if self.resident_bytes() > self.limits.memory {
                self.report_and_exit(&state, Stop::Memory);
            }
            let spent = processor_time().saturating_sub(running.processor_time_before);
            if LANE_TIMES.get(running.lane).is_some_and(|allowed| spent > *allowed) {
                running.lane += 1;
                self.parent.tell(&Report::Reached { lane: running.lane })?;
            }
        }
        Ok(())
    }

    /// Without the pages of the program's file, which all workers share.
    fn resident_bytes(&self) -> usize {
        let mut text = [0; 4096];
        let length = self.status.as_ref().and_then(|file| file.read_at(&mut text, 0).ok()).unwrap_or(0);
        let text = String::from_utf8_lossy(&text[..length]);
        let kibibytes = text.split_once("RssAnon:").and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
        kibibytes.unwrap_or(0_usize) << 10
    }
}

fn processor_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}
