//! Lets Argo CD's repo server in. Go's gRPC client sends the socket's path, percent-encoded, as `:authority`, and the
//! HTTP/2 library resets any stream with such a name. So that one field is replaced on the way in.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};

const BUFFER_BYTES: usize = 64 << 10;
const PREFACE_BYTES: u64 = 24;
const HEAD_BYTES: usize = 9;
const HEADERS_FRAME: u8 = 1;
const PADDED_OR_PRIORITY: u8 = 0x28;
/// The static table's entry.
const AUTHORITY: usize = 1;
/// A length and one letter. The client may refer to the field again by its place in the table, and with a smaller entry
/// ours holds everything that the client's does.
const REPLACEMENT: &[u8] = b"\x01a";

/// What `connection` sends, with each request's authority replaced.
pub(crate) fn tolerant(connection: impl AsyncRead + Unpin + Send + 'static) -> DuplexStream {
    let (ours, theirs) = tokio::io::duplex(BUFFER_BYTES);
    tokio::spawn(pass_on(BufReader::with_capacity(BUFFER_BYTES, connection), ours));
    theirs
}

async fn pass_on(mut from: impl AsyncRead + Unpin, mut to: DuplexStream) -> io::Result<()> {
    tokio::io::copy(&mut (&mut from).take(PREFACE_BYTES), &mut to).await?;
    loop {
        let mut frame = vec![0; HEAD_BYTES];
        from.read_exact(&mut frame).await?;
        frame.resize(HEAD_BYTES + u32::from_be_bytes([0, frame[0], frame[1], frame[2]]) as usize, 0);
        from.read_exact(&mut frame[HEAD_BYTES..]).await?;
        replace_authority(&mut frame);
        to.write_all(&frame).await?;
    }
}

/// Anything but a plain HEADERS frame that spells out an authority stays as it is.
fn replace_authority(frame: &mut Vec<u8>) -> Option<()> {
    let (head, mut rest) = frame.split_first_chunk::<HEAD_BYTES>()?;
    if head[3] != HEADERS_FRAME || head[4] & PADDED_OR_PRIORITY != 0 {
        return None;
    }
    let value = loop {
        // The first bits say what kind of field it is, and so how many are left for its index.
        let (index_bits, has_value) = match rest.first()? {
            0x80.. => (7, false),
            0x40.. => (6, true),
            0x20.. => (5, false),
            _ => (4, true),
        };
        let index = integer(&mut rest, index_bits)?;
        if has_value && index == 0 {
            skip_text(&mut rest)?;
        }
        let start = frame.len() - rest.len();
        if has_value {
            skip_text(&mut rest)?;
        }
        if has_value && index == AUTHORITY {
            break start..frame.len() - rest.len();
        }
    };
    (value.len() > REPLACEMENT.len()).then_some(())?;
    frame.splice(value, REPLACEMENT.iter().copied());
    let length = (frame.len() - HEAD_BYTES) as u32;
    frame[..3].copy_from_slice(&length.to_be_bytes()[1..]);
    Some(())
}

fn skip_text(rest: &mut &[u8]) -> Option<()> {
    let length = integer(rest, 7)?;
    rest.split_off(..length).map(drop)
}

/// HPACK's integer: the low `bits` of a byte, and if those are all set, seven more from each byte that follows.
fn integer(rest: &mut &[u8], bits: u32) -> Option<usize> {
    let full = (1 << bits) - 1;
    let mut value = usize::from(*rest.split_off_first()?) & full;
    if value < full {
        return Some(value);
    }
    for shift in [0, 7, 14, 21] {
        let byte = *rest.split_off_first()?;
        value += usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(kind: u8, fields: &[&[u8]]) -> Vec<u8> {
        let fields = fields.concat();
        [&(fields.len() as u32).to_be_bytes()[1..], &[kind, 4, 0, 0, 0, 1], &fields].concat()
    }

    #[tokio::test]
    async fn only_the_authority_changes() {
        // A table size, :method, :scheme, a :path that looks like an authority, and a field with a name of its own.
        let (before, after) = (&b"\x3f\xe1\x1f\x83\x86\x45\x03\x41\x01x\x40\x02te\x01t"[..], &b"\x5f\x01g"[..]);
        let long = [&b"\x41\x7f\x17"[..], "%2F".repeat(50).as_bytes()].concat();
        let stream =
            |authority: &[u8]| [vec![b'P'; 24], frame(1, &[before, authority, after]), frame(0, &[&long])].concat();
        let mut passed = Vec::new();
        tolerant(io::Cursor::new(stream(&long))).read_to_end(&mut passed).await.unwrap();
        assert_eq!(passed, stream(b"\x41\x01a"));
    }

    #[test]
    fn any_frame_keeps_a_true_length_and_never_grows() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let fields: Vec<u8> =
                (0..random.usize(..24)).map(|_| b"\x00\x01\x03\x41\x7f\x83\xff"[random.usize(..7)]).collect();
            let mut changed = frame(1, &[&fields]);
            replace_authority(&mut changed);
            assert!(changed == frame(1, &[&changed[HEAD_BYTES..]]) && changed.len() <= HEAD_BYTES + fields.len());
        }
    }
}
