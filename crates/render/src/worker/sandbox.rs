//! What a worker gives up before it sees any source.

use std::io;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::Limits;
use crate::outcome::STACK;

/// The allocator reserves address space by the gibibyte, and never touches most of it.
const RESERVED_BY_ALLOCATOR: usize = 2 << 30;

pub(super) fn enter(limits: &Limits) -> io::Result<()> {
    // A core dump would put rendered Secrets on the disk.
    lower(Resource::Core, 0)?;
    // The watchdog holds the exact cap. This is the kernel's own, looser one.
    lower(Resource::Data, limits.memory.saturating_mul(2).saturating_add(STACK + RESERVED_BY_ALLOCATOR) as u64)?;
    #[cfg(target_os = "linux")]
    linux::enter()?;
    Ok(())
}

fn lower(resource: Resource, most: u64) -> io::Result<()> {
    let most = Some(getrlimit(resource).maximum.map_or(most, |allowed| allowed.min(most)));
    Ok(setrlimit(resource, Rlimit { current: most, maximum: most })?)
}

#[cfg(target_os = "linux")]
mod linux {
    use std::io;

    use landlock::{
        ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, RulesetStatus, Scope,
        path_beneath_rules,
    };

    /// Read by the date functions of templates.
    const TIME_ZONES: &str = "/usr/share/zoneinfo";

    pub fn enter() -> io::Result<()> {
        // Wishes that a container may refuse: to be the first that the kernel ends when memory runs out, to take
        // memory in small pages, and to have a name in `top`.
        let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
        let _ = rustix::thread::disable_transparent_huge_pages(true);
        let _ = rustix::thread::set_name(c"tiphys-render");
        forbid_the_rest().map(drop).map_err(io::Error::other)
    }

    /// No other file, no connection and no signal to another process, as far as the kernel's Landlock can forbid them.
    fn forbid_the_rest() -> Result<RulesetStatus, RulesetError> {
        let newest = ABI::V10;
        let rules = Ruleset::default().handle_access(AccessFs::from_all(newest))?;
        let rules = rules.handle_access(AccessNet::from_all(newest))?.scope(Scope::from_all(newest))?.create()?;
        let rules = rules.add_rules(path_beneath_rules([TIME_ZONES], AccessFs::ReadFile | AccessFs::ReadDir))?;
        Ok(rules.restrict_self()?.ruleset)
    }

    #[test]
    fn a_confined_thread_reads_no_file() {
        let confined = std::thread::spawn(|| {
            let read =
                || std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")).map_err(|error| error.kind());
            assert!(read().is_ok());
            match forbid_the_rest().unwrap() {
                RulesetStatus::NotEnforced => eprintln!("skipped: this kernel has no Landlock"),
                _ => assert_eq!(read(), Err(io::ErrorKind::PermissionDenied)),
            }
        });
        confined.join().unwrap();
    }
}
