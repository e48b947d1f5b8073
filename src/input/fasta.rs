//! FASTA, parsed and packed in one pass.
//!
//! A parser that hands out records or lines costs more than all the rest of a genome scan.

use std::io::BufRead;

use super::records::{Pause, Reader, Records, stray};
use crate::Result;

const BYTE_ORDER_MARK: [u8; 3] = [0xef, 0xbb, 0xbf];

/// Reads from the first `>` to the end.
pub fn read(reader: &mut Reader<impl BufRead>, records: &mut Records, pause: Pause) -> Result<()> {
    let mut header = Vec::new();
    reader.read_line(&mut header)?;
    loop {
        let text = reader.peek()?;
        if text.is_empty() {
            records.close_with_header(&header[1..]);
            return Ok(());
        }
        let (used, lines) = records.extend(text);
        let next = text.get(used).copied();
        reader.input.consume(used);
        reader.line += lines;
        match next {
            // Also in mid-line, where `cat` leaves it after a file with no final newline.
            Some(b'>') => {
                records.close_with_header(&header[1..]);
                reader.read_line(&mut header)?;
            }
            Some(b';') => drop(reader.read_line(&mut Vec::new())?),
            // `cat` leaves these between files too.
            Some(0xef) => {
                let mut mark = [0; 3];
                if reader.input.read_exact(&mut mark).is_err() || mark != BYTE_ORDER_MARK {
                    return Err(reader.fault(reader.line, &stray(0xef)));
                }
            }
            Some(byte) => return Err(reader.fault(reader.line, &stray(byte))),
            None if pause(records)?.is_break() => return Ok(()),
            None => {}
        }
    }
}
