//! Named sequences in one packed text, and what every sequence format has in common.

use std::borrow::Cow;
use std::io::BufRead;
use std::ops::{ControlFlow, Range};

use super::letters;
use super::packed::Packed;
use super::source::Source;
use crate::{Error, Result, refuse};

/// Called now and then while reading, with what has been read so far. It may stop the reading.
pub type Pause<'a> = &'a mut dyn FnMut(&mut Records) -> Result<ControlFlow<()>>;

/// Sequences end to end, with a break after each so that no word spans two.
#[derive(Clone, Debug, Default)]
pub struct Records {
    pub bases: Packed,
    /// Whether any came from FASTQ.
    pub are_reads: bool,
    /// Whether alignment gaps keep their places, as unknown bases. Otherwise they are dropped.
    pub(super) keeps_gaps: bool,
    /// Whether reading will stop soon, so that it should not read far ahead.
    pub(super) is_glance: bool,
    /// Where each record ends in `bases`, and its name in `names`.
    ends: Vec<(usize, usize)>,
    names: Vec<u8>,
    /// Letters so far that only proteins use.
    amino_acids: usize,
}

impl Records {
    pub(super) fn new(keeps_gaps: bool) -> Self {
        Self {
            keeps_gaps,
            ..Self::default()
        }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Letters in all records, the open one included.
    pub fn letters(&self) -> usize {
        self.bases.len() - self.len()
    }

    pub fn clear(&mut self) {
        self.bases.clear();
        self.ends.clear();
        self.names.clear();
        (self.are_reads, self.amino_acids) = (false, 0);
    }

    pub fn range(&self, record: usize) -> Range<usize> {
        record
            .checked_sub(1)
            .map_or(0, |before| self.ends[before].0 + 1)..self.ends[record].0
    }

    pub fn name(&self, record: usize) -> Cow<'_, str> {
        let start = record
            .checked_sub(1)
            .map_or(0, |before| self.ends[before].1);
        String::from_utf8_lossy(&self.names[start..self.ends[record].1])
    }

    /// Ends the open record.
    pub fn close(&mut self, name: &[u8]) {
        self.names.extend_from_slice(name);
        self.ends.push((self.bases.len(), self.names.len()));
        self.bases.push_break();
    }

    /// Ends the open record, naming it by the first word of its header.
    pub(super) fn close_with_header(&mut self, header: &[u8]) {
        self.close(
            header
                .trim_ascii_start()
                .split(u8::is_ascii_whitespace)
                .next()
                .unwrap_or(b""),
        );
    }

    /// Adds sequence text to the open record, up to the first byte that cannot be part of one.
    /// Returns how many bytes that was, and how many of them ended a line.
    pub(super) fn extend(&mut self, text: &[u8]) -> (usize, u64) {
        self.extend_with(text, self.keeps_gaps)
    }

    /// As [`extend`](Self::extend), whatever these records otherwise do with gaps.
    pub(super) fn extend_with(&mut self, text: &[u8], keep_gaps: bool) -> (usize, u64) {
        let (mut used, mut lines) = (0, 0);
        loop {
            let (n, line_ends) = letters::pack(&text[used..], &mut self.bases);
            (used, lines) = (used + n, lines + line_ends);
            match text.get(used).map(u8::to_ascii_uppercase) {
                Some(b'-' | b'.') if keep_gaps => self.bases.push_break(),
                // Alignment gaps, white space, and the end-of-file mark of DOS.
                Some(b'-' | b'.' | b' ' | b'\t' | 0x1a) => {}
                Some(letter @ (b'A'..=b'Z' | b'*' | b'?')) => {
                    self.amino_acids += usize::from(b"EFIJLOPQZ".contains(&letter));
                    self.bases.push_break();
                }
                _ => return (used, lines),
            }
            used += 1;
        }
    }

    /// Adds a whole record given as text.
    pub fn push(&mut self, name: &str, sequence: &str) -> Result<()> {
        let (used, _) = self.extend(sequence.as_bytes());
        if let Some(stray) = sequence[used..].chars().next() {
            refuse!("sequence {name:?} holds {stray:?}, which is no DNA letter. Give bases only.");
        }
        self.close(name.as_bytes());
        Ok(())
    }

    /// Refuses proteins, a third of whose letters are no nucleotide code, but not a stray typo.
    pub(super) fn check_is_dna(&self, place: &str) -> Result<()> {
        if self.amino_acids >= 3 && self.amino_acids * 8 > self.letters() {
            refuse!(
                "{place}: this looks like protein, not DNA: it is rich in letters such as E, F, L and P. Give nucleotide sequences."
            );
        }
        Ok(())
    }
}

/// An open input that knows which line it is on.
pub(super) struct Reader<'a, R> {
    pub input: R,
    pub source: &'a Source,
    pub line: u64,
}

impl<R: BufRead> Reader<'_, R> {
    /// The bytes at hand; empty at the end.
    pub fn peek(&mut self) -> Result<&[u8]> {
        self.input
            .fill_buf()
            .map_err(|error| self.source.failed(&error))
    }

    /// Replaces `line` with the rest of the current line, which LF, CRLF or CR ends.
    /// Returns false at the end of the input.
    pub fn read_line(&mut self, line: &mut Vec<u8>) -> Result<bool> {
        line.clear();
        loop {
            let text = self.peek()?;
            if text.is_empty() {
                return Ok(!line.is_empty());
            }
            let end = memchr::memchr2(b'\n', b'\r', text);
            let used = end.map_or(text.len(), |end| end + 1);
            line.extend_from_slice(&text[..used]);
            self.input.consume(used);
            if end.is_some() {
                if line.pop() == Some(b'\r') && self.peek()?.first() == Some(&b'\n') {
                    self.input.consume(1);
                }
                self.line += 1;
                return Ok(true);
            }
        }
    }

    pub fn fault(&self, line: u64, cause: &str) -> Error {
        Error::Input(format!("{}, line {line}: {cause}", self.source.name()))
    }
}

/// The cause and remedy for a byte that cannot be part of a sequence.
pub(super) fn stray(byte: u8) -> String {
    if byte.is_ascii_graphic() {
        format!(
            "the sequence holds {:?}, which is no DNA letter. Remove it.",
            char::from(byte)
        )
    } else {
        format!(
            "the sequence holds the byte {byte:#04x}, which is no DNA letter. Save the file as plain text, or copy it again if it is damaged."
        )
    }
}
