//! Which faults a seed brings, and when.

use std::time::Duration;

use fastrand::Rng;

use crate::Outage;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Kill,
    Terminate,
    Pause,
    RestartApiServer,
    Compact,
    Git(Outage),
}

/// Faults of one lane follow each other. Those of different lanes overlap.
#[derive(Clone, Copy, PartialEq)]
pub enum Lane {
    Replicas,
    Clusters,
    Git,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fault {
    pub kind: Kind,
    /// Since the start. A fault is late if the one before it in its lane is not over.
    pub due: Duration,
    pub length: Duration,
    /// Chooses among the possible victims.
    pub draw: usize,
}

/// Each kind once, then the extra weight of some. Dealing whole decks gives even a short run every kind.
const DECK: [Kind; 12] = [
    Kind::Kill,
    Kind::Terminate,
    Kind::Pause,
    Kind::RestartApiServer,
    Kind::Compact,
    Kind::Git(Outage::Refusing),
    Kind::Git(Outage::Hanging),
    Kind::Git(Outage::CuttingOff),
    Kind::Kill,
    Kind::Pause,
    Kind::Kill,
    Kind::Compact,
];

impl Kind {
    pub fn lane(self) -> Lane {
        match self {
            Self::Kill | Self::Terminate | Self::Pause => Lane::Replicas,
            Self::RestartApiServer | Self::Compact => Lane::Clusters,
            Self::Git(_) => Lane::Git,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Kill => "replica killed",
            Self::Terminate => "replica ended by SIGTERM",
            Self::Pause => "replica paused past its lease",
            Self::RestartApiServer => "API server killed and restarted",
            Self::Compact => "etcd compacted",
            Self::Git(Outage::Refusing) => "Git answers 503",
            Self::Git(Outage::Hanging) => "Git hangs",
            Self::Git(Outage::CuttingOff) => "Git cuts replies off",
        }
    }
}

pub fn draw(random: &mut Rng, count: usize, span: Duration, lease: Duration) -> Vec<Fault> {
    let mut kinds: Vec<_> = DECK.into_iter().cycle().take(count).collect();
    random.shuffle(&mut kinds);
    let fault = |(position, kind): (usize, Kind)| {
        let leases = match kind {
            Kind::Pause => 1.5 + random.f64(),
            // Some replicas are back in time to reclaim their Leases, and some are not.
            Kind::Kill | Kind::Terminate | Kind::Git(_) => 2.0 * random.f64(),
            Kind::RestartApiServer => random.f64() / 2.0,
            Kind::Compact => 0.0,
        };
        let due = span.mul_f64((position as f64 + random.f64()) / count as f64);
        Fault { kind, due, length: lease.mul_f64(leases), draw: random.usize(..) }
    };
    kinds.into_iter().enumerate().map(fault).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn eight_faults_are_of_eight_kinds_and_a_pause_outlasts_the_lease() {
        let (span, lease) = (Duration::from_secs(20), Duration::from_secs(3));
        for seed in 0..50 {
            let faults = draw(&mut Rng::with_seed(seed), 8, span, lease);
            assert_eq!(faults, draw(&mut Rng::with_seed(seed), 8, span, lease));
            assert_eq!(faults.iter().map(|fault| fault.kind).collect::<BTreeSet<_>>().len(), 8);
            assert!(faults.is_sorted_by_key(|fault| fault.due) && faults.iter().all(|fault| fault.due <= span));
            assert!(faults.iter().all(|fault| fault.kind != Kind::Pause || fault.length > lease));
        }
    }
}
