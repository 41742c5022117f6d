//! The user's values, and how they combine with each chart's defaults.

use serde_json::Value as Json;
use tiphys_gotemplate::{Limits, Map, Value, Walk};

use crate::chart::Chart;
use crate::error::parse_yaml;
use crate::set::{self, Typing};
use crate::{Error, Result};

const GLOBAL: &str = "global";

/// What `--values` and `--set` build up. Each call wins over those before it.
#[derive(Default)]
pub struct Values(Map);

impl Values {
    /// `file` is used only in errors.
    pub fn merge_yaml(&mut self, file: &str, content: impl AsRef<[u8]>) -> Result<()> {
        self.merge(file, &parse_yaml(file, content.as_ref())?)
    }

    pub fn merge(&mut self, file: &str, values: &Json) -> Result<()> {
        overwrite(&self.0, &table(file, values)?);
        Ok(())
    }

    /// Applies assignments such as `a.b[0]=x,c={1,2}`.
    pub fn set(&mut self, assignments: &str, typing: Typing) -> Result<()> {
        set::assign(&self.0, assignments, typing)
    }

    pub(crate) fn map(&self) -> &Map {
        &self.0
    }
}

pub(crate) fn table(file: &str, values: &Json) -> Result<Map> {
    match Value::from(values) {
        Value::Map(map) => Ok(map),
        Value::Nil => Ok(Map::default()),
        _ => Err(Error::at(file, "values must be a mapping of names to values")),
    }
}

fn overwrite(earlier: &Map, later: &Map) {
    for (key, value) in later.pairs() {
        match (earlier.get(&key), value) {
            (Some(Value::Map(inner)), Value::Map(more)) => overwrite(&inner, &more),
            (_, value) => earlier.insert(key, value),
        }
    }
}

/// What a null does to the default beneath it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Nulls {
    /// Both go, and the key is unset.
    Delete,
    /// The null stays, to meet the defaults further down.
    Keep,
}

pub(crate) fn copy(map: &Map) -> Result<Map> {
    Ok(map.deep_copy(&mut Walk::new(Limits::default()))?)
}

/// `given` over the defaults of `chart`, with each sub-chart's values under its name.
pub(crate) fn resolve(chart: &Chart, given: &Map, nulls: Nulls) -> Result<Map> {
    let values = copy(given)?;
    add_defaults(chart, &values, nulls).map(|()| values)
}

fn add_defaults(chart: &Chart, values: &Map, nulls: Nulls) -> Result<()> {
    for (key, default) in copy(&chart.defaults)?.pairs() {
        let is_subchart = chart.subcharts.iter().any(|subchart| subchart.metadata.name.as_bytes() == &key[..]);
        let inside = if is_subchart { Nulls::Keep } else { nulls };
        match (values.get(&key), default) {
            (None, default) => values.insert(key, default),
            (Some(Value::Nil), _) if nulls == Nulls::Delete => values.remove(key),
            (Some(Value::Map(given)), Value::Map(default)) => underlay(&given, &default, inside),
            _ => {}
        }
    }
    for subchart in &chart.subcharts {
        let name = &subchart.metadata.name;
        let Some(own) = table_or_new(values, name) else {
            let cause = format!("the values of the sub-chart {name} must be a mapping");
            return Err(Error::at(chart.folder.label("values.yaml"), cause));
        };
        values.insert(name, own.clone());
        pass_globals(values, &own);
        add_defaults(subchart, &own, nulls)?;
    }
    Ok(())
}

/// `None` if the key holds something else.
fn table_or_new(values: &Map, key: &str) -> Option<Map> {
    values.get(key).map_or_else(|| Some(Map::default()), |value| value.map().ok().cloned())
}

/// Fills the gaps in `upper` from `lower`, whose tables it then shares.
pub(crate) fn underlay(upper: &Map, lower: &Map, nulls: Nulls) {
    for (key, below) in lower.pairs() {
        match (upper.get(&key), below) {
            (None, below) => upper.insert(key, below),
            (Some(Value::Nil), _) if nulls == Nulls::Delete => upper.remove(key),
            (Some(Value::Map(above)), Value::Map(below)) => underlay(&above, &below, nulls),
            _ => {}
        }
    }
}

/// The parent's globals win. As in Helm, tables from the third level down are shared between parent and child, so a
/// sub-chart's defaults there reach its parent and siblings.
fn pass_globals(parent: &Map, child: &Map) {
    let (Some(inherited), Some(own)) = (table_or_new(parent, GLOBAL), table_or_new(child, GLOBAL)) else { return };
    for (key, value) in inherited.pairs() {
        match (value, own.get(&key)) {
            (Value::Map(table), None) => own.insert(key, table.shallow_copy()),
            (Value::Map(table), Some(Value::Map(beneath))) => {
                let table = table.shallow_copy();
                underlay(&table, &beneath, Nulls::Keep);
                own.insert(key, table);
            }
            (Value::Map(_), Some(_)) | (_, Some(Value::Map(_))) => {}
            (value, _) => own.insert(key, value),
        }
    }
    child.insert(GLOBAL, own);
}

/// What a dotted path such as `image.tag` leads to.
pub(crate) fn at_path(values: &Map, path: &str) -> Option<Value> {
    path.split('.').try_fold(Value::Map(values.clone()), |found, key| found.map().ok()?.get(key))
}

pub(crate) fn table_at(values: &Map, path: &str) -> Option<Map> {
    at_path(values, path)?.map().ok().cloned()
}
