//! Motifs and backgrounds for Python.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::run::{run, run_reporting};
use super::samples::PySamples;
use crate::input::Samples;
use crate::motif::{self, Design, Known, Library, Options};

/// Samples decoded at once for counting, so that memory does not grow with a cohort of genomes.
const BATCH: usize = 64;

type Array<'py, T> = Bound<'py, PyArray1<T>>;

#[pyfunction]
fn shuffle_samples(
    py: Python<'_>,
    samples: &PySamples,
    seed: u64,
    threads: usize,
) -> PyResult<PySamples> {
    run(py, threads, |job| {
        let mut codes = samples.0.codes(job)?;
        motif::shuffle_all(&mut codes, seed, job)?;
        let names = samples.0.names().into_iter().map(|name| name + "_shuffled");
        Ok(PySamples(Samples::from_codes(names.collect(), &codes)))
    })
}

#[pyfunction]
fn count_gc<'py>(
    py: Python<'py>,
    samples: &PySamples,
    rows: Vec<usize>,
    threads: usize,
) -> PyResult<(Array<'py, u64>, Array<'py, u64>)> {
    let (gc, bases) = run(py, threads, |job| {
        let mut counts = (Vec::new(), Vec::new());
        for batch in rows.chunks(BATCH) {
            let codes = samples.0.select(batch).codes(job)?;
            counts.extend(codes.iter().map(|codes| motif::count_gc(codes)));
        }
        Ok(counts)
    })?;
    Ok((gc.into_pyarray(py), bases.into_pyarray(py)))
}

#[pyfunction]
fn fingerprints<'py>(
    py: Python<'py>,
    samples: &PySamples,
    of_names: bool,
    threads: usize,
) -> PyResult<Array<'py, u32>> {
    let sums = run(py, threads, |job| {
        let rows = 0..samples.0.len();
        if of_names {
            let sum = |row| crc32fast::hash(samples.0.name(row).as_bytes());
            return Ok(rows.map(sum).collect());
        }
        let mut sums = Vec::new();
        for batch in Vec::from_iter(rows).chunks(BATCH) {
            let texts = samples.0.select(batch).codes(job)?;
            sums.extend(texts.iter().map(|text| crc32fast::hash(text)));
        }
        Ok(sums)
    })?;
    Ok(sums.into_pyarray(py))
}

type Contigs = Vec<(String, usize)>;

#[pyfunction]
fn read_windows(
    py: Python<'_>,
    path: PathBuf,
    contigs: Vec<String>,
    windows: PyReadonlyArray2<'_, u64>,
    threads: usize,
) -> PyResult<(PySamples, Contigs, bool)> {
    let rows = windows.as_slice()?;
    let cut = run(py, threads, |job| {
        let windows: Vec<_> = (rows.chunks_exact(3))
            .map(|row| (&*contigs[row[0] as usize], row[1] as usize..row[2] as usize))
            .collect();
        motif::read_windows(&path, &windows, job)
    })?;
    Ok((PySamples(cut.windows), cut.contigs, cut.indexed))
}

#[pyclass(module = "kmerit._core", frozen)]
struct Motif(motif::Motif);

#[pymethods]
impl Motif {
    #[getter]
    fn counts(&self) -> Vec<[u32; 4]> {
        self.0.counts.clone()
    }

    #[getter]
    fn cell(&self) -> [u32; 2] {
        self.0.cell
    }

    #[getter]
    fn held_out_cell(&self) -> [u32; 2] {
        self.0.held_out_cell
    }

    #[getter]
    fn score(&self) -> f64 {
        self.0.score
    }

    #[getter]
    fn log10_p(&self) -> f64 {
        self.0.log10_p
    }

    #[getter]
    fn homer_threshold(&self) -> f64 {
        self.0.homer_threshold
    }

    fn sites<'py>(
        &self,
        py: Python<'py>,
    ) -> (
        Array<'py, usize>,
        Array<'py, u32>,
        Array<'py, bool>,
        Array<'py, f64>,
    ) {
        let sites = || self.0.sites.iter();
        (
            PyArray1::from_iter(py, sites().map(|site| site.row)),
            PyArray1::from_iter(py, sites().map(|site| site.start)),
            PyArray1::from_iter(py, sites().map(|site| site.reverse)),
            PyArray1::from_iter(py, sites().map(|site| site.log_odds)),
        )
    }
}

#[pyclass(module = "kmerit._core", frozen, get_all)]
struct MotifFindings {
    motifs: Vec<Py<Motif>>,
    tried: usize,
    counted: Vec<bool>,
    background: [f64; 4],
}

#[pyfunction]
#[pyo3(signature = (samples, in_a, sources, units, redundant, *, top, max_p, stranded, seed, threads, progress))]
#[expect(clippy::too_many_arguments)]
fn find_motifs(
    py: Python<'_>,
    samples: &PySamples,
    in_a: Vec<bool>,
    sources: Vec<usize>,
    units: Vec<usize>,
    redundant: Vec<bool>,
    top: usize,
    max_p: f64,
    stranded: bool,
    seed: u64,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<MotifFindings> {
    if [in_a.len(), sources.len(), units.len(), redundant.len()] != [samples.0.len(); 4] {
        return Err(PyValueError::new_err(
            "each sample needs an entry in each list",
        ));
    }
    let design = Design {
        in_a: &in_a,
        sources: &sources,
        units: &units,
        redundant: &redundant,
    };
    let options = Options {
        top,
        max_p,
        stranded,
        seed,
    };
    let found = run_reporting(py, threads, progress, |job| {
        motif::find_motifs(samples.0.codes(job)?, &design, &options, job)
    })?;
    Ok(MotifFindings {
        motifs: (found.motifs.into_iter())
            .map(|motif| Py::new(py, Motif(motif)))
            .collect::<PyResult<_>>()?,
        tried: found.tried,
        counted: found.counted,
        background: found.background,
    })
}

type Sites<'py> = (
    Array<'py, u32>,
    Array<'py, u32>,
    Array<'py, u64>,
    Array<'py, bool>,
    Array<'py, u32>,
    Vec<String>,
);

#[pyfunction]
#[pyo3(signature = (samples, motifs, *, stranded, spell, threads, progress))]
fn find_sites<'py>(
    py: Python<'py>,
    samples: &PySamples,
    motifs: Vec<(Vec<[u32; 4]>, u32)>,
    stranded: bool,
    spell: bool,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<Sites<'py>> {
    let widths: Vec<usize> = motifs.iter().map(|(weights, _)| weights.len()).collect();
    let motifs: Vec<Known> = (motifs.into_iter())
        .map(|(weights, threshold)| Known { weights, threshold })
        .collect();
    let (hits, words) = run_reporting(py, threads, progress, |job| {
        let hits = Library::new(&motifs, stranded).scan(&samples.0, job)?;
        let spelled = if spell { &hits[..] } else { &[] };
        let words = Library::spell(spelled, &widths, &samples.0, job)?;
        Ok((hits, words))
    })?;
    Ok((
        PyArray1::from_iter(py, hits.iter().map(|hit| hit.motif)),
        PyArray1::from_iter(py, hits.iter().map(|hit| hit.row)),
        PyArray1::from_iter(py, hits.iter().map(|hit| hit.start)),
        PyArray1::from_iter(py, hits.iter().map(|hit| hit.reverse)),
        PyArray1::from_iter(py, hits.iter().map(|hit| hit.score)),
        words,
    ))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Motif>()?;
    module.add_class::<MotifFindings>()?;
    module.add_function(wrap_pyfunction!(count_gc, module)?)?;
    module.add_function(wrap_pyfunction!(find_motifs, module)?)?;
    module.add_function(wrap_pyfunction!(find_sites, module)?)?;
    module.add_function(wrap_pyfunction!(fingerprints, module)?)?;
    module.add_function(wrap_pyfunction!(read_windows, module)?)?;
    module.add_function(wrap_pyfunction!(shuffle_samples, module)?)
}
