//! What `git ls-files -z -t -s` and `git ls-tree -z` print.

#[derive(Debug, PartialEq)]
pub enum State<'a> {
    /// As Git has it under this id, and the same on the disk.
    Clean(&'a str),
    /// Only in Git, under this id.
    Stored(&'a str),
    /// Only the disk can say: edited, deleted or new.
    Dirty,
}

#[derive(Debug, PartialEq)]
pub struct Listed<'a> {
    pub path: &'a str,
    pub is_link: bool,
    pub is_executable: bool,
    pub is_submodule: bool,
    pub state: State<'a>,
}

/// Of two lines for one path, the later counts.
pub fn parse(printed: &str) -> Result<Vec<Listed<'_>>, String> {
    let read = |line| parse_line(line).ok_or_else(|| format!("git printed a line that cannot be read: {line:?}"));
    printed.split_terminator('\0').map(read).collect()
}

fn parse_line(line: &str) -> Option<Listed<'_>> {
    if let Some(path) = line.strip_prefix("? ") {
        // A repository that is no submodule is named as a folder.
        let folder = path.strip_suffix('/');
        let (path, is_submodule) = (folder.unwrap_or(path), folder.is_some());
        return Some(Listed { path, is_link: false, is_executable: false, is_submodule, state: State::Dirty });
    }
    let (head, path) = line.split_once('\t')?;
    let (mode, state) = match head.split(' ').collect::<Vec<_>>()[..] {
        ["H", mode, id, _] => (mode, State::Clean(id)),
        ["S", mode, id, _] | [mode, _, id] => (mode, State::Stored(id)),
        [_, mode, _, _] => (mode, State::Dirty),
        _ => return None,
    };
    Some(Listed {
        path,
        is_link: mode == "120000",
        is_executable: mode == "100755",
        is_submodule: mode == "160000",
        state,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_survives_every_form_of_line() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..500 {
            let path: String = (0..6).map(|_| random.choice(['a', ' ', '\t', '\n', '?', 'é', '"']).unwrap()).collect();
            let printed = format!("H 100644 1a 0\t{path}\0C 100644 1a 0\t{path}\0? {path}\x00120000 blob 2b\t{path}\0");
            let listed = parse(&printed).unwrap();
            let states = [State::Clean("1a"), State::Dirty, State::Dirty, State::Stored("2b")];
            assert!(listed.iter().map(|line| (line.path, &line.state)).eq(states.iter().map(|state| (&*path, state))));
            assert!(listed[3].is_link);
        }
        assert!(parse("H 100644\0").is_err());
    }
}
