//! FASTQ, with Phred+33 qualities. Records may be wrapped, empty or set apart by blank lines.

use std::io::BufRead;

use memchr::memchr2;

use super::records::{Pause, Reader, Records, stray};
use crate::Result;

const BASES_PER_PAUSE: usize = 1 << 16;

/// Reads from the first `@` to the end. Bases below `min_quality` become breaks.
pub fn read(
    reader: &mut Reader<impl BufRead>,
    records: &mut Records,
    min_quality: u8,
    pause: Pause,
) -> Result<()> {
    let [mut header, mut line, mut sequence, mut quality] = [const { Vec::new() }; 4];
    let mut since_pause = 0;
    records.are_reads = true;
    loop {
        let first_line = reader.line;
        let mut add = |name: &[u8], sequence: &mut [u8], quality: &[u8]| {
            since_pause += sequence.len() + 1;
            add_read(records, name, sequence, quality, min_quality)
        };
        let added = if let Some(([name, bases, quality], len)) = plain_record(reader.peek()?) {
            bases.clone_into(&mut sequence);
            let added = add(name, &mut sequence, quality);
            reader.input.consume(len);
            reader.line += 4;
            added
        } else {
            if !reader.read_line(&mut header)? {
                return Ok(());
            }
            let name = match header.trim_ascii() {
                [] => continue,
                [b'@', name @ ..] | [0xef, 0xbb, 0xbf, b'@', name @ ..] => name,
                _ => {
                    let cause =
                        "expected a FASTQ header, starting with @. Check that the file is whole.";
                    return Err(reader.fault(first_line, cause));
                }
            };
            if !read_body(reader, &mut line, &mut sequence, &mut quality)? {
                let cause = "this FASTQ record lacks its + line, or one quality per base. The file is truncated or damaged: copy it again.";
                return Err(reader.fault(first_line, cause));
            }
            add(name, &mut sequence, &quality)
        };
        added.map_err(|byte| reader.fault(first_line + 1, &stray(byte)))?;
        if since_pause >= BASES_PER_PAUSE {
            since_pause = 0;
            if pause(records)?.is_break() {
                return Ok(());
            }
        }
    }
}

/// The name, bases and qualities of the record that `text` starts with, and its length, if it is
/// as sequencers write it: four lines that end in LF, with no white space in the data.
#[inline]
fn plain_record(text: &[u8]) -> Option<([&[u8]; 3], usize)> {
    fn line(text: &[u8]) -> Option<(&[u8], &[u8])> {
        let (line, rest) = text.split_at(memchr2(b'\n', b'\r', text)?);
        Some((line, rest.strip_prefix(b"\n")?))
    }
    let (name, rest) = line(text.strip_prefix(b"@")?)?;
    let (bases, rest) = line(rest)?;
    let rest = (rest.strip_prefix(b"+\n")).or_else(|| Some(line(rest.strip_prefix(b"+")?)?.1))?;
    let (quality, rest) = line(rest)?;
    let is_trimmed = |line: &[u8]| line.trim_ascii().len() == bases.len();
    let is_plain = bases.first()?.is_ascii_alphabetic()
        && quality.len() == bases.len()
        && is_trimmed(bases)
        && is_trimmed(quality);
    is_plain.then_some(([name, bases, quality], text.len() - rest.len()))
}

/// Reads what follows a header, in any layout. Returns whether it is whole.
fn read_body(
    reader: &mut Reader<impl BufRead>,
    line: &mut Vec<u8>,
    sequence: &mut Vec<u8>,
    quality: &mut Vec<u8>,
) -> Result<bool> {
    sequence.clear();
    quality.clear();
    let mut has_separator = false;
    while !has_separator && reader.read_line(line)? {
        has_separator = line.trim_ascii().starts_with(b"+");
        if !has_separator {
            sequence.extend_from_slice(line.trim_ascii());
        }
    }
    // A quality line may start with @, so only its length tells where it ends.
    while quality.len() < sequence.len() && reader.read_line(line)? {
        quality.extend_from_slice(line.trim_ascii());
    }
    Ok(has_separator && quality.len() == sequence.len())
}

/// Fails with the first byte that is no DNA letter.
#[inline]
fn add_read(
    records: &mut Records,
    name: &[u8],
    sequence: &mut [u8],
    quality: &[u8],
    min_quality: u8,
) -> std::result::Result<(), u8> {
    if min_quality > 0 {
        for (base, &quality) in sequence.iter_mut().zip(quality) {
            let poor = (quality.saturating_sub(33) < min_quality) & base.is_ascii_alphabetic();
            *base = if poor { b'N' } else { *base };
        }
    }
    // Every place in a read has a quality, so a dot or dash is a base that was not called.
    if let Some(&byte) = sequence.get(records.extend_with(sequence, true).0) {
        return Err(byte);
    }
    records.close_with_header(name);
    Ok(())
}
