//! A reference with its genes, for Python.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use rayon::prelude::*;

use super::index::PyIndex;
use super::run::{guarded, run};
use super::samples::PySamples;
use crate::annotate::{self, Change, Code, Consequence, Described, Genome, Graph, Place};
use crate::annotate::{Record, Reference, Set, Verdict};
use crate::{Job, Result, refuse};

/// Contig, start, end, 1 if reversed, number of places, and score.
type PlaceRow = [usize; 6];
/// The fields of [`Described`], in order.
type GeneRow = (
    (usize, bool),
    (usize, usize, bool),
    Vec<(usize, usize)>,
    Option<([u8; 64], u64)>,
    bool,
);
/// Gene, name, number of its consequence, and position from 0.
type ChangeRow = (usize, String, usize, i64);
type BurdenRow = (usize, bool, Vec<ChangeRow>, Vec<u64>);
/// Each element's letters and own part; and each feature's element and place.
type Extension = (
    Vec<(String, usize, usize)>,
    Vec<Option<(usize, Option<PlaceRow>)>>,
);

fn place_row(at: Place) -> PlaceRow {
    [
        at.contig,
        at.start,
        at.end,
        at.reverse.into(),
        at.count,
        at.score as usize,
    ]
}

/// An index, and the samples of it that are analysed.
#[derive(FromPyObject)]
struct Cohort(Py<PyIndex>, Vec<u64>);

impl Cohort {
    fn graph(&self, job: &Job) -> Result<Graph<'_>> {
        Graph::new(&self.0.get().0, Set(self.1.clone()), job)
    }
}

#[pyclass(name = "Genome", module = "kmerit._core", frozen)]
struct PyGenome(Genome);

impl PyGenome {
    fn change_rows(&self, changes: Vec<Change>) -> Vec<ChangeRow> {
        let row = |change: Change| {
            let position = self.0.position(&change);
            (
                change.gene,
                change.name,
                change.consequence as usize,
                position,
            )
        };
        changes.into_iter().map(row).collect()
    }
}

#[pymethods]
impl PyGenome {
    #[new]
    fn new(
        py: Python<'_>,
        contigs: &PySamples,
        genes: Vec<GeneRow>,
        threads: usize,
    ) -> PyResult<Self> {
        let described =
            |((contig, is_circular), (start, end, reverse), parts, code, is_doubtful): GeneRow| {
                Described {
                    contig,
                    is_circular,
                    span: start..end,
                    reverse,
                    parts: parts.into_iter().map(|(start, end)| start..end).collect(),
                    code: code.map(|(residues, starts)| Code { residues, starts }),
                    is_doubtful,
                }
            };
        run(py, threads, |job| {
            let reference = Reference::new(&contigs.0.codes(job)?, job)?;
            Genome::new(reference, genes.into_iter().map(described).collect()).map(Self)
        })
    }

    fn place<'py>(
        &self,
        py: Python<'py>,
        features: Vec<PyBackedStr>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray2<i64>>> {
        let places = run(py, threads, |job| {
            annotate::place_all(&self.0.reference, &features, job)
        })?;
        let cells = places
            .into_iter()
            .flat_map(|place| place.map_or([0; 6], place_row));
        let cells: Vec<i64> = cells.map(|cell| cell as i64).collect();
        cells.into_pyarray(py).reshape([features.len(), 6])
    }

    fn changes(
        &self,
        py: Python<'_>,
        hits: Vec<(PyBackedStr, PlaceRow, usize)>,
        cohort: Option<Cohort>,
        threads: usize,
    ) -> PyResult<Vec<(Vec<ChangeRow>, bool)>> {
        let hit =
            |(feature, [contig, start, end, reverse, count, score], gene): (_, PlaceRow, _)| {
                if self.0.contig_of(gene) != Some(contig) {
                    refuse!("a feature's gene is not on its contig.");
                }
                let (reverse, score) = (reverse == 1, score as i64);
                Ok((
                    feature,
                    Place {
                        contig,
                        start,
                        end,
                        reverse,
                        count,
                        score,
                    },
                    gene,
                ))
            };
        let findings = run(py, threads, |job| {
            let hits = hits.into_iter().map(hit).collect::<Result<Vec<_>>>()?;
            let graph = cohort
                .as_ref()
                .map(|cohort| cohort.graph(job))
                .transpose()?;
            self.0.find_changes(&hits, graph.as_ref(), job)
        })?;
        let rows = findings.into_iter();
        Ok(rows
            .map(|found| (self.change_rows(found.changes), found.in_others))
            .collect())
    }

    fn burdens(
        &self,
        py: Python<'_>,
        cohort: Cohort,
        genes: Vec<usize>,
        most: usize,
        threads: usize,
    ) -> PyResult<Vec<BurdenRow>> {
        let burdens = run(py, threads, |job| {
            self.0.burdens(&cohort.graph(job)?, &genes, most, job)
        })?;
        let rows = burdens.into_iter();
        Ok(rows
            .map(|own| {
                (
                    own.gene,
                    own.is_loss,
                    self.change_rows(own.changes),
                    own.samples.0,
                )
            })
            .collect())
    }

    fn gravest<'py>(
        &self,
        py: Python<'py>,
        runs: Vec<PyBackedStr>,
        carriers: PyReadonlyArray1<u64>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray1<usize>>> {
        let carriers = carriers.as_array().to_vec();
        let verdicts = run(py, threads, |job| self.0.gravest(&runs, &carriers, job))?;
        let number = |verdict| match verdict {
            Verdict::Changed(consequence) => consequence as usize,
            Verdict::Unchanged => Consequence::TERMS.len(),
            Verdict::Unplaced => Consequence::TERMS.len() + 1,
        };
        Ok(PyArray1::from_iter(py, verdicts.into_iter().map(number)))
    }

    fn best_records(
        &self,
        py: Python<'_>,
        features: Vec<(PyBackedStr, PyBackedStr)>,
        threads: usize,
    ) -> PyResult<Vec<Option<usize>>> {
        run(py, threads, |job| {
            let best = |(feature, element): &(PyBackedStr, PyBackedStr)| {
                job.check()?;
                Ok(annotate::best_record(&self.0.reference, feature, element))
            };
            features.par_iter().map(best).collect()
        })
    }
}

#[pyfunction]
fn extend_features(
    py: Python<'_>,
    cohort: Cohort,
    genome: Option<&PyGenome>,
    features: Vec<PyBackedStr>,
    threads: usize,
) -> PyResult<Extension> {
    let reference = genome.map(|genome| &genome.0.reference);
    let (elements, rows) = run(py, threads, |job| {
        annotate::extend_all(&cohort.graph(job)?, reference, &features, job)
    })?;
    let elements = elements
        .iter()
        .map(|each| (each.letters(), each.own.start, each.own.end));
    let rows = rows
        .into_iter()
        .map(|row| row.map(|row| (row.element, row.place.map(place_row))));
    Ok((elements.collect(), rows.collect()))
}

#[pyfunction]
fn read_genbank(
    py: Python<'_>,
    text: &str,
    place: &str,
    keys: Vec<String>,
) -> PyResult<Vec<Record>> {
    py.detach(|| guarded(|| annotate::read_genbank(text, place, &keys)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("CONSEQUENCES", Consequence::TERMS)?;
    module.add_class::<PyGenome>()?;
    module.add_function(wrap_pyfunction!(extend_features, module)?)?;
    module.add_function(wrap_pyfunction!(read_genbank, module)?)
}
