//! Things by clusters, a page at a time in both directions.

use maud::{Markup, html};
use rustc_hash::FxHashMap;

use crate::Query;
use crate::live::{digest, part};
use crate::standing::{Standing, Tally};
use crate::widgets::Pager;

const ROWS: usize = 40;
const COLUMNS: usize = 32;
/// With more columns than this, a cell has room only for its shape.
const ROOMY_COLUMNS: usize = 6;

pub trait Cell {
    fn row(&self) -> &str;
    fn cluster(&self) -> &str;
    fn standing(&self) -> Standing;
    fn href(&self) -> String;
    /// Names the cell and says how it stands.
    fn description(&self) -> String;
    /// Shown beside the standing, where there is room.
    fn detail(&self) -> Markup;
    /// Shown beside the row's name.
    fn row_detail(&self) -> Markup;
}

struct Line<'a, C> {
    name: &'a str,
    tally: Tally,
    cells: Vec<&'a C>,
}

/// In order of name, after those that need a person. Lesser changes move nothing under the viewer's pointer.
fn lines<'a, C: Cell>(cells: impl Iterator<Item = &'a C>, name_of: fn(&C) -> &str) -> Vec<Line<'a, C>> {
    let mut by_name = FxHashMap::default();
    for cell in cells {
        let name = name_of(cell);
        let line = by_name.entry(name).or_insert_with(|| Line { name, tally: Tally::default(), cells: Vec::new() });
        line.tally.add(cell.standing().0);
        line.cells.push(cell);
    }
    let mut lines: Vec<_> = by_name.into_values().collect();
    lines.sort_by_cached_key(|line| (!line.tally.is_urgent(), line.name));
    lines
}

/// `things` names the rows. Only the clusters that this page's rows are on get a column.
pub fn grid<C: Cell>(things: &str, cells: &[C], query: &Query) -> Markup {
    let rows = lines(cells.iter(), C::row);
    let row_query = query.without("columns");
    let row_pager = Pager::new(&row_query, "page", rows.len(), ROWS);
    let rows = row_pager.of(&rows);
    let mut columns = lines(rows.iter().flat_map(|row| row.cells.iter().copied()), C::cluster);
    if columns.len() <= COLUMNS {
        columns.sort_by_key(|column| column.name);
    }
    let column_pager = Pager::new(query, "columns", columns.len(), COLUMNS);
    let is_roomy = columns.len() <= ROOMY_COLUMNS;
    let (all_columns, columns) = (&columns, column_pager.of(&columns));
    let row = |row: &Line<C>| {
        let by_cluster: FxHashMap<_, _> = row.cells.iter().map(|cell| (cell.cluster(), *cell)).collect();
        let has_cell = |column: &Line<C>| by_cluster.contains_key(column.name);
        let elsewhere = all_columns.iter().position(has_cell).filter(|_| !columns.iter().any(has_cell));
        html! {
            tr id={ "r" (digest(row.name)) } {
                th scope="row" {
                    span.name title=(row.name) { (row.name) }
                    @if let Some(first) = row.cells.iter().min_by_key(|cell| cell.cluster()) { (first.row_detail()) }
                }
                @if !is_roomy { td.sum { (row.tally) } }
                @if let Some(at) = elsewhere {
                    td colspan=(columns.len()) {
                        a href=(query.with("columns", at / COLUMNS + 1).href()) { small { "On other clusters…" } }
                    }
                } @else {
                    @for column in columns {
                        td { @if let Some(found) = by_cluster.get(column.name) { (cell(*found, is_roomy)) } }
                    }
                }
            }
        }
    };
    part(html! {
        #grid {
            .scroll {
                table.grid.roomy[is_roomy].dense[!is_roomy] aria-label={ (things) " by cluster" } {
                    thead { tr {
                        th scope="col" { (things) }
                        @if !is_roomy { th.sum scope="col" { "All clusters" } }
                        @for column in columns {
                            th.cluster scope="col" {
                                @let only = row_query.without("page").with("cluster", column.name);
                                a href=(only.href()) title=(column.name) { (column.name) }
                            }
                        }
                    } }
                    tbody { @for line in rows { (part(row(line))) } }
                }
            }
            footer.pagers { (row_pager.controls("Rows")) (column_pager.controls("Clusters")) }
        }
    })
}

fn cell(cell: &impl Cell, is_roomy: bool) -> Markup {
    let Standing(tone, word) = cell.standing();
    html! {
        a class={ "cell " (tone.class()) } href=(cell.href()) title=(cell.description()) {
            @if is_roomy { b { (word) } small { (cell.detail()) } }
        }
    }
}
