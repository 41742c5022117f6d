//! Asks the user's own `git`, which knows their index, configuration and credentials.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, ensure};

fn start(folder: &Path, arguments: &[&str], stderr: Stdio) -> io::Result<Child> {
    let mut command = Command::new("git");
    // A Git hook sets these for its own repository, and we may be asking about another.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        command.env_remove(name);
    }
    command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0").args(arguments).current_dir(folder);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr).spawn()
}

/// What the command prints. `input` must be short.
pub(crate) fn run(folder: &Path, arguments: &[&str], input: &str) -> anyhow::Result<String> {
    let mut child = start(folder, arguments, Stdio::piped()).context("cannot run git, which reads the checkout")?;
    child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes())).transpose()?;
    let output = child.wait_with_output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "git failed in {}: {}", folder.display(), complaint.trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub(crate) fn commit(folder: &Path, revision: &str) -> anyhow::Result<String> {
    let commit = format!("{revision}^{{commit}}");
    Ok(run(folder, &["rev-parse", "--verify", "--end-of-options", &commit], "")?.trim().into())
}

/// Reads files by their ids, through one process.
pub(crate) struct Blobs(Child);

impl Blobs {
    pub fn open(folder: &Path) -> io::Result<Self> {
        start(folder, &["cat-file", "--batch"], Stdio::null()).map(Self)
    }

    pub fn read(&mut self, id: &str) -> io::Result<Vec<u8>> {
        let pipes = self.0.stdin.as_mut().zip(self.0.stdout.as_mut());
        let (questions, answers) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        questions.write_all(format!("{id}\n").as_bytes())?;
        // One answer is outstanding at most, so this reader never takes a part of the next.
        let (mut answer, mut head) = (BufReader::new(answers), String::new());
        answer.read_line(&mut head)?;
        let size = head.split_whitespace().nth(2).and_then(|size| size.parse::<usize>().ok());
        let size = size.ok_or_else(|| io::Error::other(format!("the Git object {id} is missing")))?;
        let mut content = vec![0; size + "\n".len()];
        answer.read_exact(&mut content)?;
        content.pop();
        Ok(content)
    }
}

impl Drop for Blobs {
    fn drop(&mut self) {
        // Closing its input, as this does, ends it.
        drop(self.0.wait());
    }
}
