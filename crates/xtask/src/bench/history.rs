//! Commits that are written straight into a repository, which takes no longer in a large one than in a small one.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tiphys_testbed::Repository;

/// Paths and their new content.
pub type Files = Vec<(String, String)>;

pub struct History {
    pub repository: Repository,
    /// The last commit, and GitHub's webhook for it.
    pub head: String,
    pub push: Value,
}

impl History {
    pub fn new(repository: Repository) -> Self {
        Self { repository, head: String::new(), push: Value::Null }
    }

    /// Adds one commit to `main` for each list of files.
    pub fn commit(&mut self, commits: impl IntoIterator<Item = Files>) -> Result<()> {
        let mut git = Command::new("git");
        git.args(["--git-dir=.git", "fast-import", "--quiet", "--date-format=now"])
            .current_dir(&self.repository.folder);
        let mut git = git.stdin(Stdio::piped()).spawn().context("cannot run git")?;
        let mut input = git.stdin.take().context("git has no input")?;
        let (mut parent, mut modified) = (Some(&self.head).filter(|head| !head.is_empty()), Vec::new());
        for files in commits {
            let mut text =
                "commit refs/heads/main\ncommitter Bench <bench@example.com> now\ndata 7\nChange\n".to_owned();
            text.extend(parent.take().map(|parent| format!("from {parent}\n")));
            for (path, content) in &files {
                writeln!(text, "M 644 inline {path}\ndata {}\n{content}", content.len())?;
            }
            input.write_all(text.as_bytes())?;
            modified = files.into_iter().map(|(path, _)| path).collect();
        }
        drop(input);
        ensure!(git.wait()?.success(), "git fast-import failed");
        (self.head, self.push) = (self.repository.head()?, self.repository.push_event()?);
        self.push["commits"] = json!([{"id": self.head, "added": [], "removed": [], "modified": modified}]);
        Ok(())
    }
}
