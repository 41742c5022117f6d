-- Runs before each script. It takes away whatever reaches outside the interpreter, and replaces whatever could run on
-- past the deadline, which is only checked while Lua code runs.

---@type fun() raises an error once the time is up
local check_deadline = ...
local error, pcall, select, type, rawget, rawset = error, pcall, select, type, rawget, rawset

---@type table<string, true>
local allowed = {}
for _, name in ipairs({
  "_G", "_VERSION", "assert", "error", "getmetatable", "ipairs", "math", "next", "pairs", "rawequal", "rawget",
  "rawset", "select", "setmetatable", "string", "table", "tonumber", "tostring", "type", "unpack",
}) do
  allowed[name] = true
end
local safe_os = { date = os.date, time = os.time }
for name in pairs(_G) do
  if not allowed[name] then
    _G[name] = nil
  end
end
os = safe_os

function print() end

---@type table<string, table?>
local libraries = { math = math, os = os, string = string, table = table }

---@param name string
---@return table
function require(name)
  return libraries[name] or error("module " .. name .. " is not available", 2)
end

-- A script that catches errors in a loop would otherwise catch the deadline's too.
---@param ... any
---@return any ...
local function unless_late(...)
  check_deadline()
  return ...
end

---@param ... any
---@return boolean, any ...
function _G.pcall(...)
  return unless_late(pcall(...))
end

---@param handler fun(problem: any): any
---@param succeeded boolean
---@return boolean, any ...
local function handled(handler, succeeded, ...)
  if succeeded then
    return true, ...
  end
  return false, (handler((...)))
end

-- Lua's own runs the handler inside the deadline check, where nothing interrupts it.
---@param body function
---@param handler fun(problem: any): any
---@return boolean, any ...
function xpcall(body, handler)
  return handled(handler, unless_late(pcall(body)))
end

-- Lua's own shift elements in C, over a range that the caller chooses.
---@param list any[]
---@param ... any the value, or a position and the value
function table.insert(list, ...)
  if type(list) ~= "table" then
    error("table.insert needs a table, not a " .. type(list), 2)
  end
  local position, value = ...
  if select("#", ...) < 2 then
    position, value = #list + 1, position
  end
  for index = #list, position, -1 do
    rawset(list, index + 1, rawget(list, index))
  end
  rawset(list, position, value)
end

---@param list any[]
---@param position integer?
---@return any
function table.remove(list, position)
  local last = #list
  position = position or last
  if position < 1 or position > last then
    return
  end
  local removed = rawget(list, position)
  for index = position, last do
    rawset(list, index, rawget(list, index + 1))
  end
  return removed
end

table.foreachi = nil

if string then
  local rep = string.rep

  -- Repeating nothing takes time without taking memory.
  ---@param text string
  ---@param times integer
  ---@return string
  function string.rep(text, times)
    return text == "" and "" or rep(text, times)
  end

  string.dump, string.gfind = nil, string.gmatch
end
