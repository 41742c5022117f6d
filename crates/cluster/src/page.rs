//! Reads one page of a listing as it arrives, so that no more than an object or two of it is in memory at a time.

use serde::Deserialize;
use serde::de::Error as _;
use serde_json::value::RawValue;

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Position {
    pub resource_version: String,
    pub r#continue: String,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Expecting {
    #[default]
    Page,
    Key,
    Items,
    Item,
    AfterItem,
    Metadata,
    OtherValue,
    AfterValue,
    Nothing,
}

#[derive(Default)]
pub(crate) struct Page {
    unread: Vec<u8>,
    expecting: Expecting,
    /// An unfinished value is tried again only when there is twice as much, which keeps the work linear.
    enough: usize,
    position: Option<Position>,
}

impl Page {
    pub fn feed(&mut self, data: &[u8], each: &mut impl FnMut(&str)) -> serde_json::Result<()> {
        self.unread.extend_from_slice(data);
        if self.unread.len() >= self.enough { self.read(each) } else { Ok(()) }
    }

    /// A page that is cut short is an error, never a shorter list.
    pub fn finish(mut self, each: &mut impl FnMut(&str)) -> serde_json::Result<Position> {
        self.read(each)?;
        self.position.filter(|_| self.expecting == Expecting::Nothing).ok_or_else(not_a_page)
    }

    fn read(&mut self, each: &mut impl FnMut(&str)) -> serde_json::Result<()> {
        let mut unread = std::mem::take(&mut self.unread);
        let mut rest = unread.trim_ascii_start();
        while let Some((length, next)) = self.step(rest, each)? {
            (rest, self.expecting) = (rest[length..].trim_ascii_start(), next);
        }
        unread.drain(..unread.len() - rest.len());
        (self.enough, self.unread) = (2 * unread.len(), unread);
        Ok(())
    }

    /// The length of what `text` starts with, and what follows it. `None` until all of it is there.
    fn step(&mut self, text: &[u8], each: &mut impl FnMut(&str)) -> serde_json::Result<Option<(usize, Expecting)>> {
        use Expecting::*;
        Ok(match (self.expecting, text.first()) {
            (_, None) => None,
            (Page, Some(b'{')) | (AfterValue, Some(b',')) => Some((1, Key)),
            (AfterValue, Some(b'}')) => Some((1, Nothing)),
            (Items, Some(b'[')) | (AfterItem, Some(b',')) => Some((1, Item)),
            (Item | AfterItem, Some(b']')) => Some((1, AfterValue)),
            (Key, _) => match first_value::<String>(text)? {
                Some((key, length)) => {
                    let next = match key.as_str() {
                        "items" => Items,
                        "metadata" => Metadata,
                        _ => OtherValue,
                    };
                    match text[length..].trim_ascii_start() {
                        [] => None,
                        [b':', after @ ..] => Some((text.len() - after.len(), next)),
                        _ => return Err(not_a_page()),
                    }
                }
                None => None,
            },
            (Item, Some(b'{')) => first_value::<&RawValue>(text)?.map(|(item, length)| {
                each(item.get());
                (length, AfterItem)
            }),
            (Metadata, _) => first_value(text)?.map(|(position, length)| {
                self.position = Some(position);
                (length, AfterValue)
            }),
            // Go writes an empty list of items as `null`.
            (OtherValue, _) | (Items, Some(b'n')) => {
                first_value::<&RawValue>(text)?.map(|(_, length)| (length, AfterValue))
            }
            _ => return Err(not_a_page()),
        })
    }
}

/// With its length. It counts as whole once something follows it, since a number could go on.
fn first_value<'a, T: Deserialize<'a>>(text: &'a [u8]) -> serde_json::Result<Option<(T, usize)>> {
    // Skipping over a number that is cut after its `.` or `e` is reported as bad syntax, not as an early end.
    let whole = text.iter().rposition(|byte| !matches!(byte, b'-' | b'+' | b'.' | b'e' | b'E')).map_or(0, |at| at + 1);
    let mut values = serde_json::Deserializer::from_slice(&text[..whole]).into_iter();
    match values.next() {
        Some(Ok(value)) if values.byte_offset() < whole => Ok(Some((value, values.byte_offset()))),
        Some(Err(error)) if !error.is_eof() => Err(error),
        _ => Ok(None),
    }
}

fn not_a_page() -> serde_json::Error {
    serde_json::Error::custom("not a list of objects")
}

/// For tests and fuzzing: the items and the resource version of a page that arrives in pieces of this size.
pub fn read_in_pieces(text: &[u8], size: usize) -> Option<(Vec<String>, String)> {
    let (mut page, mut items) = (Page::default(), Vec::new());
    let mut keep = |item: &str| items.push(item.to_owned());
    text.chunks(size.max(1)).try_for_each(|piece| page.feed(piece, &mut keep)).ok()?;
    let position = page.finish(&mut keep).ok()?;
    Some((items, position.resource_version))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ITEMS: [&str; 3] = [r#"{"a":"]},é\u00e9\"","n":-1.5e+10}"#, r#"{"items":[{}],"on":true}"#, "{}"];

    fn pages() -> [String; 2] {
        let items = ITEMS.join(" ,\n");
        [
            format!(r#"{{"kind":"List","count":-12.5e3,"metadata":{{"resourceVersion":"7"}},"items":[{items}]}}"#),
            format!(r#" {{ "items" : [ {items} ] , "metadata" : {{"resourceVersion":"7"}} , "on": true }}"#),
        ]
    }

    #[test]
    fn a_page_reads_the_same_in_pieces_of_any_size() {
        for page in pages() {
            for size in 1..=page.len() {
                assert_eq!(read_in_pieces(page.as_bytes(), size), Some((ITEMS.map(String::from).into(), "7".into())));
            }
        }
        for empty in [r#"{"metadata":{},"items":null}"#, "{\"metadata\":{},\"items\":[]}\n", r#"{"metadata":{}}"#] {
            assert_eq!(read_in_pieces(empty.as_bytes(), 3), Some(Default::default()));
        }
    }

    #[test]
    fn a_page_cut_anywhere_is_an_error_and_so_is_anything_else() {
        for page in pages() {
            assert!((0..page.len()).all(|length| read_in_pieces(&page.as_bytes()[..length], 5).is_none()));
        }
        for other in ["[]", "{}", "<html>", r#"{"items":[]}"#, r#"{"metadata":{},"items":{}}"#, r#"{"metadata":{}}x"#] {
            assert_eq!(read_in_pieces(other.as_bytes(), 100), None, "{other}");
        }
    }

    #[test]
    fn only_the_unfinished_end_is_held() {
        let (mut page, item) = (Page::default(), format!(r#"{{"data":"{}"}},"#, "x".repeat(10_000)));
        for piece in format!(r#"{{"items":[{}"#, item.repeat(100)).as_bytes().chunks(4096) {
            page.feed(piece, &mut |_| ()).unwrap();
            assert!(page.unread.len() < 3 * item.len());
        }
    }
}
