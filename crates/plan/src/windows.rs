//! Sync windows: when a project lets syncs start.

use std::time::Duration;

use chrono::DateTime;
use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use tiphys_model::{SyncWindow, parse_duration};

use crate::{ClusterIdentity, Pattern};

#[derive(Debug)]
pub struct Window {
    denies: bool,
    schedule: Cron,
    length: Duration,
    zone: TimeZone,
    applications: Vec<Pattern>,
    clusters: Vec<Pattern>,
    namespaces: Vec<Pattern>,
    needs_all: bool,
    lets_people_through: bool,
}

impl Window {
    pub fn new(window: &SyncWindow) -> Result<Self, String> {
        let denies = match window.kind.as_str() {
            "deny" => true,
            "allow" => false,
            other => return Err(format!("a sync window's kind is {other:?}; use allow or deny")),
        };
        let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true);
        let schedule = parser.build().parse(&window.schedule);
        let zone = if window.time_zone.is_empty() { Ok(TimeZone::UTC) } else { TimeZone::get(&window.time_zone) };
        Ok(Self {
            denies,
            schedule: schedule.map_err(|cause| format!("sync window schedule {:?}: {cause}", window.schedule))?,
            length: parse_duration(&window.duration).map_err(|cause| format!("sync window duration: {cause}"))?,
            zone: zone.map_err(|_| format!("sync window time zone {:?} is not known", window.time_zone))?,
            applications: Pattern::list(&window.applications)?,
            clusters: Pattern::list(&window.clusters)?,
            namespaces: Pattern::list(&window.namespaces)?,
            needs_all: window.and_operator,
            lets_people_through: window.manual_sync,
        })
    }

    pub fn covers(&self, application: &str, cluster: &ClusterIdentity, namespace: &str) -> bool {
        let selectors = [
            (&self.applications, [application, application]),
            (&self.clusters, [&cluster.server, &cluster.name]),
            (&self.namespaces, [namespace, namespace]),
        ];
        let answers: Vec<bool> = selectors
            .iter()
            .filter(|(patterns, _)| !patterns.is_empty())
            .map(|(patterns, names)| names.iter().any(|name| Pattern::any_matches(patterns, name)))
            .collect();
        answers.contains(&true) && !(self.needs_all && answers.contains(&false))
    }

    pub fn is_active(&self, now: Timestamp) -> bool {
        // The schedule is in wall-clock time, so shift by the zone's present offset and compute as if in UTC.
        let wall = now.as_second() + i64::from(self.zone.to_offset(now).seconds());
        let began =
            DateTime::from_timestamp(wall, 0).and_then(|at| self.schedule.find_previous_occurrence(&at, true).ok());
        began.is_some_and(|began| wall.abs_diff(began.timestamp()) < self.length.as_secs())
    }
}

pub(crate) fn is_open<'a>(windows: impl Iterator<Item = &'a Window>, manual: bool, now: Timestamp) -> bool {
    let (mut blocking, allowing): (Vec<_>, Vec<_>) = windows.partition(|window| window.denies);
    blocking.retain(|window| window.is_active(now));
    if blocking.is_empty() && !allowing.iter().any(|window| window.is_active(now)) {
        blocking = allowing;
    }
    blocking.iter().all(|window| manual && window.lets_people_through)
}
