//! The index file: a header, arrays that are used where they lie, and a checksum.
//!
//! `docs/reference/index-format.md` describes it. A change needs a new version and a reader for the old.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice, pod_read_unaligned};
use memmap2::{Mmap, MmapOptions};

use super::store::Store;
use super::{Index, Pattern, Patterns, SampleFacts, Shape, text};
use crate::input::Window;
use crate::{Error, Result, refuse};

#[cfg(target_endian = "big")]
compile_error!("index files are little-endian, and are mapped as they are");

pub const MAGIC: [u8; 8] = *b"KMERITIX";
const VERSION: u32 = 1;
const ALIGN: usize = 8;
const DAMAGED: &str =
    "the index is truncated or damaged. Copy it again, or rebuild it with `kmerit index`.";

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    version: u32,
    k: u16,
    stranded: u16,
    /// Bytes in each section, before padding.
    sections: [u64; 8],
}

impl Index {
    pub fn save(&self, path: &Path) -> io::Result<()> {
        let mut file = BufWriter::new(File::create(path)?);
        self.write(&mut file)?;
        file.flush()
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let names = self.names.concat();
        let name_lengths: Vec<u64> = self.names.iter().map(|name| name.len() as u64).collect();
        let sections: [&[u8]; 8] = [
            cast_slice(&name_lengths),
            names.as_bytes(),
            cast_slice(&self.facts),
            cast_slice(&self.text),
            cast_slice(&self.blocks),
            cast_slice(&self.patterns.heads),
            cast_slice(&self.patterns.lists),
            cast_slice(&self.patterns.rows),
        ];
        let header = Header {
            magic: MAGIC,
            version: VERSION,
            k: self.shape.k as u16,
            stranded: self.shape.stranded.into(),
            sections: sections.map(|section| section.len() as u64),
        };
        let mut checksum = crc32fast::Hasher::new();
        for section in std::iter::once(bytes_of(&header)).chain(sections) {
            let padding = &[0; ALIGN][..section.len().next_multiple_of(ALIGN) - section.len()];
            for bytes in [section, padding] {
                checksum.update(bytes);
                out.write_all(bytes)?;
            }
        }
        out.write_all(&checksum.finalize().to_le_bytes())
    }

    pub fn open(path: &Path) -> Result<Self> {
        Self::open_at(path, None)
    }

    /// Opens the index that fills a file, or only `bytes` of it, which must start aligned.
    pub fn open_at(path: &Path, bytes: Option<Range<u64>>) -> Result<Self> {
        let name = path.display();
        let unreadable = |error| {
            Error::Input(format!(
                "{name}: cannot open the index: {error}. Check the path."
            ))
        };
        let file = File::open(path).map_err(unreadable)?;
        let mut options = MmapOptions::new();
        if let Some(bytes) = bytes {
            if bytes.is_empty() || bytes.end > file.metadata().map_err(unreadable)?.len() {
                refuse!("{name}: {DAMAGED}");
            }
            options
                .offset(bytes.start)
                .len((bytes.end - bytes.start) as usize);
        }
        // SAFETY: the map is sound while nobody changes the file. kmerit never does: it writes a
        // new file and renames it, which leaves this one's contents as they are.
        let map = Arc::new(unsafe { options.map(&file) }.map_err(unreadable)?);
        if !map.starts_with(&MAGIC) {
            refuse!(
                "{name}: this is not a kmerit index, or its start is damaged. Build one with `kmerit index`."
            );
        }
        let header = map
            .get(..size_of::<Header>())
            .map(pod_read_unaligned::<Header>);
        if let Some(Header { version, .. }) = header.filter(|header| header.version > VERSION) {
            refuse!(
                "{name}: the index has format version {version} and this kmerit reads up to {VERSION}. Upgrade kmerit; if it is the newest, the index is damaged."
            );
        }
        match header
            .and_then(|header| Self::read(&map, header))
            .filter(Self::is_sound)
        {
            Some(index) => Ok(index),
            None => refuse!("{name}: {DAMAGED}"),
        }
    }

    /// Copies what [`write`](Self::write) made.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let copy = || {
            let mut map = MmapOptions::new().len(bytes.len()).map_anon()?;
            map.copy_from_slice(bytes);
            map.make_read_only()
        };
        let map =
            Arc::new(copy().map_err(|error| Error::Input(format!("cannot get memory: {error}.")))?);
        let header = map.get(..size_of::<Header>()).map(pod_read_unaligned);
        match header
            .and_then(|header| Self::read(&map, header))
            .filter(Self::is_sound)
        {
            Some(index) => Ok(index),
            None => refuse!("{DAMAGED}"),
        }
    }

    fn read(map: &Arc<Mmap>, header: Header) -> Option<Self> {
        let (body, checksum) = map.split_last_chunk()?;
        if crc32fast::hash(body) != u32::from_le_bytes(*checksum) {
            return None;
        }
        let mut sections = Sections {
            map,
            lengths: header.sections.into_iter(),
            at: size_of::<Header>(),
        };
        let (name_lengths, letters) = (sections.next::<u64>()?, sections.next::<u8>()?);
        let mut letters = &*letters;
        let mut name =
            |len: u64| String::from_utf8(letters.split_off(..len as usize)?.to_vec()).ok();
        let names: Vec<String> = name_lengths
            .iter()
            .map(|&len| name(len))
            .collect::<Option<_>>()?;
        let facts = sections.next::<SampleFacts>()?.to_vec();
        let (text, blocks) = (sections.next()?, sections.next()?);
        let (heads, lists, rows) = (sections.next()?, sections.next()?, sections.next()?);
        let patterns = Arc::new(Patterns {
            n_samples: names.len(),
            heads,
            lists,
            rows,
        });
        let shape = Shape::new(header.k.into(), header.stranded != 0).ok()?;
        (sections.at == body.len()).then_some(Self {
            shape,
            names,
            facts,
            patterns,
            text,
            blocks,
            table: Default::default(),
        })
    }

    /// Whether every position and number points at something, so that no use can go out of bounds.
    fn is_sound(&self) -> bool {
        let Some(len) = self.text.len().checked_sub(1).map(|words| words * 64) else {
            return false;
        };
        let mut previous_end = text::MARGIN;
        let blocks_fit = self.blocks().iter().all(|block| {
            let fits = previous_end <= block.range().start && block.start < block.end;
            previous_end = block.range().end;
            fits && previous_end + self.shape.k - 1 < len
                && (block.pattern as usize) < self.patterns.len()
        });
        let ends_are_breaks =
            len > text::MARGIN && self.text[0].ok == 0 && Window::at(&self.text, len - 1).ok == 0;
        // A copy of a pattern is looked up by its number of members, which decides its form.
        let has_its_form = |pattern| match pattern {
            Pattern::Row(row) => {
                let count: usize = row.iter().map(|word| word.count_ones() as usize).sum();
                !self.patterns.fits_list(count.min(self.names.len() - count))
            }
            Pattern::Only(_) | Pattern::AllBut(_) => true,
        };
        blocks_fit
            && ends_are_breaks
            && self.facts.len() == self.names.len()
            && self.patterns.is_sound()
            && self.patterns.iter().all(has_its_form)
    }
}

struct Sections<'a> {
    map: &'a Arc<Mmap>,
    lengths: std::array::IntoIter<u64, 8>,
    at: usize,
}

impl Sections<'_> {
    fn next<T: Pod>(&mut self) -> Option<Store<T>> {
        let bytes = self.at
            ..self
                .at
                .checked_add(usize::try_from(self.lengths.next()?).ok()?)?;
        bytemuck::try_cast_slice::<u8, T>(self.map.get(bytes.clone())?).ok()?;
        self.at = bytes.end.next_multiple_of(ALIGN);
        Some(Store::Mapped(self.map.clone(), bytes))
    }
}
