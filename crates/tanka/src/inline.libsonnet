// Finds inline environments without evaluating the data of those that are not wanted.
local within(node) =
  if std.isArray(node) then std.flatMap(within, node)
  else if !std.isObject(node) then []
  else if !std.objectHas(node, 'apiVersion') || !std.objectHas(node, 'kind') then within(std.objectValues(node))
  else if node.kind == 'Environment' then [node]
  else if node.kind == 'List' then within(std.get(node, 'items', []))
  else [];

local nameOf(environment) = std.toString(std.get(std.get(environment, 'metadata', {}), 'name', ''));

{
  list(main):: [environment { data:: super.data } for environment in within(main)],

  // An exact name wins over those that only contain it.
  choose(main, name, group)::
    local all = [environment for environment in within(main) if std.startsWith(environment.apiVersion, group)];
    local exact = [environment for environment in all if nameOf(environment) == name];
    local matching =
      if name == '' then all
      else if std.length(exact) > 0 then exact
      else [environment for environment in all if std.findSubstr(name, nameOf(environment)) != []];
    {
      all: std.map(nameOf, all),
      matching: std.map(nameOf, matching),
      chosen: if std.length(matching) == 1 then matching[0],
    },
}
