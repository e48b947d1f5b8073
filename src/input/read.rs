//! Reading an input of either format: which one it is, and what to say if it is neither.

use std::io::BufRead;

use super::records::{Pause, Reader, Records};
use super::source::Source;
use super::{fasta, fastq};
use crate::{Job, Result, refuse};

impl Records {
    /// Appends the records of a FASTA or FASTQ input. Bases below `min_quality` become breaks.
    pub fn read(
        &mut self,
        source: &Source,
        min_quality: u8,
        job: &Job,
        pause: Pause,
    ) -> Result<()> {
        let mut reader = Reader {
            input: source.open(self.is_glance, job)?,
            source,
            line: 1,
        };
        let name = source.name();
        let pause: Pause = &mut |records| {
            job.check()?;
            if records.letters() > 10_000 {
                records.check_is_dna(&name)?;
            }
            pause(records)
        };
        match reader.skip_preamble()? {
            b'>' => fasta::read(&mut reader, self, pause)?,
            _ => fastq::read(&mut reader, self, min_quality, pause)?,
        }
        self.check_is_dna(&name)
    }
}

impl<R: BufRead> Reader<'_, R> {
    /// Skips blank lines and comments. Returns the `>` or `@` that opens the first record.
    fn skip_preamble(&mut self) -> Result<u8> {
        let name = self.source.name();
        loop {
            let what = match self.peek()? {
                [] => refuse!(
                    "{name}: the file is empty. Give a FASTA or FASTQ file with at least one record."
                ),
                [b' ' | b'\t', ..] => {
                    self.input.consume(1);
                    continue;
                }
                [b'\n' | b'\r' | b';' | b'#', ..] => {
                    self.read_line(&mut Vec::new())?;
                    continue;
                }
                [b'@', b'H', b'D', b'\t', ..] | [b'@', b'S', b'Q', b'\t', ..] => {
                    "SAM. Convert it with `samtools fastq`"
                }
                [first @ (b'>' | b'@'), ..] => return Ok(*first),
                [b'B', b'A', b'M', 1, ..] | [b'C', b'R', b'A', b'M', ..] => {
                    "BAM or CRAM. Convert it with `samtools fastq`"
                }
                head if head.starts_with(b"KMERITIX") || head.starts_with(b"kmerit m") => {
                    "an index. Give it as the only input, or add to it with `kmerit index --append`"
                }
                [b'L', b'O', b'C', b'U', b'S', ..] => "GenBank. Convert it to FASTA",
                [b'I', b'D', b' ', b' ', ..] => "EMBL. Convert it to FASTA",
                [b'P', b'K', 3, 4, ..] => {
                    "a zip archive or a spreadsheet. Unpack it, or give a FASTA file"
                }
                _ => "something else. A record starts with a header line such as >name",
            };
            return Err(self.fault(
                self.line,
                &format!("expected FASTA or FASTQ, but this is {what}."),
            ));
        }
    }
}
