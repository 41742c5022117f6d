//! Which sub-charts take part, under which names, and what their parents import from them.

use tiphys_gotemplate::{Map, MapType, Value};

use crate::Result;
use crate::chart::Chart;
use crate::metadata::Dependency;
use crate::values::{self, Nulls, at_path, table_at, underlay};

/// Applies aliases, conditions and tags.
pub(crate) fn select(chart: &mut Chart, given: &Map) -> Result<()> {
    select_at(chart, given, "")
}

/// `prefix` leads from the top of `given` to this chart's values.
fn select_at(chart: &mut Chart, given: &Map, prefix: &str) -> Result<()> {
    let Some(listed) = chart.metadata.dependencies.take() else { return Ok(()) };
    let (claimed, unlisted): (Vec<_>, _) =
        chart.subcharts.drain(..).partition(|subchart| listed.iter().any(|dependency| subchart.satisfies(dependency)));
    chart.subcharts = unlisted;
    chart.subcharts.extend(listed.iter().filter_map(|dependency| {
        let mut subchart = claimed.iter().find(|subchart| subchart.satisfies(dependency))?.clone();
        subchart.metadata.name = dependency.local_name().into();
        Some(subchart)
    }));
    let values = values::resolve(chart, given, Nulls::Delete)?;
    let (enabled, disabled): (Vec<_>, _) =
        listed.into_iter().partition(|dependency| is_enabled(dependency, &values, prefix));
    chart
        .subcharts
        .retain(|subchart| disabled.iter().all(|dependency| dependency.local_name() != subchart.metadata.name));
    chart.metadata.dependencies = Some(enabled).filter(|enabled| !enabled.is_empty());
    chart.subcharts.iter_mut().try_for_each(|subchart| {
        let prefix = format!("{prefix}{}.", subchart.metadata.name);
        select_at(subchart, &values, &prefix)
    })
}

/// The first condition that is set decides. Failing that, any true tag enables and any false one disables.
fn is_enabled(dependency: &Dependency, values: &Map, prefix: &str) -> bool {
    let truth = |value| if let Some(Value::Bool(truth)) = value { Some(truth) } else { None };
    let mut conditions = dependency.condition.trim().split(',').filter(|path| !path.is_empty());
    let by_condition = conditions.find_map(|path| truth(at_path(values, &format!("{prefix}{path}"))));
    let tags = table_at(values, "tags").unwrap_or_default();
    by_condition.or_else(|| dependency.tags.iter().filter_map(|tag| truth(tags.get(tag))).max()).unwrap_or(true)
}

/// Adds to each chart's defaults what its `import-values` name. The chart's own defaults win, then earlier imports.
pub(crate) fn import_values(chart: &mut Chart) -> Result<()> {
    chart.subcharts.iter_mut().try_for_each(import_values)?;
    let Some(dependencies) = &chart.metadata.dependencies else { return Ok(()) };
    let (defaults, imported) = (values::resolve(chart, &Map::default(), Nulls::Keep)?, Map::default());
    for dependency in dependencies {
        for import in &dependency.imports {
            let Some(table) = table_at(&defaults, &format!("{}.{}", dependency.local_name(), import.child)) else {
                continue;
            };
            let keys = import.parent.rsplit('.').filter(|_| import.parent != ".");
            let placed = keys.fold(table, |inner, key| Map::new(MapType::ANY, [(key, inner)]));
            underlay(&imported, &placed, Nulls::Keep);
        }
    }
    let defaults = values::copy(&defaults)?;
    underlay(&defaults, &imported, Nulls::Keep);
    chart.defaults = defaults;
    Ok(())
}
