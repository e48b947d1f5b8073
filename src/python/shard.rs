//! Building within a budget, and stored parts, for Python.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use rayon::prelude::*;

use super::index::PyIndex;
use super::run::{guarded, run, run_reporting};
use super::samples::PySamples;
use crate::Result;
use crate::index::{Index, ReadFilter, Shape};
use crate::shard::{self, Bin, Gathered, Plan, Slice};

/// A file, and the offset and length of a part in it.
type Place = (PathBuf, u64, u64);

/// A file, the start and end of its slice, and its k-mers.
type PlainBin = (PathBuf, u64, u64, u64);

/// Each part's file, k-mers and bytes to scan.
type PlainParts = Vec<(PathBuf, u64, usize)>;

fn open((path, offset, len): &Place) -> Result<Index> {
    Index::open_at(path, Some(*offset..offset + len))
}

#[derive(FromPyObject)]
enum Base {
    Held(Py<PyIndex>),
    Stored(Vec<Place>),
}

#[pyfunction]
#[allow(clippy::too_many_arguments)]
fn gather(
    py: Python<'_>,
    samples: &PySamples,
    base: Base,
    shape: (usize, bool),
    filter: (u8, Option<u32>),
    shard: (u64, u64),
    must_spill: bool,
    folder: PathBuf,
    bytes: usize,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<(PyIndex, Option<Vec<PlainBin>>, u64)> {
    let plan = Plan {
        shape: Shape::new(shape.0, shape.1)?,
        filter: ReadFilter {
            min_quality: filter.0,
            min_depth: filter.1,
        },
        slice: Slice::ALL.nth(shard.0 - 1, shard.1),
        bytes,
        folder,
        must_spill,
    };
    let gathered = run_reporting(py, threads, progress, |job| match &base {
        Base::Held(index) => {
            shard::gather(&samples.0, [Ok(&index.get().0)].into_iter(), &plan, job)
        }
        Base::Stored(places) => shard::gather(&samples.0, places.iter().map(open), &plan, job),
    })?;
    let plain = |bin: Bin| (bin.path, bin.slice.start, bin.slice.end, bin.kmers);
    Ok(match gathered {
        Gathered::Whole(index) => (PyIndex(index), None, 0),
        Gathered::Spilled {
            bins,
            blank,
            digest,
        } => (
            PyIndex(blank),
            Some(bins.into_iter().map(plain).collect()),
            digest,
        ),
    })
}

#[pyfunction]
fn write_parts<'py>(
    py: Python<'py>,
    blank: &PyIndex,
    groups: Vec<(PathBuf, Vec<PlainBin>)>,
    bytes: usize,
    part_bytes: usize,
    threads: usize,
) -> PyResult<(PlainParts, Bound<'py, PyArray1<u64>>)> {
    let bin = |(path, start, end, kmers)| Bin {
        path,
        slice: Slice { start, end },
        kmers,
    };
    let (written, sample_kmers) = run(py, threads, |job| {
        let written = groups.into_par_iter().with_max_len(1).map(|(stem, bins)| {
            let bins: Vec<Bin> = bins.into_iter().map(bin).collect();
            shard::write_parts(&blank.0, &bins, &stem, bytes / threads, part_bytes, job)
        });
        let none = || (Vec::new(), vec![0; blank.0.names.len()]);
        written.try_reduce(none, |(mut parts, mut kmers), (more_parts, more_kmers)| {
            parts.extend(more_parts);
            kmers
                .iter_mut()
                .zip(more_kmers)
                .for_each(|(sum, more)| *sum += more);
            Ok((parts, kmers))
        })
    })?;
    let parts = written
        .into_iter()
        .map(|part| (part.path, part.kmers, part.scan_bytes));
    Ok((parts.collect(), sample_kmers.into_pyarray(py)))
}

#[pyfunction]
fn open_part(py: Python<'_>, place: Place) -> PyResult<PyIndex> {
    py.detach(|| guarded(|| open(&place).map(PyIndex)))
}

#[pyfunction]
fn scan_bytes(index: &PyIndex) -> usize {
    shard::scan_bytes(index.0.text(), index.0.blocks(), &index.0.patterns)
}

#[pyfunction]
fn held_bytes(index: &PyIndex) -> usize {
    size_of_val(index.0.text()) + size_of_val(index.0.blocks()) + index.0.patterns.bytes()
}

#[pyfunction]
fn index_to_bytes(index: &PyIndex) -> PyResult<Vec<u8>> {
    let mut bytes = Vec::new();
    index.0.write(&mut bytes)?;
    Ok(bytes)
}

#[pyfunction]
fn index_from_bytes(bytes: &[u8]) -> PyResult<PyIndex> {
    guarded(|| Index::from_bytes(bytes).map(PyIndex))
}

/// glibc keeps freed memory for each thread, where it counts against a budget but serves no other.
#[pyfunction]
fn release_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        // SAFETY: this is glibc's signature, and it may be called at any time from any thread.
        unsafe extern "C" {
            safe fn malloc_trim(pad: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
    }
}

/// Once it has freed a large block, glibc keeps up to 64 MB in each thread's heap, beyond the reach
/// of [`release_memory`]. Low thresholds stop that, but slow every allocation in the process.
///
/// glibc cannot be told to adjust them by itself again, so if not `small` they are set to where its
/// adjustment ends.
#[pyfunction]
fn keep_heaps_small(small: bool) {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use std::ffi::c_int;
        const TRIM_THRESHOLD: c_int = -1;
        const MMAP_THRESHOLD: c_int = -3;
        // SAFETY: this is glibc's signature, and it takes its own lock.
        unsafe extern "C" {
            safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
        }
        let threshold = if small { 1 << 20 } else { 32 << 20 };
        mallopt(TRIM_THRESHOLD, 2 * threshold);
        mallopt(MMAP_THRESHOLD, threshold);
    }
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    let _ = small;
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MINIMIZER_LEN", shard::MINIMIZER_LEN)?;
    module.add_function(wrap_pyfunction!(index_to_bytes, module)?)?;
    module.add_function(wrap_pyfunction!(index_from_bytes, module)?)?;
    module.add_function(wrap_pyfunction!(release_memory, module)?)?;
    module.add_function(wrap_pyfunction!(keep_heaps_small, module)?)?;
    module.add_function(wrap_pyfunction!(gather, module)?)?;
    module.add_function(wrap_pyfunction!(write_parts, module)?)?;
    module.add_function(wrap_pyfunction!(open_part, module)?)?;
    module.add_function(wrap_pyfunction!(held_bytes, module)?)?;
    module.add_function(wrap_pyfunction!(scan_bytes, module)?)
}
