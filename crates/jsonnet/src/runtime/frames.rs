//! Reuses frames that nothing can point to any more, so that a long computation on few values needs little memory.
//!
//! Evaluation is pure: whatever existed before a frame can never come to refer to it. So once the work done in a frame
//! has ended with a result that holds no code, such as a number or a string, the frame is out of everyone's reach.

use std::cell::Cell;

use super::thunk::Env;
use super::{State, Value, Vm};

/// For each small number of slots, a list of unused frames, linked through their parents.
pub(super) type SpareFrames<'a> = [Cell<Option<&'a Env<'a>>>; 5];

impl<'a> Vm<'a> {
    /// A frame of empty slots.
    #[inline]
    pub(super) fn open_frame(&self, parent: &'a Env<'a>, slots: usize) -> &'a Env<'a> {
        let Some((list, frame)) = self.spare_frames.get(slots).and_then(|list| Some((list, list.get()?))) else {
            return self.arena.alloc(parent.child(self.empty_slots(slots)));
        };
        list.set(frame.parent.replace(Some(parent)));
        frame.file.set(parent.file.get());
        frame.slots.iter().for_each(|slot| slot.set(State::Empty));
        frame
    }

    /// Ends the work in a frame from [`Self::open_frame`]. `result` is all that came of it.
    #[inline]
    pub(super) fn close_frame(&self, frame: &'a Env<'a>, result: Value<'a>) {
        if !matches!(result, Value::Array(_) | Value::Object(_) | Value::Function(_))
            && let Some(list) = self.spare_frames.get(frame.slots.len())
        {
            frame.parent.set(list.replace(Some(frame)));
        }
    }
}
