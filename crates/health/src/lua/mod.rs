//! Users' health checks in Lua 5.1.

mod pattern;
mod sandbox;
mod strings;

use mlua::{Lua, Value as LuaValue};
use serde_json::Value;
use tiphys_model::{Health, HealthStatus};

pub(crate) use sandbox::Libraries;
use sandbox::Sandbox;

/// A message goes into the Application, whose size the API server limits.
const LONGEST_MESSAGE: usize = 8 << 10;

pub(crate) struct Script {
    name: String,
    bytecode: Result<Vec<u8>, String>,
    libraries: Libraries,
}

impl Script {
    pub fn compile(name: &str, source: &str, libraries: Libraries) -> Self {
        let bytecode = sandbox::compile(sandbox::CHUNK, source).map_err(|error| describe(name, &error));
        Self { name: name.to_owned(), bytecode, libraries }
    }

    pub fn syntax_error(&self) -> Option<&str> {
        self.bytecode.as_ref().err().map(String::as_str)
    }

    /// Each run gets an interpreter of its own, so nothing passes from one object to the next.
    pub fn run(&self, object: &Value) -> Option<Health> {
        let outcome = self.bytecode.as_ref().map_err(Clone::clone).and_then(|bytecode| {
            let run = || {
                let sandbox = Sandbox::new(self.libraries)?;
                sandbox.lua.globals().set("obj", to_lua(&sandbox.lua, object)?)?;
                verdict(sandbox.run(bytecode)?)
            };
            run().map_err(|error| describe(&self.name, &error))
        });
        let mut health = outcome.unwrap_or_else(|message| Some(Health::new(HealthStatus::Unknown, message)))?;
        health.message.truncate(health.message.floor_char_boundary(LONGEST_MESSAGE));
        Some(health)
    }
}

fn to_lua(lua: &Lua, value: &Value) -> mlua::Result<LuaValue> {
    Ok(match value {
        Value::Null => LuaValue::Nil,
        Value::Bool(flag) => LuaValue::Boolean(*flag),
        Value::Number(number) => number.as_f64().map_or(LuaValue::Nil, LuaValue::Number),
        Value::String(text) => LuaValue::String(lua.create_string(text)?),
        Value::Array(items) => {
            let table = lua.create_table_with_capacity(items.len(), 0)?;
            // A nil would end the list for `ipairs`.
            for item in items.iter().filter(|item| !item.is_null()) {
                table.raw_push(to_lua(lua, item)?)?;
            }
            LuaValue::Table(table)
        }
        Value::Object(fields) => {
            let table = lua.create_table_with_capacity(0, fields.len())?;
            for (key, field) in fields {
                table.raw_set(key.as_str(), to_lua(lua, field)?)?;
            }
            LuaValue::Table(table)
        }
    })
}

fn verdict(returned: LuaValue) -> mlua::Result<Option<Health>> {
    let table = match returned {
        LuaValue::Nil => return Ok(None),
        LuaValue::Table(table) if table.is_empty() => return Ok(None),
        LuaValue::Table(table) => table,
        other => return Err(mlua::Error::runtime(format!("it must return a table, not a {}", other.type_name()))),
    };
    let text = |key: &str| match table.raw_get(key)? {
        LuaValue::Nil => Ok(String::new()),
        LuaValue::String(text) => Ok(text.to_string_lossy()),
        other => Err(mlua::Error::runtime(format!("its {key} must be a string, not a {}", other.type_name()))),
    };
    let word = text("status")?;
    let status = serde_json::from_value::<HealthStatus>(word.as_str().into()).ok().filter(|it| it.to_string() == word);
    Ok(Some(match status {
        Some(status) => Health::new(status, text("message")?),
        None => Health::new(HealthStatus::Unknown, "Lua returned an invalid health status"),
    }))
}

/// The innermost cause with the script's name, and without a stack trace.
fn describe(name: &str, error: &mlua::Error) -> String {
    let text = match error {
        mlua::Error::CallbackError { cause, .. } => return describe(name, cause),
        mlua::Error::MemoryError(_) => format!("it needs more than the limit of {} MiB", sandbox::MOST_MEMORY >> 20),
        mlua::Error::RuntimeError(message) | mlua::Error::SyntaxError { message, .. } => message.clone(),
        other => other.to_string(),
    };
    let cause = text.split("\nstack traceback:").next().unwrap_or_default();
    match cause.strip_prefix(sandbox::CHUNK).and_then(|rest| rest.strip_prefix(':')) {
        Some(line_and_cause) => format!("{name}, line {line_and_cause}"),
        None => format!("{name}: {cause}"),
    }
}
