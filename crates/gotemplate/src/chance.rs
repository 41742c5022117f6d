//! Randomness and the clock: the only things that make two runs of a template differ.

use std::rc::Rc;

use jiff::{SignedDuration, Timestamp};

use crate::{Error, Result};

/// Probes when only long strings, keys or the clock were used. Each one alone changes all of those.
const FEW_PROBES: u64 = 3;
/// Probes when a number or a short string was drawn: enough to try every outcome of a choice among 64.
const MANY_PROBES: u64 = 63;
/// A year, a month and a half, and an odd number of days, hours, minutes and seconds, so every part of a date moves.
const CLOCK_STEP: SignedDuration = SignedDuration::new(((411 * 24 + 7) * 60 + 17) * 60 + 23, 123_456_789);

/// Supplies a run's random draws and time, and records that they were used.
///
/// To learn which parts of the output depend on them, run the template again with each of [`Self::probes`].
#[derive(Clone, Default)]
pub struct Chance {
    /// Each draw so far, with the number of outcomes that it had.
    draws: Vec<(u64, u64)>,
    /// Bytes from the operating system that are yet to be used.
    pool: Vec<u8>,
    used: bool,
    /// The most outcomes that a draw had whose result a template may branch on.
    widest_choice: u64,
    probe: Option<Probe>,
    is_still: bool,
}

#[derive(Clone)]
struct Probe {
    original: Rc<[(u64, u64)]>,
    number: u64,
    count: u64,
}

impl Chance {
    /// A source whose draws, keys and time are always the same, to show what else the output depends on. Never use
    /// that output.
    pub fn still() -> Self {
        Self { is_still: true, ..Self::default() }
    }

    /// Whether a random or time function was called.
    pub fn was_used(&self) -> bool {
        self.used
    }

    /// Sources for further runs, in each of which every draw and every part of the time differs from this run's.
    ///
    /// Their keys and password hashes are cheap stand-ins. Compare their output; never use it.
    pub fn probes(&self) -> impl Iterator<Item = Chance> + use<> {
        let count = if self.used { self.widest_choice.saturating_sub(1).clamp(FEW_PROBES, MANY_PROBES) } else { 0 };
        let original: Rc<[_]> = self.draws.as_slice().into();
        (0..count).map(move |number| Self {
            probe: Some(Probe { original: original.clone(), number, count }),
            ..Self::default()
        })
    }

    /// Whether a cheap stand-in will do for a key or a password hash.
    pub(crate) fn wants_stand_in(&mut self) -> bool {
        self.used = true;
        self.probe.is_some() || self.is_still
    }

    pub(crate) fn now(&mut self) -> Timestamp {
        self.used = true;
        let steps =
            self.probe.as_ref().map_or(0, |probe| (probe.number as i32 + 2) / 2 * [1, -1][probe.number as usize % 2]);
        let now = if self.is_still { Timestamp::UNIX_EPOCH } else { Timestamp::now() };
        now.checked_add(CLOCK_STEP * steps).unwrap_or(now)
    }

    /// One of `outcomes`, on which a template may well branch. Probes step evenly through the others.
    pub(crate) fn choose(&mut self, outcomes: u64) -> Result<u64> {
        self.widest_choice = self.widest_choice.max(outcomes);
        let spread = |probe: &Probe| u128::from(outcomes - 1) * u128::from(probe.number) / u128::from(probe.count);
        let offset = self.probe.as_ref().map(|probe| spread(probe) as u64);
        self.draw_with(outcomes, offset)
    }

    /// One of `outcomes`, as a small part of something larger.
    pub(crate) fn draw(&mut self, outcomes: u64) -> Result<u64> {
        self.draw_with(outcomes, None)
    }

    pub(crate) fn bytes(&mut self, count: usize) -> Result<Vec<u8>> {
        (0..count).map(|_| Ok(self.draw(256)? as u8)).collect()
    }

    fn draw_with(&mut self, outcomes: u64, offset: Option<u64>) -> Result<u64> {
        self.used = true;
        let earlier = self.probe.as_ref().and_then(|probe| probe.original.get(self.draws.len()).copied());
        let drawn = match earlier {
            _ if self.is_still => outcomes - 1,
            Some((earlier, among)) if among == outcomes && outcomes > 1 => {
                let offset = offset.map_or_else(|| self.uniform(outcomes - 1), Ok)?;
                ((u128::from(earlier) + 1 + u128::from(offset)) % u128::from(outcomes)) as u64
            }
            _ => self.uniform(outcomes)?,
        };
        self.draws.push((drawn, outcomes));
        Ok(drawn)
    }

    /// Reducing 128 bits leaves no bias that could be measured.
    fn uniform(&mut self, outcomes: u64) -> Result<u64> {
        if self.pool.is_empty() {
            self.pool.resize(512, 0);
            getrandom::fill(&mut self.pool).map_err(Error::new)?;
        }
        let bits = self.pool.drain(self.pool.len() - 16..).fold(0, |bits, byte| bits << 8 | u128::from(byte));
        Ok((bits % u128::from(outcomes.max(1))) as u64)
    }
}
