//! A report as a pull-request comment. Whatever comes from the repository is inside a code block.

use super::Report;
use super::layout::{Line, Section};

const LONGEST_LINE: usize = 400;
const LONGEST_BLOCK: usize = 120;
/// For a section's heading, its fences, and its note of what was left out.
const FRAME_BYTES: usize = 200;
const FENCE: &str = "~~~~";

impl Report {
    /// At most `limit` bytes. Earlier sections have the first claim to them, and every section says what it leaves out.
    pub fn markdown(&self, limit: usize) -> String {
        let (mut out, sections) = (format!("**{}**\n", self.headline()), self.sections());
        for (index, section) in sections.iter().enumerate() {
            let kept_for_later = (sections.len() - index - 1) * FRAME_BYTES.max(limit / 10);
            out += &within(section, limit.saturating_sub(out.len() + kept_for_later + FRAME_BYTES));
        }
        out
    }
}

fn within(section: &Section, room: usize) -> String {
    let (mut body, mut left_out) = (String::new(), 0);
    for block in &section.blocks {
        // A list, unlike a diff, is worth showing to its end.
        let longest = if block.first().is_some_and(|line| line.sign == '@') { LONGEST_BLOCK } else { block.len() };
        let mut shown = 0;
        for text in block.iter().take(longest).map(clipped) {
            if body.len() + text.len() > room {
                break;
            }
            body += &text;
            shown += 1;
        }
        left_out += block.len() - shown;
    }
    let note = if left_out == 0 {
        String::new()
    } else {
        format!("\nLines left out: {left_out}. `tiphys plan` prints more.\n")
    };
    format!("\n#### {}\n\n{FENCE}diff\n{body}{FENCE}\n{note}", section.title)
}

/// Indented by four at least where it has no sign, so that no text can close the block.
fn clipped(Line { sign, text }: &Line) -> String {
    let kept = &text[..text.floor_char_boundary(LONGEST_LINE)];
    let indent = if *sign == ' ' && kept.trim_start().starts_with('~') { "  " } else { "" };
    format!("{sign} {indent}{kept}{}\n", if kept.len() < text.len() { "…" } else { "" })
}
