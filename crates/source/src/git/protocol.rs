//! What is said to `git upload-pack` and what it answers, in protocol versions 0 and 2.

use std::io::Write;

use gix::ObjectId;
use tokio::io::AsyncRead;

use super::packet::{DELIMITER, FLUSH, Packets, line, not_git};
use super::refs::{Refs, Scope};
use crate::error::{Cause, Result, excerpt};

#[derive(Clone, Debug)]
pub(super) struct Capabilities {
    is_version_2: bool,
    words: Vec<String>,
}

/// What a server says first. In version 0 that includes its refs.
pub(super) struct Greeting {
    pub capabilities: Capabilities,
    pub refs: Option<Refs>,
}

pub(super) struct PackRequest {
    pub wants: Vec<ObjectId>,
    /// Commits whose files we hold. We claim none of their ancestors.
    pub haves: Vec<ObjectId>,
    pub depth: i32,
}

impl Capabilities {
    fn has(&self, word: &str) -> bool {
        self.words.iter().any(|offered| offered == word)
    }

    /// Otherwise the refs come with the greeting.
    pub fn lists_on_request(&self) -> bool {
        self.is_version_2
    }

    /// Whether a commit that no ref names is worth asking for.
    pub fn serves_any_commit(&self) -> bool {
        self.is_version_2 || self.has("allow-reachable-sha1-in-want")
    }
}

pub(super) async fn read_greeting(packets: &mut Packets<impl AsyncRead + Unpin>, scope: &Scope) -> Result<Greeting> {
    let mut first = packets.next_line().await?;
    if first.as_ref().is_some_and(|first| first.starts_with("# service=")) {
        while packets.next().await?.is_some() {}
        first = packets.next_line().await?;
    }
    let mut capabilities = Capabilities { is_version_2: first.as_deref() == Some("version 2"), words: Vec::new() };
    let mut refs = Refs::default();
    if capabilities.is_version_2 {
        while let Some(offer) = packets.next_line().await? {
            capabilities.words.extend(offer.strip_prefix("fetch=").unwrap_or(&offer).split(' ').map(String::from));
        }
    } else if let Some(first) = first {
        let (first_ref, words) = first.split_once('\0').ok_or_else(not_git)?;
        capabilities.words.extend(words.split(' ').map(String::from));
        check_format(&capabilities)?;
        refs = read_refs_after(first_ref.into(), packets, scope).await?;
    }
    check_format(&capabilities)?;
    Ok(Greeting { refs: (!capabilities.is_version_2).then_some(refs), capabilities })
}

fn check_format(capabilities: &Capabilities) -> Result<()> {
    if capabilities.has("object-format=sha256") {
        return Err(Cause::Invalid("repositories in the SHA-256 object format are not supported".into()));
    }
    Ok(())
}

pub(super) fn refs_request(scope: &Scope) -> String {
    let prefixes: String = scope.prefixes().map(|prefix| line(&format!("ref-prefix {prefix}"))).collect();
    format!("{}{DELIMITER}{}{prefixes}{FLUSH}", line("command=ls-refs"), line("peel"))
}

pub(super) async fn read_refs(packets: &mut Packets<impl AsyncRead + Unpin>, scope: &Scope) -> Result<Refs> {
    match packets.next_line().await? {
        Some(first) => read_refs_after(first, packets, scope).await,
        None => Ok(Refs::default()),
    }
}

async fn read_refs_after(first: String, packets: &mut Packets<impl AsyncRead + Unpin>, scope: &Scope) -> Result<Refs> {
    let parse_id = |hex: &str| ObjectId::from_hex(hex.as_bytes()).map_err(|_| not_git());
    let (mut refs, mut next) = (Refs::default(), Some(first));
    while let Some(text) = next {
        let mut words = text.split(' ');
        let (id, name) = words.next().zip(words.next()).ok_or_else(not_git)?;
        // Also passes over version 0's `shallow` lines, and its stand-in for the refs of an empty repository.
        if scope.covers(name.trim_end_matches("^{}")) {
            match name.strip_suffix("^{}") {
                Some(tag) => refs.peel(tag, parse_id(id)?),
                None => refs.add(name, parse_id(id)?),
            }
            if let Some(peeled) = words.find_map(|word| word.strip_prefix("peeled:")) {
                refs.peel(name, parse_id(peeled)?);
            }
        }
        next = packets.next_line().await?;
    }
    Ok(refs)
}

impl PackRequest {
    /// The whole negotiation in one message. Only for a thin pack does Git leave out the files of commits that it
    /// cannot see to be ancestors, and in a shallow fetch that is all of them.
    pub fn encode(&self, capabilities: &Capabilities) -> Result<String> {
        let each =
            |word: &str, ids: &[ObjectId]| ids.iter().map(|id| line(&format!("{word} {id}"))).collect::<String>();
        let depth = match capabilities.has("shallow") {
            true => each("shallow", &self.haves) + &line(&format!("deepen {}", self.depth)),
            false => String::new(),
        };
        let (haves, done) = (each("have", &self.haves), line("done"));
        if capabilities.is_version_2 {
            let (command, options) =
                (line("command=fetch"), ["thin-pack", "ofs-delta", "no-progress"].map(line).concat());
            return Ok(format!(
                "{command}{DELIMITER}{options}{}{depth}{haves}{done}{FLUSH}",
                each("want", &self.wants)
            ));
        }
        let band = ["side-band-64k", "side-band"].into_iter().find(|band| capabilities.has(band));
        let band = band.ok_or_else(|| Cause::Malformed("the Git server lacks the side-band capability".into()))?;
        let mut options = vec![band, "multi_ack_detailed", "thin-pack", "ofs-delta", "no-progress", "shallow"];
        options.retain(|option| capabilities.has(option));
        let (first, others) = self.wants.split_first().ok_or_else(not_git)?;
        let wants = line(&format!("want {first} {}", options.join(" "))) + &each("want", others);
        Ok(format!("{wants}{depth}{FLUSH}{haves}{done}"))
    }
}

/// Copies out the pack, passing over the acknowledgements and shallow boundaries before it.
pub(super) async fn read_pack(packets: &mut Packets<impl AsyncRead + Unpin>, pack: &mut impl Write) -> Result<()> {
    let mut has_begun = false;
    loop {
        match packets.next().await? {
            Some([1, data @ ..]) => {
                has_begun = true;
                pack.write_all(data)?;
            }
            Some([3, words @ ..]) => return Err(Cause::Unavailable(format!("the server said: {}", excerpt(words)))),
            None if has_begun => return Ok(()),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_listing_cut_anywhere_is_an_error_and_never_a_shorter_list() {
        let [a, b] = ["a", "b"].map(|digit| digit.repeat(40));
        let lines = [format!("{a} HEAD\0shallow"), format!("{b} refs/tags/v1"), format!("{a} refs/tags/v1^{{}}")];
        let reply = lines.map(|text| line(&text)).concat() + FLUSH;
        let read = |length| {
            let mut packets = Packets::new(&reply.as_bytes()[..length], 1000);
            read_greeting(&mut packets, &Scope::common()).now_or_never().unwrap()
        };
        assert!((0..reply.len()).all(|length| read(length).is_err()));
        let tag = read(reply.len()).ok().unwrap().refs.unwrap().resolve("v1").unwrap().unwrap();
        assert_eq!([tag.object.to_string(), tag.commit.to_string()], [b, a]);
    }
}
