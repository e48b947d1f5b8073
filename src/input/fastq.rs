//! FASTQ, with Phred+33 qualities. Records may be wrapped, empty or set apart by blank lines.

use std::io::BufRead;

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
        if !reader.read_line(&mut header)? {
            return Ok(());
        }
        let name = match header.trim_ascii() {
            [] => continue,
            [b'@', name @ ..] | [0xef, 0xbb, 0xbf, b'@', name @ ..] => name,
            _ => {
                return Err(reader.fault(
                    first_line,
                    "expected a FASTQ header, starting with @. Check that the file is whole.",
                ));
            }
        };
        sequence.clear();
        quality.clear();
        let mut has_separator = false;
        while !has_separator && reader.read_line(&mut line)? {
            has_separator = line.trim_ascii().starts_with(b"+");
            if !has_separator {
                sequence.extend_from_slice(line.trim_ascii());
            }
        }
        // A quality line may start with @, so only its length tells where it ends.
        while quality.len() < sequence.len() && reader.read_line(&mut line)? {
            quality.extend_from_slice(line.trim_ascii());
        }
        if !has_separator || quality.len() != sequence.len() {
            let cause = "this FASTQ record lacks its + line, or one quality per base. The file is truncated or damaged: copy it again.";
            return Err(reader.fault(first_line, cause));
        }
        for (base, &quality) in sequence.iter_mut().zip(&quality) {
            let poor = (quality.saturating_sub(33) < min_quality) & base.is_ascii_alphabetic();
            *base = if poor { b'N' } else { *base };
        }
        if let Some(&byte) = sequence.get(records.extend(&sequence).0) {
            return Err(reader.fault(first_line + 1, &stray(byte)));
        }
        records.close_with_header(name);
        since_pause += sequence.len() + 1;
        if since_pause >= BASES_PER_PAUSE {
            since_pause = 0;
            if pause(records)?.is_break() {
                return Ok(());
            }
        }
    }
}
