//! `Patterns` for Python.

use std::sync::Arc;

use numpy::{
    Element, IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
    PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::run::{guarded, run};
use crate::index::Patterns;
use crate::scan;

pub type Matrix<'py, T> = PyResult<Bound<'py, PyArray2<T>>>;

pub fn matrix<T: Element>(py: Python<'_>, values: Vec<T>, shape: [usize; 2]) -> Matrix<'_, T> {
    values.into_pyarray(py).reshape(shape)
}

/// The values in C order, however the array is laid out.
fn flat<T: Element + Copy>(array: &PyReadonlyArray2<T>) -> Vec<T> {
    let view = array.as_array();
    view.to_slice()
        .map_or_else(|| view.iter().copied().collect(), <[T]>::to_vec)
}

fn expect_size(what: &str, size: usize, expected: usize) -> PyResult<()> {
    if size != expected {
        return Err(PyValueError::new_err(format!(
            "{what}: expected {expected}, got {size}"
        )));
    }
    Ok(())
}

/// The values of an array that is too large to copy, and so must be in C order.
fn borrowed<'a, T: Element>(array: &'a PyReadonlyArray2<T>) -> PyResult<&'a [T]> {
    let values = array.as_array().to_slice();
    values.ok_or_else(|| PyValueError::new_err("expected an array in C order"))
}

#[pyclass(name = "Patterns", module = "kmerit._core", frozen)]
pub struct PyPatterns(pub Arc<Patterns>);

#[pymethods]
impl PyPatterns {
    #[staticmethod]
    fn from_rows(rows: PyReadonlyArray2<u64>, n_samples: usize) -> PyResult<Self> {
        expect_size("words per row", rows.shape()[1], n_samples.div_ceil(64))?;
        let words = flat(&rows);
        guarded(|| {
            Ok(Self(
                Patterns::from_rows(words.chunks(rows.shape()[1].max(1)), n_samples).into(),
            ))
        })
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn rows<'py>(&self, py: Python<'py>, ids: PyReadonlyArray1<u32>) -> Matrix<'py, u64> {
        let (ids, width) = (ids.as_array(), self.0.row_len());
        let mut rows = vec![0; ids.len() * width];
        guarded(|| {
            rows.chunks_mut(width.max(1))
                .zip(ids)
                .for_each(|(row, &id)| self.0.write_row(id, row));
            Ok(())
        })?;
        matrix(py, rows, [ids.len(), width])
    }

    fn count<'py>(
        &self,
        py: Python<'py>,
        masks: PyReadonlyArray2<u64>,
        threads: usize,
    ) -> Matrix<'py, u32> {
        expect_size("words per mask", masks.shape()[1], self.0.row_len())?;
        let words = flat(&masks);
        let masks: Vec<&[u64]> = words.chunks(self.0.row_len().max(1)).collect();
        let counts = run(py, threads, |job| scan::count(&self.0, &masks, job))?;
        matrix(py, counts, [masks.len(), self.0.len()])
    }

    fn groups<'py>(
        &self,
        py: Python<'py>,
        ids: PyReadonlyArray1<u32>,
        mask: PyReadonlyArray1<u64>,
    ) -> PyResult<Bound<'py, PyArray1<u32>>> {
        let (ids, mask) = (ids.as_array().to_vec(), mask.as_array().to_vec());
        Ok(guarded(|| Ok(scan::groups(&self.0, &ids, &mask)))?.into_pyarray(py))
    }

    fn sums<'py>(
        &self,
        py: Python<'py>,
        ids: PyReadonlyArray1<u32>,
        values: PyReadonlyArray2<f64>,
        threads: usize,
    ) -> Matrix<'py, f64> {
        expect_size("rows of values", values.shape()[0], self.0.n_samples())?;
        let (ids, width, values) = (ids.as_array().to_vec(), values.shape()[1], flat(&values));
        let sums = run(py, threads, |job| {
            scan::sums(&self.0, &ids, &values, width, job)
        })?;
        matrix(py, sums, [ids.len(), width])
    }

    fn gram<'py>(
        &self,
        py: Python<'py>,
        weights: PyReadonlyArray1<u64>,
        samples: PyReadonlyArray1<u32>,
        threads: usize,
    ) -> Matrix<'py, i64> {
        let (weights, samples) = (weights.as_array().to_vec(), samples.as_array().to_vec());
        let gram = run(py, threads, |job| {
            scan::gram(&self.0, &weights, &samples, job)
        })?;
        matrix(py, gram, [samples.len(); 2])
    }

    fn forms<'py>(
        &self,
        py: Python<'py>,
        ids: PyReadonlyArray1<u32>,
        mask: PyReadonlyArray1<u64>,
        linear: PyReadonlyArray2<f64>,
        quadratic: Option<PyReadonlyArray2<f64>>,
        threads: usize,
    ) -> Matrix<'py, f64> {
        let (ids, mask) = (ids.as_array().to_vec(), mask.as_array().to_vec());
        let (width, linear) = (linear.shape()[1], flat(&linear));
        // Being symmetric, it reads the same in either order.
        let quadratic = quadratic
            .as_ref()
            .map(|matrix| matrix.as_slice())
            .transpose()?;
        let forms = run(py, threads, |job| {
            scan::forms(&self.0, &ids, &mask, (&linear, width), quadratic, job)
        })?;
        matrix(
            py,
            forms,
            [ids.len(), width + usize::from(quadratic.is_some())],
        )
    }

    fn select(
        &self,
        py: Python<'_>,
        ids: PyReadonlyArray1<u32>,
        samples: PyReadonlyArray1<u32>,
        threads: usize,
    ) -> PyResult<Self> {
        let (ids, samples) = (ids.as_slice()?, samples.as_slice()?);
        let chosen = run(py, threads, |job| scan::select(&self.0, ids, samples, job))?;
        Ok(Self(chosen.into()))
    }

    fn totals<'py>(
        &self,
        py: Python<'py>,
        ids: PyReadonlyArray1<u32>,
        values: PyReadonlyArray2<f64>,
        threads: usize,
    ) -> Matrix<'py, f64> {
        expect_size("rows of values", values.shape()[0], ids.len())?;
        let (ids, width, values) = (ids.as_slice()?, values.shape()[1], borrowed(&values)?);
        let totals = run(py, threads, |job| {
            scan::totals(&self.0, ids, values, width, job)
        })?;
        matrix(py, totals, [self.0.n_samples(), width])
    }

    fn changes<'py>(
        &self,
        py: Python<'py>,
        ids: PyReadonlyArray1<u32>,
        samples: PyReadonlyArray1<u32>,
        parents: PyReadonlyArray1<u32>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray1<u32>>> {
        expect_size("parents", parents.len(), samples.len())?;
        let (ids, tree) = (ids.as_slice()?, (samples.as_slice()?, parents.as_slice()?));
        let stream = run(py, threads, |job| {
            scan::descent::changes(&self.0, ids, tree, job)
        })?;
        Ok(stream.into_pyarray(py))
    }

    #[staticmethod]
    fn product_of_changes<'py>(
        py: Python<'py>,
        changes: (PyReadonlyArray1<u32>, PyReadonlyArray1<u64>),
        parents: PyReadonlyArray1<u32>,
        values: PyReadonlyArray2<f64>,
        coarser: f64,
        threads: usize,
    ) -> Matrix<'py, f64> {
        expect_size("rows of values", values.shape()[0], parents.len())?;
        let (changes, parents) = (
            (changes.0.as_slice()?, changes.1.as_slice()?),
            parents.as_slice()?,
        );
        let (width, values) = (values.shape()[1], borrowed(&values)?);
        let product = run(py, threads, |job| {
            scan::descent::product(changes, parents, (values, width), coarser, job)
        })?;
        matrix(py, product, [parents.len(), width])
    }

    /// `whitening` is a flag and a matrix: the root of the precision if true, else a basis.
    fn linear_tails<'py>(
        &self,
        py: Python<'py>,
        ids: PyReadonlyArray1<u32>,
        z: PyReadonlyArray1<f64>,
        whitening: (bool, PyReadonlyArray2<f32>),
        cumulants: PyReadonlyArray2<f64>,
        threads: usize,
    ) -> Matrix<'py, f64> {
        expect_size("columns", whitening.1.shape()[1], self.0.n_samples())?;
        let (scores, cumulants) = (
            (ids.as_slice()?, z.as_slice()?),
            borrowed(&cumulants)?.as_chunks().0,
        );
        let whitening = match (whitening.0, borrowed(&whitening.1)?) {
            (true, root) => scan::Whitening::Root(root),
            (false, basis) => scan::Whitening::Basis(basis),
        };
        let tails = run(py, threads, |job| {
            scan::linear_tails(&self.0, scores, whitening, cumulants, job)
        })?;
        matrix(py, tails, [ids.len(), 2])
    }

    /// `cumulants` has a row for each stratum, which is its table flattened.
    fn stratified_tails<'py>(
        &self,
        py: Python<'py>,
        ids: PyReadonlyArray1<u32>,
        z: PyReadonlyArray1<f64>,
        strata: PyReadonlyArray1<u32>,
        cumulants: PyReadonlyArray2<f64>,
        threads: usize,
    ) -> Matrix<'py, f64> {
        let (scores, strata) = ((ids.as_slice()?, z.as_slice()?), strata.as_slice()?);
        let rows = borrowed(&cumulants)?.chunks(cumulants.shape()[1].max(1));
        let tables: Vec<_> = rows.map(|row| row.as_chunks().0).collect();
        let tails = run(py, threads, |job| {
            scan::stratified_tails(&self.0, scores, strata, &tables, job)
        })?;
        matrix(py, tails, [ids.len(), 2])
    }

    fn exact_tails<'py>(
        &self,
        py: Python<'py>,
        ids: PyReadonlyArray1<u32>,
        z: PyReadonlyArray1<f64>,
        strata: PyReadonlyArray1<u32>,
        cases: PyReadonlyArray1<u32>,
        threads: usize,
    ) -> Matrix<'py, f64> {
        let scores = (ids.as_slice()?, z.as_slice()?);
        let (strata, cases) = (strata.as_slice()?, cases.as_slice()?);
        let tails = run(py, threads, |job| {
            scan::exact_tails(&self.0, scores, strata, cases, job)
        })?;
        matrix(py, tails, [ids.len(), 2])
    }
}
