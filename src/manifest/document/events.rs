//! A safe stream of libyaml's events. `serde_yaml` has the same parser, but reads to the end before it applies a
//! limit, and gives no positions. `serde-saphyr` gives both, but reads released manifests differently: `0600` and `1_000`
//! become numbers, and a block at the end of a file gains a line feed.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use anyhow::{Result, bail};
use libyaml_rs as sys;

pub struct Event {
    pub kind: Kind,
    /// In bytes.
    pub span: Range<usize>,
    pub line: u64,
    pub anchor: Option<String>,
    pub tag: Option<String>,
}

#[derive(PartialEq)]
pub enum Kind {
    Scalar {
        text: String,
        is_plain: bool,
    },
    Alias(String),
    Sequence,
    Mapping,
    /// Of a sequence, a mapping or the text.
    End,
    /// Between documents.
    Boundary,
}

pub struct Events<'a> {
    /// Boxed, because it points to itself.
    parser: *mut sys::yaml_parser_t,
    text: PhantomData<&'a str>,
}

impl<'a> Events<'a> {
    pub fn of(text: &'a str) -> Events<'a> {
        let parser = Box::into_raw(Box::<sys::yaml_parser_t>::new_uninit()).cast();
        // SAFETY: the parser is initialised first, never moves, and does not outlive `text`.
        unsafe {
            assert!(sys::yaml_parser_initialize(parser).ok, "there is memory for a parser");
            sys::yaml_parser_set_encoding(parser, sys::YAML_UTF8_ENCODING);
            sys::yaml_parser_set_input_string(parser, text.as_ptr(), text.len() as u64);
        }
        Events { parser, text: PhantomData }
    }

    pub fn read(&mut self) -> Result<Event> {
        let mut raw = MaybeUninit::uninit();
        // SAFETY: a parse that succeeds fills the event, which is copied before it is freed.
        unsafe {
            if !sys::yaml_parser_parse(self.parser, raw.as_mut_ptr()).ok {
                let parser = &*self.parser;
                let (problem, mark) = (owned(parser.problem.cast()).unwrap_or_default(), parser.problem_mark);
                if parser.error == sys::YAML_READER_ERROR {
                    bail!("{problem} at byte {}", parser.problem_offset);
                }
                let within = owned(parser.context.cast())
                    .map(|context| format!(", {context} that starts on line {}", parser.context_mark.line + 1));
                bail!("{problem} at line {} column {}{}", mark.line + 1, mark.column + 1, within.unwrap_or_default());
            }
            let event = copy(raw.assume_init_ref());
            sys::yaml_event_delete(raw.as_mut_ptr());
            Ok(event)
        }
    }
}

impl Drop for Events<'_> {
    fn drop(&mut self) {
        // SAFETY: `of` made it from a box, and nothing uses it after this.
        unsafe {
            sys::yaml_parser_delete(self.parser);
            drop(Box::from_raw(self.parser.cast::<MaybeUninit<sys::yaml_parser_t>>()));
        }
    }
}

/// `raw` must be as the parser filled it.
unsafe fn copy(raw: &sys::yaml_event_t) -> Event {
    // SAFETY: the event's type says which member of its union is set.
    unsafe {
        let (kind, anchor, tag) = match raw.type_ {
            sys::YAML_SCALAR_EVENT => {
                let scalar = raw.data.scalar;
                let text = String::from_utf8_lossy(std::slice::from_raw_parts(scalar.value, scalar.length as usize));
                let is_plain = scalar.style == sys::YAML_PLAIN_SCALAR_STYLE;
                (Kind::Scalar { text: text.into_owned(), is_plain }, owned(scalar.anchor), owned(scalar.tag))
            }
            sys::YAML_SEQUENCE_START_EVENT => {
                (Kind::Sequence, owned(raw.data.sequence_start.anchor), owned(raw.data.sequence_start.tag))
            }
            sys::YAML_MAPPING_START_EVENT => {
                (Kind::Mapping, owned(raw.data.mapping_start.anchor), owned(raw.data.mapping_start.tag))
            }
            sys::YAML_ALIAS_EVENT => (Kind::Alias(owned(raw.data.alias.anchor).unwrap_or_default()), None, None),
            sys::YAML_STREAM_START_EVENT | sys::YAML_DOCUMENT_START_EVENT | sys::YAML_DOCUMENT_END_EVENT => {
                (Kind::Boundary, None, None)
            }
            _ => (Kind::End, None, None),
        };
        let span = raw.start_mark.index as usize..raw.end_mark.index as usize;
        Event { kind, span, line: raw.start_mark.line + 1, anchor, tag }
    }
}

/// `text` must be null or end in a NUL.
unsafe fn owned(text: *const u8) -> Option<String> {
    // SAFETY: as the caller promised.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text.cast::<c_char>()) }.to_string_lossy().into_owned())
}
