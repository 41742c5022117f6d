//! The flags that set the limits of a render.

use std::time::Duration;

use tiphys_render::Limits;

// The limits that hold wherever a render runs.
#[derive(clap::Args)]
#[command(next_help_heading = "Render limits")]
pub struct SizeLimits {
    /// The output of one render
    #[arg(long, value_name = "MIB", default_value_t = mebibytes(Limits::default().output))]
    render_output_limit: u32,
    /// Levels of nesting in a manifest
    #[arg(long, value_name = "LEVELS", default_value_t = Limits::default().nesting as u16)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=Limits::default().nesting as i64))]
    render_nesting_limit: u16,
    /// What YAML aliases may add to one manifest file
    #[arg(long, value_name = "MIB", default_value_t = mebibytes(Limits::default().aliases))]
    render_alias_budget: u32,
}

impl SizeLimits {
    pub fn over(&self, rest: Limits) -> Limits {
        let (output, aliases) = (bytes(self.render_output_limit), bytes(self.render_alias_budget));
        Limits { output, aliases, nesting: self.render_nesting_limit.into(), ..rest }
    }
}

// All limits, for a command that renders in workers.
#[derive(clap::Args)]
#[command(next_help_heading = "Render limits")]
pub struct WorkerLimits {
    /// The time of one render
    #[arg(long, value_name = "SECONDS", default_value_t = Limits::default().deadline.as_secs() as u32)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    render_time_limit: u32,
    /// The memory of one render
    #[arg(long, value_name = "MIB", default_value_t = mebibytes(Limits::default().memory))]
    #[arg(value_parser = clap::value_parser!(u32).range(16..))]
    render_memory_limit: u32,
    /// The first wait before a render that passed its time or memory limit runs again on the same inputs
    #[arg(long, value_name = "SECONDS", default_value_t = Limits::default().backoff.as_secs() as u32)]
    render_backoff: u32,
    /// All cached renders together
    #[arg(long, value_name = "MIB", default_value_t = mebibytes(Limits::default().cache))]
    render_cache_size: u32,
    #[command(flatten)]
    sizes: SizeLimits,
}

impl WorkerLimits {
    pub fn limits(&self) -> Limits {
        self.sizes.over(Limits {
            deadline: Duration::from_secs(self.render_time_limit.into()),
            memory: bytes(self.render_memory_limit),
            backoff: Duration::from_secs(self.render_backoff.into()),
            cache: bytes(self.render_cache_size),
            ..Limits::default()
        })
    }
}

fn mebibytes(bytes: usize) -> u32 {
    (bytes >> 20) as u32
}

fn bytes(mebibytes: u32) -> usize {
    (mebibytes as usize).saturating_mul(1 << 20)
}
