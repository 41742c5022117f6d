//! An interpreter with no way out, a deadline and a memory cap.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use mlua::chunk::ChunkMode;
use mlua::{HookTriggers, Lua, LuaOptions, MultiValue, StdLib, Value, VmState};

use super::strings;

pub(super) const MOST_MEMORY: usize = 32 << 20;
const MOST_TIME: Duration = Duration::from_secs(1);
/// Often, because one instruction can copy megabytes.
const INSTRUCTIONS_BETWEEN_CHECKS: u32 = 100;
/// What Lua calls a user's script in its errors.
pub(super) const CHUNK: &str = "script";

static PRELUDE: LazyLock<Result<Vec<u8>, String>> =
    LazyLock::new(|| compile("prelude", include_str!("prelude.lua")).map_err(|error| error.to_string()));

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Libraries {
    /// The base functions, `table`, `os.time` and `os.date`.
    Basic,
    /// `string` and `math` as well.
    Open,
}

#[derive(Clone, Copy)]
pub(super) struct Deadline(Instant);

impl Deadline {
    pub fn has_passed(self) -> bool {
        Instant::now() >= self.0
    }

    pub fn check(self) -> mlua::Result<()> {
        if self.has_passed() {
            return Err(mlua::Error::runtime(format!("it ran for longer than the limit of {} s", MOST_TIME.as_secs())));
        }
        Ok(())
    }
}

/// Only text is accepted: Lua does not verify bytecode.
pub(super) fn compile(name: &str, source: &str) -> mlua::Result<Vec<u8>> {
    let lua = Lua::new_with(StdLib::NONE, LuaOptions::new())?;
    let source = source.trim_start_matches('\u{feff}');
    Ok(lua.load(source).set_name(format!("={name}")).set_mode(ChunkMode::Text).into_function()?.dump(false))
}

pub(super) struct Sandbox {
    pub lua: Lua,
    deadline: Deadline,
}

impl Sandbox {
    pub fn new(libraries: Libraries) -> mlua::Result<Self> {
        let deadline = Deadline(Instant::now() + MOST_TIME);
        let basic = StdLib::TABLE | StdLib::OS;
        let loaded = if libraries == Libraries::Open { basic | StdLib::STRING | StdLib::MATH } else { basic };
        let lua = Lua::new_with(loaded, LuaOptions::new())?;
        if libraries == Libraries::Open {
            strings::replace_matching(&lua, deadline)?;
        }
        let prelude = PRELUDE.as_deref().map_err(mlua::Error::runtime)?;
        let check_deadline = lua.create_function(move |_, ()| deadline.check())?;
        lua.load(prelude).set_mode(ChunkMode::Binary).call::<()>(check_deadline)?;
        lua.set_memory_limit(MOST_MEMORY)?;
        Ok(Self { lua, deadline })
    }

    /// Runs what [`compile`] made, and gives the last value that it returns.
    pub fn run(&self, bytecode: &[u8]) -> mlua::Result<Value> {
        let deadline = self.deadline;
        let often = HookTriggers::new().every_nth_instruction(INSTRUCTIONS_BETWEEN_CHECKS);
        self.lua.set_hook(often, move |_, _| deadline.check().map(|()| VmState::Continue))?;
        let mut returned: MultiValue = self.lua.load(bytecode).set_mode(ChunkMode::Binary).call(())?;
        Ok(returned.pop_back().unwrap_or(Value::Nil))
    }
}
