//! Times fetches. `fetch CACHE` reads lines of `git URL REVISION` or `chart URL NAME VERSION`, and for each prints the
//! revision and the milliseconds to fetch it, to fetch it again from memory, and, after `read`, to read every file.

use std::error::Error;
use std::time::Instant;

use tiphys_snapshot::{EntryKind, Remote, Snapshot, path};
use tiphys_source::{Access, LocalPaths, Options, Sources};

const REPEATS: u32 = 20;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let cache = std::env::args().nth(1).ok_or("usage: fetch CACHE")?.into();
    let sources = Sources::new(Options { cache, local_paths: LocalPaths::Any, ..Options::default() });
    let access = Access::of_user(&std::env::home_dir().unwrap_or_default());
    let milliseconds = |start: Instant| start.elapsed().as_secs_f64() * 1000.0;
    for line in std::io::stdin().lines() {
        let line = line?;
        let remote = match line.trim_start_matches("read ").split(' ').collect::<Vec<_>>()[..] {
            ["git", url, revision] => Remote::Git { url: url.into(), revision: revision.into() },
            ["chart", url, name, version] => {
                Remote::Chart { repository: url.into(), name: name.into(), version: version.into() }
            }
            _ => return Err(format!("not a request: {line}").into()),
        };
        let since = Instant::now();
        let fetched = sources.fetch(&remote, &access, since).await?;
        let (first, start) = (milliseconds(since), Instant::now());
        for _ in 0..REPEATS {
            sources.fetch(&remote, &access, since).await?;
        }
        let (again, start) = (milliseconds(start) / f64::from(REPEATS), Instant::now());
        if line.starts_with("read ") {
            read_all(&fetched.snapshot, "")?;
        }
        println!("{} {first:.2} {again:.4} {:.2}", fetched.revision, milliseconds(start));
    }
    Ok(())
}

fn read_all(snapshot: &Snapshot, folder: &str) -> Result<(), tiphys_snapshot::Error> {
    snapshot.list(folder)?.iter().try_for_each(|child| match child.kind {
        EntryKind::Folder => read_all(snapshot, &path::join(folder, &child.name)),
        EntryKind::File => snapshot.read(&path::join(folder, &child.name)).map(drop),
        EntryKind::Link => Ok(()),
    })
}
