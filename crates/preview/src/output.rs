//! A fleet as files: `CLUSTER/APPLICATION.yaml`.
//!
//! Each file's first line says that it was written here, under that very path. Nothing else is replaced or removed.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, ensure};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tiphys_plan::Wanted;

use crate::fleet::{Fleet, Member};
use crate::parallel;

const NOT_IN_A_NAME: &AsciiSet = &CONTROLS.add(b'/').add(b'\\').add(b'%');

pub struct Written {
    pub applications: usize,
    pub objects: usize,
    pub removed: usize,
}

fn first_line(path: &str) -> String {
    format!("# Written by `tiphys build` as {path}\n")
}

fn folder_of(member: &Member) -> String {
    let name = utf8_percent_encode(&member.site.label(), NOT_IN_A_NAME).to_string();
    name.strip_prefix('.').map_or(name.clone(), |rest| format!("%2E{rest}"))
}

/// What the controller would apply. A namespace that is merely created if it is missing belongs to no Application.
fn applied(member: &Member) -> impl Iterator<Item = &Wanted> {
    let manages_namespace = member.app().spec.sync_policy.managed_namespace_metadata.is_some();
    let all = member
        .desired
        .iter()
        .flat_map(move |it| it.namespace.iter().filter(move |_| manages_namespace).chain(&it.objects));
    all.map(|wanted| &**wanted).filter(|wanted| wanted.directives.hook.as_ref().is_none_or(|stages| !stages.is_empty()))
}

/// Writes every Application whose objects are known. Files of an earlier build go only if the whole fleet is known.
pub fn write(fleet: &Fleet, out: &Path) -> anyhow::Result<Written> {
    let known = fleet.members.iter().filter(|(_, member)| member.desired.is_some() && !member.site.id().is_empty());
    let files: Vec<(String, &Member)> =
        known.map(|(name, it)| (format!("{}/{name}.yaml", folder_of(it)), it)).collect();
    let (ours, others) = survey(out).with_context(|| format!("cannot read {}", out.display()))?;
    for (path, _) in &files {
        let place = || out.join(path).display().to_string();
        ensure!(
            !others.contains(path),
            "{} was not written by `tiphys build`; move it, or choose another --out",
            place()
        );
    }
    let folders: BTreeSet<&str> = files.iter().map(|(path, _)| tiphys_snapshot::path::parent(path)).collect();
    for folder in folders.into_iter().chain([""]).map(|folder| out.join(folder)) {
        fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    }
    let counts = parallel::map(&files, |(path, member)| {
        write_one(out, path, member, ours.contains(path))
            .with_context(|| format!("cannot write {}", out.join(path).display()))
    });
    let objects = counts.into_iter().sum::<anyhow::Result<usize>>()?;

    let current: BTreeSet<&String> = files.iter().map(|(path, _)| path).collect();
    let is_whole = fleet.is_whole();
    let stale: Vec<_> = ours.iter().filter(|path| is_whole && !current.contains(path)).collect();
    for path in &stale {
        fs::remove_file(out.join(path)).with_context(|| format!("cannot remove {}", out.join(path).display()))?;
        // This fails, as it should, while the folder holds anything.
        drop(fs::remove_dir(out.join(tiphys_snapshot::path::parent(path))));
    }
    Ok(Written { applications: files.len(), objects, removed: stale.len() })
}

fn write_one(out: &Path, path: &str, member: &Member, exists: bool) -> io::Result<usize> {
    let (mut text, file) = (first_line(path), out.join(path));
    for wanted in applied(member) {
        text.push_str("---\n");
        tiphys_yaml::write_document(&wanted.object(None), &mut text);
    }
    if exists && fs::read(&file)? == text.as_bytes() {
        return Ok(applied(member).count());
    }
    if exists {
        // A file takes its mode only when it is created.
        fs::remove_file(&file)?;
    }
    let mode = if applied(member).any(|wanted| wanted.key.is_secret()) { 0o600 } else { 0o666 };
    OpenOptions::new().write(true).create_new(true).mode(mode).open(file)?.write_all(text.as_bytes())?;
    Ok(applied(member).count())
}

/// The files two levels down: those that a build wrote, and the others.
fn survey(out: &Path) -> io::Result<(BTreeSet<String>, BTreeSet<String>)> {
    let (mut ours, mut others) = (BTreeSet::new(), BTreeSet::new());
    let folders = if out.exists() { fs::read_dir(out)?.collect::<io::Result<_>>()? } else { Vec::new() };
    for folder in folders.iter().filter(|folder| folder.path().is_dir()) {
        for file in fs::read_dir(folder.path())? {
            let file = file?;
            let path = format!("{}/{}", folder.file_name().to_string_lossy(), file.file_name().to_string_lossy());
            let is_ours =
                file.file_type()?.is_file() && path.ends_with(".yaml") && starts_as_ours(&file.path(), &path)?;
            if is_ours { &mut ours } else { &mut others }.insert(path);
        }
    }
    Ok((ours, others))
}

fn starts_as_ours(file: &Path, path: &str) -> io::Result<bool> {
    let (expected, mut start) = (first_line(path), Vec::new());
    File::open(file)?.take(expected.len() as u64).read_to_end(&mut start)?;
    // A checkout may have turned the line's end into CRLF.
    Ok(start.trim_ascii_end() == expected.trim_end().as_bytes())
}
