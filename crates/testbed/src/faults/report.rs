//! The outcome of a run, and how it is printed.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use super::replica::Memory;

const ROWS_OF_MEMORY: usize = 10;
const BREACHES_SHOWN: usize = 20;

pub struct Verdict {
    pub promise: &'static str,
    pub breaches: Vec<String>,
}

/// Each replica's memory at some time since the start.
pub(super) type Sample = (Duration, Vec<Option<Memory>>);

pub struct Report {
    pub verdicts: Vec<Verdict>,
    /// How many faults of each kind were carried out.
    pub faults: BTreeMap<&'static str, usize>,
    /// How much the verdicts had to go on.
    pub activity: BTreeMap<&'static str, usize>,
    pub(super) memory: Vec<Sample>,
}

impl Report {
    pub fn broken_promises(&self) -> Vec<&'static str> {
        self.verdicts.iter().filter(|verdict| !verdict.breaches.is_empty()).map(|verdict| verdict.promise).collect()
    }

    fn write_memory(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "\nAnonymous MiB of each replica + its workers. The first is paused, but never restarted")?;
        let step = (self.memory.len() / ROWS_OF_MEMORY).max(1);
        let is_shown = |position: usize| position.is_multiple_of(step) || position + 1 == self.memory.len();
        for (_, (at, replicas)) in self.memory.iter().enumerate().filter(|(position, _)| is_shown(*position)) {
            write!(out, "  {:>3}:{:02}", at.as_secs() / 60, at.as_secs() % 60)?;
            for memory in replicas {
                let cell = memory.map_or("down".into(), |it| format!("{:.1} + {:.1}", it.own, it.workers));
                write!(out, "{cell:>16}")?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

impl Display for Report {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "{} faults", self.faults.values().sum::<usize>())?;
        self.faults.iter().try_for_each(|(kind, count)| writeln!(out, "{count:>8}  {kind}"))?;
        writeln!(out, "\nMeanwhile")?;
        self.activity.iter().try_for_each(|(what, count)| writeln!(out, "{count:>8}  {what}"))?;
        self.write_memory(out)?;
        writeln!(out)?;
        for Verdict { promise, breaches } in &self.verdicts {
            match breaches.len() {
                0 => writeln!(out, "held    {promise}")?,
                count => writeln!(out, "BROKEN  {promise}: {count}")?,
            }
            breaches.iter().take(BREACHES_SHOWN).try_for_each(|breach| writeln!(out, "          {breach}"))?;
        }
        Ok(())
    }
}
