//! The series about this process.

use std::fmt;
use std::sync::atomic::Ordering;

use rustix::process::{Resource, getrlimit};
use rustix::time::{ClockId, clock_gettime};
use tiphys_access::Seconds;

use super::sheet::Sheet;
use crate::{COMPATIBLE_VERSION, Server};

const NO_LABELS: [(&str, &str); 0] = [];

pub(super) fn server(sheet: &mut Sheet, server: &Server) -> fmt::Result {
    sheet.gauges(("argocd_info", "The version."), [([("version", COMPATIBLE_VERSION)], 1)])?;
    let logins = ["failure", "success"].into_iter().zip(&server.gate.logins);
    let logins = logins.map(|(status, count)| ([("status", status)], count.load(Ordering::Relaxed)));
    sheet.counters(("argocd_login_request", "Logins with a password."), logins)?;
    sheet.gauges(
        ("tiphys_leader", "1 on the replica that runs sets and profiles."),
        [(NO_LABELS, u32::from(server.engine.leads()))],
    )?;
    let problems = server.gate.rules().problems.len() + server.engine.setup().unusable_settings().len();
    sheet.gauges(
        ("tiphys_settings_problems", "Settings that cannot be read or have no effect."),
        [(NO_LABELS, problems)],
    )
}

/// What Linux alone tells is left out elsewhere.
pub(super) fn usage(sheet: &mut Sheet, started_at: Seconds) -> fmt::Result {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    let seconds = time.tv_sec as f64 + time.tv_nsec as f64 / 1e9;
    sheet.counters(("process_cpu_seconds", "User and system time."), [(NO_LABELS, seconds)])?;
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let bytes = |field| Some(status.split_once(field)?.1.split_whitespace().next()?.parse::<u64>().ok()? << 10);
    let files = std::fs::read_dir("/proc/self/fd").ok().map(|files| files.count() as u64);
    let gauges = [
        ("process_resident_memory_bytes", "Resident memory.", bytes("VmRSS:")),
        ("process_virtual_memory_bytes", "Virtual memory.", bytes("VmSize:")),
        ("process_open_fds", "Open files.", files),
        ("process_max_fds", "The limit on open files.", getrlimit(Resource::Nofile).current),
        ("process_start_time_seconds", "When it began to serve, in seconds since 1970.", started_at.try_into().ok()),
    ];
    gauges.into_iter().try_for_each(|(name, help, value)| sheet.gauges((name, help), value.map(|it| (NO_LABELS, it))))
}
