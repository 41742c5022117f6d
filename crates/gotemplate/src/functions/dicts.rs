//! Maps. `set`, `unset` and the merges change their first argument. Keys come out sorted, where Go's order is random.

use crate::Param::{self, Any, Str};
use crate::{Function, Map, MapType, Result, Run, Value, Walk, fail, format};

const MAP: Param = Param::Map;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::variadic("dict", &[], Any, |run, a| {
        let map = Map::default();
        for pair in a.chunks(2) {
            map.insert(
                format::to_string(&pair[0], &mut run.walk())?,
                pair.get(1).map_or_else(|| "".into(), Value::clone),
            );
        }
        Ok(map.into())
    }),
    Function::new("get", &[MAP, Str], |_, a| Ok(a[0].map()?.get(a[1].bytes()).unwrap_or_else(|| "".into()))),
    Function::new("hasKey", &[MAP, Str], |_, a| Ok(a[0].map()?.entries().contains_key(a[1].bytes()).into())),
    Function::new("set", &[MAP, Str, Any], |run, a| {
        if a[0].map()?.ty.is_nil {
            fail!("the map is missing or null");
        }
        run.store(a[0].map()?, a[1].bytes().into(), a[2].clone());
        Ok(a[0].clone())
    }),
    Function::new("unset", &[MAP, Str], |_, a| {
        a[0].map()?.remove(a[1].bytes());
        Ok(a[0].clone())
    }),
    Function::variadic("pluck", &[Str], MAP, |_, a| {
        Ok(Value::list(maps(&a[1..]).filter_map(|map| map.get(a[0].bytes()))))
    }),
    Function::variadic("keys", &[], MAP, |_, a| Ok(Value::strings(maps(a).flat_map(Map::pairs).map(|(key, _)| key)))),
    Function::new("values", &[MAP], |_, a| Ok(Value::list(a[0].map()?.entries().values().cloned()))),
    Function::variadic("pick", &[MAP], Str, |_, a| {
        let map = a[0].map()?;
        Ok(Map::new(MapType::ANY, a[1..].iter().filter_map(|key| Some((key.bytes(), map.get(key.bytes())?)))).into())
    }),
    Function::variadic("omit", &[MAP], Str, |_, a| {
        let copy = a[0].map()?.shallow_copy().retyped(MapType::ANY);
        a[1..].iter().for_each(|key| copy.remove(key.bytes()));
        Ok(copy.into())
    }),
    Function::variadic("merge mustMerge", &[MAP], MAP, |run, a| merge_all(run, a, Winner::Destination)),
    Function::variadic("mergeOverwrite mustMergeOverwrite", &[MAP], MAP, |run, a| merge_all(run, a, Winner::Source)),
    Function::variadic("dig", &[Any, Any, Any], Any, |_, a| {
        let [keys @ .., default, start] = a else { return Ok(Value::Nil) };
        if let Some(key) = keys.iter().find(|key| !matches!(key, Value::Str(_))) {
            fail!("a key has type {}; should be string", key.type_name());
        }
        let mut found = start.clone();
        for key in keys {
            // Sprig takes no other kind of map, not even Helm's own `.Values`.
            if found.type_name() != MapType::ANY.name {
                fail!("cannot look for {:?} in a value of type {}", key.text(), found.type_name());
            }
            match found.map()?.get(key.bytes()) {
                Some(next) => found = next,
                None => return Ok(default.clone()),
            }
        }
        Ok(found)
    }),
];

fn maps(values: &[Value]) -> impl Iterator<Item = &Map> {
    values.iter().filter_map(|value| value.map().ok())
}

#[derive(Clone, Copy, PartialEq)]
enum Winner {
    /// Unless it is empty: `false`, `0` and `""` are replaced.
    Destination,
    Source,
}

fn merge_all(run: &mut Run, arguments: &[Value], winner: Winner) -> Result<Value> {
    let mut destination = arguments[0].map()?.clone();
    for source in maps(&arguments[1..]).filter(|source| !source.ty.is_nil) {
        if destination.ty.is_nil {
            destination = Map::default();
        }
        merge(run, &destination, source, winner, &mut run.walk())?;
    }
    Ok(destination.into())
}

/// What is taken from `source` is shared with it afterwards, not copied.
fn merge(run: &mut Run, destination: &Map, source: &Map, winner: Winner, walk: &mut Walk) -> Result<()> {
    if destination.address() == source.address() {
        return Ok(());
    }
    walk.inside(source.len(), |walk| {
        for (key, offered) in source.pairs() {
            let present = destination.get(&key).unwrap_or_default();
            let taken = match (&present, &offered) {
                (Value::Map(inner), Value::Map(more)) if inner.source().is_some() => {
                    inner.address() != more.address() && winner == Winner::Source
                }
                (Value::Map(inner), Value::Map(more)) if !inner.ty.is_nil => {
                    merge(run, inner, more, winner, walk)?;
                    inner.is_empty()
                }
                _ => winner == Winner::Source || !present.is_true() && !offered.is_nil(),
            };
            if taken {
                run.store(destination, key, offered);
            }
        }
        Ok(())
    })
}
