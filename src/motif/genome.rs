//! Windows of a genome: by seeking where the FASTA has an index, else in one pass over it.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::ops::{ControlFlow, Range};
use std::path::Path;

use noodles_fasta::fai;
use noodles_fasta::io::{BufReader, indexed_reader};

use super::BREAK;
use crate::input::{Records, Samples, Source};
use crate::{Job, Result};

/// More text than this between two records means that an index is another file's.
const LONGEST_HEADER: u64 = 1 << 16;

pub struct Cuttings {
    /// In the order asked for. What lies outside the genome is missing from them.
    pub windows: Samples,
    /// The name and the length of every contig.
    pub contigs: Vec<(String, usize)>,
    pub indexed: bool,
}

/// For each contig, its windows from left to right, each with its place in the request.
type Wanted<'a> = BTreeMap<&'a str, Vec<(Range<usize>, usize)>>;

pub fn read_windows(path: &Path, windows: &[(&str, Range<usize>)], job: &Job) -> Result<Cuttings> {
    let mut wanted = Wanted::new();
    for (row, (contig, range)) in windows.iter().enumerate() {
        wanted.entry(contig).or_default().push((range.clone(), row));
    }
    for windows in wanted.values_mut() {
        windows.sort_by_key(|(range, _)| range.start);
    }
    let fresh = || Cutter::new(&wanted, windows.len());
    // An index that is absent, damaged or stale costs only time: the pass gives the same windows.
    match seek(path, fresh(), job) {
        Ok(cutter) => Ok(cutter.finish(true)),
        Err(_) => Ok(stream(path, fresh(), job)?.finish(false)),
    }
}

struct Cutter<'a> {
    wanted: &'a Wanted<'a>,
    contigs: Vec<(String, usize)>,
    /// The first is empty, and stands for the windows of contigs that the genome lacks.
    records: Records,
    record_of_row: Vec<usize>,
}

impl<'a> Cutter<'a> {
    fn new(wanted: &'a Wanted<'a>, count: usize) -> Self {
        let mut records = Records::default();
        records.close(b"");
        Self {
            wanted,
            contigs: Vec::new(),
            records,
            record_of_row: vec![0; count],
        }
    }

    /// `codes` reads a range, which is never empty, of the contig.
    fn cut<E>(
        &mut self,
        name: String,
        length: usize,
        mut codes: impl FnMut(Range<usize>) -> std::result::Result<Vec<u8>, E>,
    ) -> std::result::Result<(), E> {
        for (range, row) in self.wanted.get(name.as_str()).into_iter().flatten() {
            let range = range.start..range.end.min(length);
            if !range.is_empty() {
                for code in codes(range)? {
                    self.records.bases.push_code(code);
                }
                self.record_of_row[*row] = self.records.len();
                self.records.close(b"");
            }
        }
        self.contigs.push((name, length));
        Ok(())
    }

    fn finish(self, indexed: bool) -> Cuttings {
        Cuttings {
            windows: Samples::from(self.records).select(&self.record_of_row),
            contigs: self.contigs,
            indexed,
        }
    }
}

/// Holds one contig at a time, at three bits a base.
fn stream<'a>(path: &Path, mut cutter: Cutter<'a>, job: &Job) -> Result<Cutter<'a>> {
    let mut drain = |records: &mut Records| -> Result<ControlFlow<()>> {
        let mut open_from = 0;
        for record in 0..records.len() {
            let Range { start, end } = records.range(record);
            cutter.cut(records.name(record).into(), end - start, |range| {
                Result::Ok(records.bases.codes(start + range.start..start + range.end))
            })?;
            open_from = end + 1;
        }
        if open_from > 0 {
            let open = records.bases.codes(open_from..records.bases.len());
            records.clear();
            open.into_iter().for_each(|c| records.bases.push_code(c));
        }
        Ok(ControlFlow::Continue(()))
    };
    let mut records = Records::default();
    records.read(&Source::new(path), 0, job, &mut drain)?;
    let _ = drain(&mut records)?;
    Ok(cutter)
}

fn seek<'a>(path: &Path, mut cutter: Cutter<'a>, job: &Job) -> io::Result<Cutter<'a>> {
    let reader = indexed_reader::Builder::default().build_from_path(path)?;
    let index: Vec<fai::Record> = reader.index().clone().into();
    let input = reader.into_inner();
    let block = match input {
        BufReader::Bgzf(_) => 1 << 16,
        BufReader::Uncompressed(_) => 1 << 13,
    };
    let mut text = Text {
        input,
        block,
        at: 0,
    };
    text.check(&index)?;
    for contig in &index {
        let length = contig.length() as usize;
        cutter.cut(contig.name().to_string(), length, |range| {
            job.check().map_err(io::Error::other)?;
            let letters =
                text.read(offset(contig, range.start)..offset(contig, range.end - 1) + 1)?;
            let codes: Vec<u8> = letters.into_iter().filter_map(code).collect();
            require(codes.len() == range.len()).map(|()| codes)
        })?;
    }
    Ok(cutter)
}

/// Where a base lies in the uncompressed file.
fn offset(contig: &fai::Record, base: usize) -> u64 {
    let (base, per_line) = (base as u64, contig.line_base_count().get());
    (base / per_line)
        .saturating_mul(contig.line_width().get())
        .saturating_add(contig.position())
        .saturating_add(base % per_line)
        .min(i64::MAX as u64)
}

fn code(letter: u8) -> Option<u8> {
    const CODES: [u8; 256] = {
        let (mut codes, mut at) = ([BREAK; 256], 0);
        while at < 10 {
            codes[b"AaCcGgTtUu"[at] as usize] = [0, 1, 2, 3, 3][at / 2];
            at += 1;
        }
        codes
    };
    letter
        .is_ascii_alphabetic()
        .then(|| CODES[usize::from(letter)])
}

fn require(holds: bool) -> io::Result<()> {
    holds.then_some(()).ok_or(io::ErrorKind::InvalidData.into())
}

struct Text<R> {
    input: R,
    /// A seek drops a buffer of this size, so shorter hops are read through.
    block: u64,
    at: u64,
}

impl<R: BufRead + Seek> Text<R> {
    fn read(&mut self, range: Range<u64>) -> io::Result<Vec<u8>> {
        match range.start.checked_sub(self.at) {
            Some(hop) if hop < self.block => {
                io::copy(&mut self.input.by_ref().take(hop), &mut io::sink())?
            }
            _ => self.input.seek(SeekFrom::Start(range.start))?,
        };
        let mut bytes = Vec::with_capacity((range.end - range.start).min(1 << 20) as usize);
        let mut wanted = self.input.by_ref().take(range.end - range.start);
        self.at = range.start + wanted.read_to_end(&mut bytes)? as u64;
        Ok(bytes)
    }

    /// Fails unless every contig starts and ends where the index says.
    fn check(&mut self, index: &[fai::Record]) -> io::Result<()> {
        let mut end = 0;
        for contig in index {
            require(
                (end..end + LONGEST_HEADER).contains(&contig.position()) && contig.length() > 0,
            )?;
            let header = self.read(end..contig.position())?;
            let name = header.trim_ascii().strip_prefix(b">").unwrap_or(b"");
            let name = name.split(u8::is_ascii_whitespace).next();
            require(header.ends_with(b"\n") && name == Some(contig.name().as_ref()))?;
            // The width of the lines shows in where the first one ends.
            let first_line = contig.line_base_count().get().min(contig.length());
            for bases in [first_line, contig.length()] {
                end = offset(contig, bases as usize - 1) + 1;
                let edge = self.read(end - 1..end + 1)?;
                require(matches!(
                    edge[..],
                    [b'A'..=b'z'] | [b'A'..=b'z', b'\r' | b'\n']
                ))?;
            }
        }
        let rest = self.read(end.saturating_sub(1)..end + LONGEST_HEADER)?;
        require(end > 0 && rest.trim_ascii().len() == 1)
    }
}
