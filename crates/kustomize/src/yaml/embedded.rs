//! JSON or YAML that is held in a string, as replacements edit it.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use granit_parser::{Event, Parser};

use super::json::go_json;
use super::node::Node;
use super::parse::parse_first;
use super::scalar::{Scalar, Style, Tag};
use crate::error::{Result, refuse};

/// Lets `edit` change the document in `text`. Returns it printed again, unless `edit` breaks off.
pub(crate) fn edit_embedded(
    text: &str,
    edit: impl FnOnce(&mut Node) -> Result<ControlFlow<()>>,
) -> Result<Option<String>> {
    let Ok(mut document) = parse_first(text) else { refuse!("the path goes on into text that is not JSON or YAML") };
    if edit(&mut document)?.is_break() {
        return Ok(None);
    }
    if text.trim_start().starts_with(['{', '[']) {
        let value = document.to_value()?;
        let was_indented = text.contains('\n') && text.contains("  ");
        return Ok(Some(go_json(&if was_indented { format!("{value:#}") } else { value.to_string() })));
    }
    let mut printer = Printer { out: String::new(), comments: comments(text)?, indent: 0 };
    printer.block(&document, 0);
    printer.comments_before(u32::MAX, 0);
    Ok(Some(printer.out.trim().into()))
}

struct Comment {
    text: String,
    /// Indented more than what follows, so it belongs to the entry above.
    closes: bool,
    blank_before: bool,
    blank_after: bool,
}

fn comments(text: &str) -> Result<BTreeMap<u32, Comment>> {
    let lines: Vec<&str> = text.lines().collect();
    let is_blank = |line: usize| lines.get(line.wrapping_sub(1)).is_some_and(|line| line.trim().is_empty());
    let mut comments = BTreeMap::new();
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        let line = span.start.line();
        match event {
            Event::Comment { value, .. } => {
                let (blank_before, blank_after) = (is_blank(line - 1), is_blank(line + 1));
                let mut next = lines[line.min(lines.len())..].iter().take(100).map(|next| (next, next.trim_start()));
                let next = next.find(|(_, content)| !content.is_empty() && !content.starts_with('#'));
                let closes = span.start.col() > next.map_or(0, |(whole, content)| whole.len() - content.len());
                comments.insert(line as u32, Comment { text: format!("#{value}"), closes, blank_before, blank_after });
            }
            Event::Alias { .. } => {
                refuse!("replacing within YAML in a string is not supported when that YAML has aliases")
            }
            _ => {}
        }
    }
    Ok(comments)
}

/// Prints with two spaces a level, keeping the order of keys, the quoting and the comments.
struct Printer {
    out: String,
    /// Those still to be printed, by line.
    comments: BTreeMap<u32, Comment>,
    /// Of the last line that was started.
    indent: usize,
}

impl Printer {
    fn block(&mut self, node: &Node, indent: usize) {
        for (key, value) in node.entries() {
            self.start_line(key.line, indent);
            self.out += &format!("{}:", inline_scalar(key, false));
            match value {
                Node::Map(map) if !map.flow && !map.entries.is_empty() => self.nested(value, key.line, indent + 2),
                Node::List(list) if !list.flow && !list.items.is_empty() => self.nested(value, key.line, indent),
                _ => self.leaf(value, key.line, indent),
            }
        }
        for item in node.items() {
            self.start_line(item.line(), indent);
            self.out.push('-');
            match item {
                Node::Map(map) if !map.flow && !map.entries.is_empty() => self.block(item, indent + 2),
                Node::List(list) if !list.flow && !list.items.is_empty() => self.block(item, indent + 2),
                _ => self.leaf(item, item.line(), indent),
            }
        }
    }

    fn nested(&mut self, node: &Node, line: u32, indent: usize) {
        self.end_line(line);
        self.block(node, indent);
    }

    fn leaf(&mut self, node: &Node, line: u32, indent: usize) {
        let text = node.spelling();
        let indicator = match node {
            _ if text.is_empty() || text.contains(" \n") || text.ends_with(' ') => None,
            Node::Scalar(Scalar { style: Style::Folded, .. }) => Some('>'),
            Node::Scalar(Scalar { style: Style::Literal, .. }) => Some('|'),
            Node::Scalar(Scalar { style: Style::Plain, .. }) if text.contains('\n') => Some('|'),
            _ => None,
        };
        let Some(indicator) = indicator else {
            self.out += format!(" {}", inline(node, false)).trim_end();
            return self.end_line(line);
        };
        let depth = if text.starts_with([' ', '\n']) { "2" } else { "" };
        let chomping =
            if text.ends_with("\n\n") || text == "\n" { "+" } else { ["-", ""][usize::from(text.ends_with('\n'))] };
        self.out += &format!(" {indicator}{depth}{chomping}");
        self.end_line(line);
        for line in text.split_inclusive('\n') {
            let margin = if line == "\n" { 0 } else { indent + 2 };
            let is_folded = indicator == '>' && line.ends_with('\n') && !line.starts_with([' ', '\t', '\n']);
            let end = if is_folded { "\n\n" } else { "\n" };
            self.out += &format!("{:margin$}{}{end}", "", line.trim_end_matches('\n'));
        }
    }

    /// The first entry of a list's item shares the line of its dash.
    fn start_line(&mut self, line: u32, indent: usize) {
        if self.out.ends_with('-') {
            return self.out.push(' ');
        }
        self.comments_before(line, indent);
        self.out += &" ".repeat(indent);
        self.indent = indent;
    }

    fn comments_before(&mut self, line: u32, indent: usize) {
        while let Some(comment) = self.comments.first_entry().filter(|entry| *entry.key() < line).map(|e| e.remove()) {
            // Blank lines last only at either end of the file, and under a comment that follows an entry directly.
            let margin = if comment.closes { self.indent } else { indent };
            let is_first = self.out.lines().next_back().is_none_or(|last| last.starts_with('#')) && self.indent == 0;
            let before = if comment.blank_before && line == u32::MAX { "\n" } else { "" };
            let after =
                if comment.blank_after && (is_first || !comment.blank_before && margin == indent) { "\n" } else { "" };
            self.out += &format!("{before}{:margin$}{}\n{after}", "", comment.text);
        }
    }

    fn end_line(&mut self, line: u32) {
        if let Some(comment) = self.comments.remove(&line) {
            self.out += &format!(" {}", comment.text);
        }
        self.out.push('\n');
    }
}

pub(crate) fn inline(node: &Node, in_flow: bool) -> String {
    match node {
        Node::Scalar(scalar) => inline_scalar(scalar, in_flow),
        Node::List(list) => format!("[{}]", list.items.iter().map(|i| inline(i, true)).collect::<Vec<_>>().join(", ")),
        Node::Map(map) => {
            let entry =
                |(key, value): &(Scalar, Node)| format!("{}: {}", inline_scalar(key, true), inline(value, true));
            format!("{{{}}}", map.entries.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
    }
}

fn inline_scalar(scalar: &Scalar, in_flow: bool) -> String {
    let text = scalar.text.as_str();
    let spelled = Tag::of(text);
    let tag = match scalar.tag {
        tag if tag == spelled => "",
        Tag::Open | Tag::Text => "",
        Tag::Null => "!!null ",
        Tag::Bool => "!!bool ",
        Tag::Int => "!!int ",
        Tag::Float => "!!float ",
        Tag::Time => "!!timestamp ",
    };
    let changes_type = scalar.style == Style::Plain && scalar.tag == Tag::Text && spelled != Tag::Text;
    if changes_type || text.contains(char::is_control) || !matches!(scalar.style, Style::Plain | Style::Single) {
        format!("{tag}{}", serde_json::Value::from(text))
    } else if scalar.style == Style::Single || !can_be_plain(text, in_flow) {
        format!("{tag}'{}'", text.replace('\'', "''"))
    } else {
        format!("{tag}{text}")
    }
}

fn can_be_plain(text: &str, in_flow: bool) -> bool {
    let spaced = format!("{text} ");
    let starts_badly = text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["- ", "? ", "---", "..."].iter().any(|start| spaced.starts_with(start));
    let breaks_flow = in_flow && (text.is_empty() || text.contains([',', '?', ':', '[', ']', '{', '}']));
    !(starts_badly || breaks_flow || text.ends_with(' ') || spaced.contains(": ") || text.contains(" #"))
}
