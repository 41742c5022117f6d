//! A report as lines, and as text for a terminal.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value;
use similar::TextDiff;

use super::{Action, ApplicationChange, Change, Field, Report, Status};
use crate::{Level, printable};

const MOST_NAMED: usize = 30;
const DIFF_TIME: Duration = Duration::from_secs(2);

/// Its sign is that of a diff: `-`, `+`, `!` for what needs attention, `@` for a heading, or a space.
pub(super) struct Line {
    pub sign: char,
    pub text: String,
}

pub(super) struct Section {
    pub title: &'static str,
    /// Lines that belong together.
    pub blocks: Vec<Vec<Line>>,
}

fn line(sign: char, text: impl AsRef<str>) -> Line {
    Line { sign, text: printable(text.as_ref()) }
}

fn word(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

fn with_note(text: String, note: &str) -> String {
    if note.is_empty() { text } else { format!("{text}: {note}") }
}

impl Report {
    pub fn text(&self, colour: bool) -> String {
        let paint =
            |code: u8, text: &str| if colour { format!("\x1b[{code}m{text}\x1b[0m\n") } else { format!("{text}\n") };
        let mut out = String::new();
        for section in self.sections() {
            out += &paint(1, section.title);
            for Line { sign, text } in section.blocks.iter().flatten() {
                let code =
                    [('-', 31), ('+', 32), ('!', 33), ('@', 36)].iter().find(|it| it.0 == *sign).map_or(0, |it| it.1);
                out += &paint(code, format!("{sign} {text}").trim_end());
            }
            out.push('\n');
        }
        out + &paint(1, &self.headline())
    }

    pub(super) fn headline(&self) -> String {
        let (summary, base) = (&self.summary, self.base.get(..7).unwrap_or(&self.base));
        let applications: Vec<_> =
            summary.applications.iter().map(|(status, count)| format!("{count} {}", word(status))).collect();
        let verb = |action: &Action| match action {
            Action::Hold => "held".into(),
            Action::Leave => "left behind".into(),
            _ => format!("to {}", word(action)),
        };
        let objects: Vec<_> =
            summary.objects.iter().map(|(action, count)| format!("{count} {}", verb(action))).collect();
        let count = |level| self.findings.iter().filter(|finding| finding.level == level).count();
        let numbers = [
            ("Workloads to restart", summary.restarts),
            ("Errors", count(Level::Error)),
            ("Unknown", count(Level::Unknown)),
        ];
        let lists =
            [("Applications", applications), ("Objects", objects)].into_iter().filter(|(_, list)| !list.is_empty());
        let parts = lists.map(|(title, list)| format!(" {title}: {}.", list.join(", ")));
        let parts =
            parts.chain(numbers.iter().filter(|it| it.1 > 0).map(|(title, count)| format!(" {title}: {count}.")));
        format!(
            "{} against {base}.{}",
            if self.has_differences() { "Changes" } else { "No changes" },
            parts.collect::<String>()
        )
    }

    pub(super) fn sections(&self) -> Vec<Section> {
        let applications = |removed: bool| {
            let chosen = self.applications.iter().filter(move |it| (it.status == Status::Removed) == removed);
            chosen.map(|it| vec![application(it)])
        };
        let changes =
            |actions: &'static [Action]| self.changes.iter().filter(|it| actions.contains(&it.what.action)).map(change);
        let findings = |errors: bool| {
            let chosen = self.findings.iter().filter(|finding| (finding.level == Level::Error) == errors);
            chosen.map(|finding| vec![line(if errors { '-' } else { '!' }, finding.to_string())]).collect()
        };
        let restarting = self.changes.iter().filter(|change| change.what.restarts);
        let restarts = restarting.flat_map(|change| places(change, '!', "")).map(|line| vec![line]);
        let sections = [
            ("Errors", findings(true)),
            ("Deletions", applications(true).chain(changes(&[Action::Delete, Action::Hold, Action::Leave])).collect()),
            ("Applications", applications(false).collect()),
            ("Restarts", restarts.collect()),
            ("Changes", changes(&[Action::Update, Action::Create]).collect()),
            ("Unknowns and warnings", findings(false)),
        ];
        sections
            .into_iter()
            .map(|(title, blocks)| Section { title, blocks })
            .filter(|it| !it.blocks.is_empty())
            .collect()
    }
}

fn heading(action: Action) -> (char, &'static str) {
    match action {
        Action::Delete => ('-', "delete "),
        Action::Hold => ('!', "held   "),
        Action::Leave => ('!', "left   "),
        Action::Update => ('@', "update "),
        Action::Create => ('@', "create "),
    }
}

fn application(it: &ApplicationChange) -> Line {
    let (sign, start) = match (it.action.map(heading), it.status) {
        (Some((sign, verb)), _) => (sign, format!("{verb}Application")),
        (None, Status::Added) => ('+', "added  ".into()),
        (None, status) => (if status == Status::Unknown { '!' } else { ' ' }, word(status)),
    };
    line(sign, with_note(format!("{start} {} ({})", it.name, it.cluster), &it.note))
}

/// One line for each name, with all its clusters.
fn places(change: &Change, sign: char, verb: &str) -> Vec<Line> {
    let mut clusters = BTreeMap::<_, BTreeSet<&str>>::new();
    for place in &change.objects {
        clusters.entry((&place.namespace, &place.name)).or_default().insert(&place.cluster);
    }
    let describe = |((namespace, name), clusters): ((&String, &String), BTreeSet<&str>)| {
        let (slash, count) = (if namespace.is_empty() { "" } else { "/" }, clusters.len());
        let mut names: Vec<String> = clusters.into_iter().take(MOST_NAMED).map(String::from).collect();
        names.extend((count > MOST_NAMED).then(|| format!("and {} more", count - MOST_NAMED)));
        let text = format!("{verb}{} {namespace}{slash}{name} on {}", change.what.kind, names.join(", "));
        line(sign, with_note(text, &change.what.note))
    };
    clusters.into_iter().map(describe).collect()
}

fn change(change: &Change) -> Vec<Line> {
    let (sign, verb) = heading(change.what.action);
    let mut lines = places(change, sign, verb);
    if !change.what.fields.is_empty() && lines.len() > MOST_NAMED {
        let more = lines.split_off(MOST_NAMED).len();
        lines.push(line(sign, format!("and {more} more")));
    }
    lines.extend(change.what.fields.iter().flat_map(field));
    lines
}

fn field(Field { path, before, after }: &Field) -> Vec<Line> {
    let head = (!path.is_empty()).then(|| line(' ', format!("  {path}")));
    let body: Vec<Line> = match (before, after) {
        (Some(Value::String(old)), Some(Value::String(new))) if old.contains('\n') || new.contains('\n') => {
            let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, new);
            let unified = diff.unified_diff().context_radius(2).to_string();
            let split = |text: &str| match text.split_at_checked(1) {
                Some((sign @ ("-" | "+" | " "), rest)) => {
                    line(sign.chars().next().unwrap_or(' '), format!("    {rest}"))
                }
                _ => line(' ', format!("    {text}")),
            };
            unified.split_terminator('\n').map(split).collect()
        }
        _ => {
            let sides = [('-', before), ('+', after)].into_iter();
            let sides = sides.filter_map(|(sign, value)| Some((sign, tiphys_yaml::to_string(value.as_ref()?))));
            sides
                .flat_map(|(sign, yaml)| yaml.lines().map(|text| line(sign, format!("    {text}"))).collect::<Vec<_>>())
                .collect()
        }
    };
    head.into_iter().chain(body).collect()
}
