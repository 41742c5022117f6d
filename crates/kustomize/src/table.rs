//! The notation that our tables of facts share.

/// The words of each line that is not blank or a comment.
pub(crate) fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| line.split(' ').collect())
}

/// `a{b,c{d,e}}` stands for `ab`, `acd` and `ace`.
pub(crate) fn expand(word: &str) -> Vec<String> {
    let Some((head, rest)) = word.split_once('{') else { return vec![word.into()] };
    let (mut choices, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, byte) in rest.bytes().enumerate() {
        match byte {
            b'{' => depth += 1,
            b'}' if depth > 0 => depth -= 1,
            b',' | b'}' if depth == 0 => {
                choices.extend(expand(&rest[start..at]));
                start = at + 1;
                if byte == b'}' {
                    break;
                }
            }
            _ => {}
        }
    }
    let tails = expand(&rest[start..]);
    choices.iter().flat_map(|choice| tails.iter().map(move |tail| [head, choice, tail].concat())).collect()
}
