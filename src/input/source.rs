//! Opening an input as plain bytes, whatever its compression and whether or not it can be reread.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Chain, Cursor, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::gzip::Gzip;
use crate::{Error, Job, Result, refuse};

/// Small enough to stay in the second-level cache between the read and the parse.
const BUFFER: usize = 128 << 10;
const GLANCE_BUFFER: usize = 8 << 10;

/// A file, a pipe, or standard input as `-`.
#[derive(Debug)]
pub struct Source {
    path: PathBuf,
    /// A pipe's bytes, once [`Source::rereadable`] has kept them.
    kept: Option<Vec<u8>>,
}

impl Source {
    /// An input that will be opened once.
    pub fn new(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            kept: None,
        }
    }

    /// An input that may be opened often. A pipe is drained now.
    pub fn rereadable(path: &Path, job: &Job) -> Result<Self> {
        let mut source = Self::new(path);
        if source.is_pipe()? {
            let mut bytes = Vec::new();
            Pipe::open(path, job)
                .read_to_end(&mut bytes)
                .map_err(|error| source.failed(&error))?;
            source.kept = Some(bytes);
        }
        Ok(source)
    }

    pub fn name(&self) -> String {
        if self.path == Path::new("-") {
            "standard input".into()
        } else {
            self.path.display().to_string()
        }
    }

    /// The decompressed bytes, without a byte-order mark. For a `glance`, little is read ahead.
    pub fn open<'a>(&'a self, glance: bool, job: &'a Job) -> Result<impl BufRead + 'a> {
        let text = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(self.plain(glance, job)?);
        // The format is told from the first read, which must not be a short one.
        let text = with_head(text).map_err(|error| self.failed(&error))?;
        let capacity = if glance { GLANCE_BUFFER } else { BUFFER };
        Ok(BufReader::with_capacity(capacity, text))
    }

    /// All the decompressed bytes, as they are: for tables, which may be binary.
    pub fn bytes(&self, job: &Job) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = self.plain(false, job)?.read_to_end(&mut bytes);
        read.map(|_| bytes).map_err(|error| self.failed(&error))
    }

    fn plain<'a>(&'a self, glance: bool, job: &'a Job) -> Result<Box<dyn Read + 'a>> {
        let raw: Box<dyn Read + 'a> = match &self.kept {
            Some(bytes) => Box::new(bytes.as_slice()),
            None if self.is_pipe()? => Box::new(Pipe::open(&self.path, job)),
            None => Box::new(File::open(&self.path).map_err(|error| self.failed(&error))?),
        };
        decompress(raw, glance).map_err(|error| self.failed(&error))
    }

    /// Explains a failure to open or read this input.
    pub fn failed(&self, error: &io::Error) -> Error {
        let name = self.name();
        Error::Input(match (error.kind(), error.raw_os_error()) {
            (io::ErrorKind::NotFound, _) => format!("{name}: no such file. Check the path."),
            (_, Some(_)) => {
                format!("{name}: cannot read it: {error}. Check the path and its permissions.")
            }
            _ => format!(
                "{name}: the compressed data is truncated or damaged ({error}). Copy or download the file again."
            ),
        })
    }

    fn is_pipe(&self) -> Result<bool> {
        if self.path == Path::new("-") {
            if io::stdin().is_terminal() {
                refuse!(
                    "standard input is a terminal. Pipe sequences in, or name a file in place of -."
                );
            }
            return Ok(true);
        }
        let kind = self.path.metadata().map_err(|error| self.failed(&error))?;
        Ok(!kind.is_file() && !kind.is_dir())
    }
}

/// The same bytes, with the first few already in hand.
fn with_head<R: Read>(mut input: R) -> io::Result<Chain<Cursor<Vec<u8>>, R>> {
    let mut head = Vec::with_capacity(8);
    input.by_ref().take(8).read_to_end(&mut head)?;
    Ok(Cursor::new(head).chain(input))
}

/// Tells the compression by its magic bytes. Every decoder reads on through several members.
fn decompress<'a>(raw: Box<dyn Read + 'a>, glance: bool) -> io::Result<Box<dyn Read + 'a>> {
    let whole = with_head(raw)?;
    let magic = whole.get_ref().0.get_ref().clone();
    Ok(match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(Gzip::new(whole, glance)),
        // pzstd opens with a skippable frame.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            let mut decoder = zstd::Decoder::new(whole)?;
            decoder.window_log_max(31)?; // Files made with `zstd --long`.
            Box::new(decoder)
        }
        [b'B', b'Z', b'h', ..] => Box::new(bzip2::read::MultiBzDecoder::new(whole)),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
            Box::new(liblzma::read::XzDecoder::new_multi_decoder(whole))
        }
        _ => Box::new(whole),
    })
}

/// A pipe read by a thread of its own, so that a silent writer cannot hold up Ctrl-C.
struct Pipe<'a> {
    chunks: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
    job: &'a Job,
}

impl<'a> Pipe<'a> {
    fn open(path: &Path, job: &'a Job) -> Self {
        let (sender, chunks) = sync_channel(8);
        let path = path.to_owned();
        std::thread::spawn(move || {
            let pump = || -> io::Result<()> {
                let mut pipe: Box<dyn Read> = if path == Path::new("-") {
                    Box::new(io::stdin())
                } else {
                    Box::new(File::open(&path)?)
                };
                loop {
                    let mut chunk = Vec::with_capacity(BUFFER);
                    let n = pipe.by_ref().take(BUFFER as u64).read_to_end(&mut chunk)?;
                    if n == 0 || sender.send(Ok(chunk)).is_err() {
                        return Ok(());
                    }
                }
            };
            pump().or_else(|error| sender.send(Err(error)))
        });
        Self {
            chunks,
            current: Cursor::default(),
            job,
        }
    }
}

impl Read for Pipe<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.fill_buf()?.is_empty() {
            self.job.check().map_err(io::Error::other)?;
            match self.chunks.recv_timeout(Duration::from_millis(100)) {
                Ok(chunk) => self.current = Cursor::new(chunk?),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        self.current.read(buffer)
    }
}
