//! Whole forests: the fast paths against each other and against plain loops.

use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::sorted_search::SortedSearch;
use super::split::{Contest, Member, Search, Tally};
use super::*;
use crate::{Error, Job};

const FEATURES: usize = 70;
const SETTINGS: Settings = Settings {
    trees: 5,
    candidates: 9,
    node_size: 2,
    seed: 3,
};

/// One random matrix in every layout. `words` marks the values that are not zero.
#[derive(Default)]
struct Data {
    values: Vec<f32>,
    words: Vec<u64>,
    starts: Vec<u64>,
    holders: Vec<u32>,
    stored: Vec<f32>,
    labels: Vec<f32>,
}

impl Data {
    fn new(samples: usize, levels: &[f32]) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(samples as u64);
        let width = samples.div_ceil(64);
        let mut data = Self {
            words: vec![0; FEATURES * width],
            starts: vec![0],
            ..Self::default()
        };
        for feature in 0..FEATURES {
            for sample in 0..samples {
                let value = levels[rng.random_range(0..levels.len())];
                data.values.push(value);
                if value != 0.0 {
                    data.words[feature * width + sample / 64] |= 1 << (sample % 64);
                    data.holders.push(sample as u32);
                    data.stored.push(value);
                }
            }
            data.starts.push(data.holders.len() as u64);
        }
        data.labels = (0..samples)
            .map(|i| f32::from((data.values[i] > 0.0) ^ rng.random_bool(0.2)))
            .collect();
        data
    }

    /// Turns the classes into a skewed quantity.
    fn graded(mut self) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        for label in &mut self.labels {
            *label = ((*label + rng.random::<f32>()) / 2.0).powi(4);
        }
        self
    }

    fn bits(&self) -> Matrix<'_> {
        Matrix::Bits(Bits::new(&self.words, FEATURES, self.labels.len()).unwrap())
    }

    fn dense(&self) -> Matrix<'_> {
        Matrix::Dense(Dense::new(&self.values, FEATURES, self.labels.len()).unwrap())
    }

    fn sparse(&self) -> Matrix<'_> {
        let samples = self.labels.len();
        Matrix::Sparse(Sparse::new(&self.starts, &self.holders, &self.stored, samples).unwrap())
    }

    fn all(&self) -> Vec<u32> {
        (0..self.labels.len() as u32).collect()
    }

    fn grow(&self, matrix: &Matrix, job: &Job) -> crate::Result<Forest> {
        let training = Training {
            matrix,
            samples: &self.all(),
            labels: &self.labels,
        };
        grow(&training, &[1.0; FEATURES], &SETTINGS, job)
    }

    fn trees(&self, matrix: &Matrix) -> Trees<'static> {
        self.grow(matrix, &Job::default()).unwrap().trees
    }
}

const BINARY: &[f32] = &[0.0, 0.0, 1.0];
const NUMBERS: &[f32] = &[0.0, -0.0, 0.0, -7.5, -1e-3, 0.25, 1.0, 3e38];

#[test]
fn every_layout_grows_the_same_trees() {
    for samples in [1, 2, 63, 64, 65, 513, 1100] {
        let data = Data::new(samples, BINARY);
        assert_eq!(data.trees(&data.bits()), data.trees(&data.dense()));
        assert_eq!(data.trees(&data.bits()), data.trees(&data.sparse()));
        let data = data.graded();
        assert_eq!(data.trees(&data.bits()), data.trees(&data.dense()));
        let data = Data::new(samples, NUMBERS);
        assert_eq!(data.trees(&data.dense()), data.trees(&data.sparse()));
        let data = data.graded();
        assert_eq!(data.trees(&data.dense()), data.trees(&data.sparse()));
    }
}

#[test]
fn sorting_finds_the_best_of_all_thresholds() {
    let data = Data::new(40, NUMBERS);
    let dense = Dense::new(&data.values, FEATURES, 40).unwrap();
    let members: Vec<Member> = (0..40)
        .map(|i| Member {
            sample: i,
            label: data.labels[i as usize],
            tally: Tally::new(1 + i % 3, data.labels[i as usize] as u32),
        })
        .collect();
    let node = members.iter().map(|member| member.tally).sum();
    for feature in 0..FEATURES as u32 {
        let column = dense.column(feature as usize);
        let gain_at = |&threshold: &f32| {
            let right = members
                .iter()
                .filter(|m| column[m.sample as usize] > threshold);
            let mut contest = Contest { node, best: None };
            contest.enter(feature, right.map(|member| member.tally).sum(), || {
                threshold
            });
            contest.best.map_or(0.0, |split| split.gain)
        };
        let mut contest = Contest { node, best: None };
        SortedSearch::new(&dense).search(&members, &[feature], &mut contest);
        let found = contest.best.unwrap();
        assert_eq!(found.gain, column.iter().map(gain_at).fold(0.0, f64::max));
        assert_eq!(found.gain, gain_at(&found.threshold));
    }
}

#[test]
fn prediction_agrees_with_walking_each_sample_down_each_tree() {
    let (binary, numbers) = (Data::new(1100, BINARY), Data::new(1100, NUMBERS));
    for trees in [
        binary.trees(&binary.bits()),
        numbers.trees(&numbers.dense()),
    ] {
        for matrix in [binary.bits(), numbers.dense(), numbers.sparse()] {
            let leaf = |root: usize, sample: u32| {
                let mut node = root;
                while let Ok(feature) = usize::try_from(trees.feature[node]) {
                    let right = matrix.value(feature, sample as usize) > trees.value[node];
                    node = root + trees.left[node] as usize + usize::from(right);
                }
                f64::from(trees.value[node])
            };
            let roots = &trees.starts[..SETTINGS.trees];
            let mean = |&i: &u32| roots.iter().map(|&r| leaf(r as usize, i)).sum::<f64>() / 5.0;
            let samples: Vec<u32> = (0..1100).rev().step_by(3).chain([7, 7]).collect();
            let predicted = trees.predict(&matrix, &samples, &Job::default()).unwrap();
            assert_eq!(predicted, samples.iter().map(mean).collect::<Vec<_>>());
        }
    }
}

#[test]
fn a_cancelled_job_stops_growth() {
    let (data, job) = (Data::new(20, BINARY), Job::default());
    job.cancel();
    assert!(matches!(
        data.grow(&data.bits(), &job),
        Err(Error::Cancelled)
    ));
}

#[test]
fn malformed_matrices_are_refused() {
    assert!(Bits::new(&[0; 3], 2, 65).is_err());
    assert!(Dense::new(&[0.0; 3], 2, 2).is_err());
    assert!(Dense::new(&[f32::NAN], 1, 1).is_err());
    for (starts, holders) in [
        ([0, 2], [1, 1]),
        ([0, 2], [0, 5]),
        ([0, 3], [0, 1]),
        ([2, 0], [0, 1]),
    ] {
        assert!(Sparse::new(&starts, &holders, &[1.0, 2.0], 5).is_err());
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(0),
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_trees_are_refused_or_give_probabilities(
        array in 0..4,
        place: prop::sample::Index,
        number in prop_oneof![-3..80i32, any::<i32>()],
    ) {
        let data = Data::new(30, BINARY);
        let mut trees = data.trees(&data.bits());
        match array {
            0 => *place.get_mut(trees.starts.to_mut()) = i64::from(number),
            1 => *place.get_mut(trees.feature.to_mut()) = number,
            2 => *place.get_mut(trees.value.to_mut()) = f32::from_bits(number as u32),
            _ => *place.get_mut(trees.left.to_mut()) = number as u32,
        }
        if let Ok(predicted) = trees.predict(&data.bits(), &data.all(), &Job::default()) {
            prop_assert!(predicted.iter().all(|p| (0.0..=1.0).contains(p)));
        }
    }
}
