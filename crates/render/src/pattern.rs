//! Argo CD's glob patterns.

use globset::{GlobBuilder, GlobMatcher};

/// `*` crosses folders and `**` means no more than that, so `**/a` needs a folder before `a`.
pub(crate) fn compile(pattern: &str) -> Result<GlobMatcher, globset::Error> {
    let glob = GlobBuilder::new(&respelled(pattern)).backslash_escape(true).empty_alternates(true).build()?;
    Ok(glob.compile_matcher())
}

/// The same pattern in globset's syntax.
fn respelled(pattern: &str) -> String {
    let (mut out, mut rest, mut open_braces) = (String::new(), pattern, 0);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '*' => rest.len() - rest.trim_start_matches('*').len(),
            '\\' => rest.chars().take(2).map(char::len_utf8).sum(),
            '[' => rest.find(']').map_or(rest.len(), |end| end + 1),
            _ => first.len_utf8(),
        };
        let token;
        (token, rest) = rest.split_at(length);
        match (first, token.strip_prefix("[^").and_then(|class| class.strip_suffix(']'))) {
            ('*', _) => out.push('*'),
            ('}', _) if open_braces == 0 => out.push_str("\\}"),
            // Only `!` negates a class.
            (_, Some("")) => out.push('^'),
            (_, Some(others)) => out.push_str(&format!("[{others}^]")),
            _ => {
                open_braces = open_braces + usize::from(first == '{') - usize::from(first == '}');
                out.push_str(token);
            }
        }
    }
    // The end of the pattern closes any brace.
    out + &"}".repeat(open_braces)
}
