//! `Index` and the direct word tables for Python.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use super::patterns::{PyPatterns, matrix};
use super::run::{guarded, run, run_reporting};
use super::samples::PySamples;
use crate::index::{self, Index, ReadFilter, Shape};
use crate::scan;

type Vector<'py, T> = Bound<'py, PyArray1<T>>;

#[pyclass(name = "Index", module = "kmerit._core", frozen)]
pub struct PyIndex(pub Index);

#[pymethods]
impl PyIndex {
    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| guarded(|| Index::open(&path).map(Self)))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        Ok(py.detach(|| guarded(|| Ok(self.0.save(&path))))??)
    }

    #[staticmethod]
    fn concat(parts: Vec<Py<Self>>) -> PyResult<Self> {
        let parts: Vec<&Index> = parts.iter().map(|part| &part.get().0).collect();
        guarded(|| Index::concat(&parts).map(Self))
    }

    fn subset(&self, py: Python<'_>, ids: PyReadonlyArray1<u32>) -> PyResult<Self> {
        let ids = ids.as_array().to_vec();
        py.detach(|| guarded(|| self.0.subset(&ids).map(Self)))
    }

    #[getter]
    fn k(&self) -> usize {
        self.0.shape.k
    }

    #[getter]
    fn stranded(&self) -> bool {
        self.0.shape.stranded
    }

    #[getter]
    fn patterns(&self) -> PyPatterns {
        PyPatterns(self.0.patterns.clone())
    }

    fn names(&self) -> Vec<String> {
        self.0.names.clone()
    }

    fn depths<'py>(&self, py: Python<'py>) -> Vector<'py, u32> {
        PyArray1::from_iter(py, self.0.facts.iter().map(|facts| facts.min_depth as u32))
    }

    fn sample_letters<'py>(&self, py: Python<'py>) -> Vector<'py, u64> {
        PyArray1::from_iter(py, self.0.facts.iter().map(|facts| facts.letters))
    }

    fn sample_kmers<'py>(&self, py: Python<'py>) -> Vector<'py, u64> {
        PyArray1::from_iter(py, self.0.facts.iter().map(|facts| facts.kmers))
    }

    fn pattern_kmers<'py>(&self, py: Python<'py>) -> Vector<'py, u64> {
        self.0.pattern_kmers().into_pyarray(py)
    }

    fn spell<'py>(
        &self,
        py: Python<'py>,
        ids: PyReadonlyArray1<u32>,
        levels: PyReadonlyArray1<u32>,
        mask: Option<PyReadonlyArray1<u64>>,
        top: usize,
        threads: usize,
    ) -> PyResult<(Vec<Bound<'py, PyString>>, Vector<'py, u32>)> {
        let (ids, levels) = (ids.as_array().to_vec(), levels.as_array().to_vec());
        let mask = mask.map(|mask| mask.as_array().to_vec());
        let top = if top == 0 { usize::MAX } else { top };
        let rows = run(py, threads, |job| {
            scan::spell(&self.0, &ids, &levels, mask.as_deref(), top, job)
        })?;
        let choices = PyArray1::from_iter(py, rows.iter().map(|row| row.choice));
        let features = rows
            .into_iter()
            .map(|row| PyString::from_bytes(py, &row.feature));
        Ok((features.collect::<PyResult<_>>()?, choices))
    }

    fn query<'py>(
        &self,
        py: Python<'py>,
        sequences: &PySamples,
        threads: usize,
    ) -> PyResult<(Bound<'py, PyArray2<u64>>, Vector<'py, u64>)> {
        let answers = run(py, threads, |job| self.0.query(&sequences.0, job))?;
        let rows = answers
            .iter()
            .flat_map(|answer| &answer.row)
            .copied()
            .collect();
        let found = PyArray1::from_iter(py, answers.iter().map(|answer| answer.found));
        Ok((
            matrix(py, rows, [answers.len(), self.0.patterns.row_len()])?,
            found,
        ))
    }

    fn count_shared<'py>(
        &self,
        py: Python<'py>,
        sequences: &PySamples,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray2<u64>>> {
        let counts = run(py, threads, |job| self.0.count_shared(&sequences.0, job))?;
        let shape = [counts.len(), self.0.patterns.n_samples()];
        matrix(py, counts.concat(), shape)
    }
}

#[pyfunction]
#[allow(clippy::too_many_arguments)]
fn count_words<'py>(
    py: Python<'py>,
    samples: &PySamples,
    mask: PyReadonlyArray1<bool>,
    k: usize,
    stranded: bool,
    min_quality: u8,
    min_depth: Option<u32>,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<(Vector<'py, u32>, usize)> {
    let rows: Vec<usize> = (0..)
        .zip(mask.as_array())
        .filter_map(|(row, &chosen)| chosen.then_some(row))
        .collect();
    let filter = ReadFilter {
        min_quality,
        min_depth,
    };
    let words = run_reporting(py, threads, progress, |job| {
        index::count_words(&samples.0, &rows, Shape::new(k, stranded)?, filter, job)
    })?;
    Ok((words.counts.into_pyarray(py), words.empty))
}

#[pyfunction]
fn spell_words(codes: PyReadonlyArray1<u32>, k: usize) -> PyResult<Vec<String>> {
    guarded(|| {
        Ok(codes
            .as_array()
            .iter()
            .map(|&code| index::spell_word(code, k))
            .collect())
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_K", index::MAX_K)?;
    module.add("MAX_TABLE_K", index::MAX_TABLE_K)?;
    module.add("INDEX_MAGIC", PyBytes::new(module.py(), &index::MAGIC))?;
    module.add_class::<PyPatterns>()?;
    module.add_class::<PyIndex>()?;
    module.add_function(wrap_pyfunction!(count_words, module)?)?;
    module.add_function(wrap_pyfunction!(spell_words, module)?)
}
