//! What processes use, with all their descendants, as Linux tells it in `/proc`.

use std::fs;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

/// Linux reports processor time in hundredths of a second on every platform.
const TICKS_IN_A_SECOND: f64 = 100.0;
const SAMPLE_SPACING: Duration = Duration::from_millis(50);

fn read(process: u32, file: &str) -> String {
    // A process may end at any moment.
    fs::read_to_string(format!("/proc/{process}/{file}")).unwrap_or_default()
}

fn with_descendants(roots: &[u32]) -> Vec<u32> {
    let (mut all, mut ahead) = (Vec::new(), roots.to_vec());
    while let Some(process) = ahead.pop() {
        all.push(process);
        for thread in fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten() {
            let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            ahead.extend(children.split_whitespace().filter_map(|id| id.parse::<u32>().ok()));
        }
    }
    all
}

/// User and system time, of children that have ended too.
pub fn cpu_seconds(roots: &[u32]) -> f64 {
    with_descendants(roots).into_iter().map(|process| ticks_in(&read(process, "stat"))).sum::<f64>() / TICKS_IN_A_SECOND
}

fn ticks_in(stat: &str) -> f64 {
    let after_name = stat.rsplit(')').next().unwrap_or_default();
    after_name.split_whitespace().skip(11).take(4).filter_map(|ticks| ticks.parse::<f64>().ok()).sum()
}

/// Resident memory that no file backs.
pub fn memory_mib(roots: &[u32]) -> f64 {
    with_descendants(roots).into_iter().map(own_memory_mib).sum()
}

/// The same, without descendants.
pub fn own_memory_mib(process: u32) -> f64 {
    let kibibytes = || read(process, "status").split_once("RssAnon:")?.1.split_whitespace().next()?.parse().ok();
    kibibytes().unwrap_or(0.0) / 1024.0
}

pub fn is_running(process: u32) -> bool {
    read(process, "stat").rsplit_once(") ").is_some_and(|(_, state)| !state.starts_with('Z'))
}

pub fn has_render_workers(roots: &[u32]) -> bool {
    with_descendants(roots).into_iter().any(|process| read(process, "comm").trim() == "tiphys-render")
}

/// Samples the memory of some processes until it is dropped.
pub struct Peak(Arc<Mutex<Sampled>>);

#[derive(Default)]
struct Sampled {
    roots: Vec<u32>,
    mib: f64,
}

impl Peak {
    pub fn start() -> Self {
        let sampled = Arc::<Mutex<Sampled>>::default();
        let weak: Weak<_> = Arc::downgrade(&sampled);
        std::thread::spawn(move || {
            while let Some(sampled) = weak.upgrade() {
                Self(sampled).mib();
                std::thread::sleep(SAMPLE_SPACING);
            }
        });
        Self(sampled)
    }

    /// Forgets the peak so far.
    pub fn follow(&self, roots: Vec<u32>) {
        *self.0.lock() = Sampled { roots, mib: 0.0 };
    }

    pub fn mib(&self) -> f64 {
        let mut sampled = self.0.lock();
        sampled.mib = memory_mib(&sampled.roots).max(sampled.mib);
        sampled.mib
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_name_cannot_shift_the_fields() {
        assert_eq!(ticks_in("7 (a) b 1) S 1 7 7 0 -1 4194304 90 0 0 0 100 20 3 4 20 0 1 0 555"), 127.0);
    }
}
