//! Bindings for [`crate::forest`].

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::run::{guarded, run, run_reporting};
use crate::forest::{Bits, Dense, Matrix, Settings, Sparse, Training, Trees, grow};

type Vector<'py, T> = Bound<'py, PyArray1<T>>;

/// A feature matrix as Python hands it over: contiguous, with one row per feature.
#[derive(FromPyObject)]
enum PyMatrix<'py> {
    Bits(PyReadonlyArray2<'py, u64>, usize),
    Dense(PyReadonlyArray2<'py, f32>),
    Sparse(
        PyReadonlyArray1<'py, u64>,
        PyReadonlyArray1<'py, u32>,
        PyReadonlyArray1<'py, f32>,
        usize,
    ),
}

impl PyMatrix<'_> {
    fn borrow(&self) -> PyResult<Matrix<'_>> {
        Ok(match self {
            Self::Bits(words, samples) => {
                Matrix::Bits(Bits::new(rows(words)?, words.shape()[0], *samples)?)
            }
            Self::Dense(values) => Matrix::Dense(Dense::new(
                rows(values)?,
                values.shape()[0],
                values.shape()[1],
            )?),
            Self::Sparse(starts, holders, values, samples) => Matrix::Sparse(Sparse::new(
                starts.as_slice()?,
                holders.as_slice()?,
                values.as_slice()?,
                *samples,
            )?),
        })
    }
}

/// `as_slice` alone would also accept an array that is stored column by column.
fn rows<'a, T: numpy::Element>(array: &'a PyReadonlyArray2<'_, T>) -> PyResult<&'a [T]> {
    if !array.is_c_contiguous() {
        return Err(pyo3::exceptions::PyTypeError::new_err(
            "the matrix must be C-contiguous",
        ));
    }
    Ok(array.as_slice()?)
}

#[derive(FromPyObject)]
struct PyTrees<'py> {
    starts: PyReadonlyArray1<'py, i64>,
    feature: PyReadonlyArray1<'py, i32>,
    value: PyReadonlyArray1<'py, f32>,
    left: PyReadonlyArray1<'py, u32>,
}

impl PyTrees<'_> {
    fn borrow(&self) -> PyResult<Trees<'_>> {
        Ok(Trees {
            starts: self.starts.as_slice()?.into(),
            feature: self.feature.as_slice()?.into(),
            value: self.value.as_slice()?.into(),
            left: self.left.as_slice()?.into(),
        })
    }
}

type TreeArrays<'py> = (
    Vector<'py, i64>,
    Vector<'py, i32>,
    Vector<'py, f32>,
    Vector<'py, u32>,
);

#[pyfunction]
#[allow(clippy::too_many_arguments)]
fn forest_grow<'py>(
    py: Python<'py>,
    matrix: PyMatrix<'py>,
    samples: PyReadonlyArray1<'py, u32>,
    labels: PyReadonlyArray1<'py, f32>,
    weights: PyReadonlyArray1<'py, f64>,
    trees: usize,
    candidates: usize,
    node_size: u32,
    seed: u64,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<(TreeArrays<'py>, Vector<'py, f64>, Vector<'py, f64>)> {
    let training = Training {
        matrix: &matrix.borrow()?,
        samples: samples.as_slice()?,
        labels: labels.as_slice()?,
    };
    let weights = weights.as_slice()?;
    let settings = Settings {
        trees,
        candidates,
        node_size,
        seed,
    };
    let forest = run_reporting(py, threads, progress, |job| {
        grow(&training, weights, &settings, job)
    })?;
    let trees = (
        forest.trees.starts.into_owned().into_pyarray(py),
        forest.trees.feature.into_owned().into_pyarray(py),
        forest.trees.value.into_owned().into_pyarray(py),
        forest.trees.left.into_owned().into_pyarray(py),
    );
    Ok((
        trees,
        forest.gains.into_pyarray(py),
        forest.out_of_bag.into_pyarray(py),
    ))
}

#[pyfunction]
fn forest_check(trees: PyTrees<'_>, features: usize) -> PyResult<()> {
    let trees = trees.borrow()?;
    guarded(|| trees.check(features))
}

#[pyfunction]
fn forest_predict<'py>(
    py: Python<'py>,
    trees: PyTrees<'py>,
    matrix: PyMatrix<'py>,
    samples: PyReadonlyArray1<'py, u32>,
    threads: usize,
) -> PyResult<Vector<'py, f64>> {
    let (trees, matrix, samples) = (trees.borrow()?, matrix.borrow()?, samples.as_slice()?);
    Ok(run(py, threads, |job| trees.predict(&matrix, samples, job))?.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(forest_grow, module)?)?;
    module.add_function(wrap_pyfunction!(forest_check, module)?)?;
    module.add_function(wrap_pyfunction!(forest_predict, module)?)
}
