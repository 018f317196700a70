//! Every scheme reaches the same, optimal activity.

use proptest::prelude::*;
use simmatch_core::*;

use crate::support::*;

const ITERATIVE: [Scheme; 3] = [Scheme::Asynchronous, Scheme::OverRelaxed, Scheme::Synchronous];

fn tight(scheme: Scheme) -> Dynamics {
    Dynamics { max_sweeps: 200_000, ..Dynamics::new(scheme).with_tolerance(1e-12) }
}

/// Settles a random problem and returns y with the energy's gradient M y − d.
fn settle(
    objective: &impl Objective,
    scheme: Scheme,
    size: usize,
    seed: u64,
) -> (Vec<f64>, Vec<f64>) {
    let mut rng = random::stream(seed, "problem", 0);
    let weights = linalg::gram(random::gaussian(2 * size + 4, size, &mut rng).samples());
    let (drive, mut y) = (random::gaussian(1, size, &mut rng).scaled(2.0), vec![0.0; size]);
    let energy = Energy {
        lateral: &Lateral::new(&weights),
        drive: drive.values(),
        strengths: &vec![1.0; size],
        activation: |input, threshold| objective.activation(input, threshold),
    };
    assert_eq!(
        tight(scheme).settle(energy, &mut y, &mut Workspace::default()).unwrap().unsettled,
        0
    );
    let gradient =
        weights.iter().zip(drive.values()).map(|(row, d)| linalg::dot(row, &y) - d).collect();
    (y, gradient)
}

#[test]
fn a_trajectory_runs_from_rest_to_the_output() {
    let x = decaying(10, 300, 0).scaled(1e-3);
    let mut linear = Network::new(Linear {}, Shape::new(10, 4), 0).unwrap();
    let mut sparse =
        Network::new(Sparse { lambda: Some(1.0), active: None }, Shape::new(10, 4), 0).unwrap();
    linear.learn(x.samples()).unwrap();
    sparse.learn(x.samples()).unwrap();
    for scheme in ITERATIVE {
        let paths = [
            linear.trajectory(x.row(0), &tight(scheme)),
            sparse.trajectory(x.row(0), &tight(scheme)),
        ];
        for (path, network) in paths.into_iter().zip([&linear as &dyn Encoder, &sparse]) {
            let (path, output) =
                (path.unwrap(), network.transform(x.samples().slice(0..1)).unwrap());
            assert_eq!(path.row(0), [0.0; 4]);
            assert_close(&Samples::one(path.row(path.rows() - 1)).to_matrix(), &output, 1e-2);
        }
    }
}

#[test]
fn undamped_synchronous_dynamics_report_their_failure() {
    let spectrum: Vec<f64> = (1..=32).map(|rank| 100.0 / f64::from(rank * rank)).collect();
    let mut options = Options::LINEAR;
    options.dynamics = Dynamics { step: Some(1.0), ..Dynamics::new(Scheme::Synchronous) };
    let mut network = Network::with_options(Linear {}, options, Shape::new(32, 16), 0).unwrap();
    let outcome = network.learn(coloured(&spectrum, 1000, 0).0.samples());
    assert!(matches!(outcome, Err(Error::Unstable { .. })), "{outcome:?}");
}

#[test]
fn samples_that_hit_the_sweep_limit_are_counted() {
    let mut options = Options::NONLINEAR;
    options.dynamics.max_sweeps = 1;
    let mut network = Network::with_options(Nonnegative {}, options, Shape::new(8, 16), 0).unwrap();
    let report = network.learn_into(decaying(8, 100, 0).samples(), &mut [0.0; 1600]).unwrap();
    assert!(report.unsettled > 90 && report == network.totals());
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn all_dynamics_agree(inputs in 6..20_usize, outputs in 1..6_usize, exponent in -6..6, seed: u64) {
        let x = decaying(inputs, 120, seed).scaled(10_f64.powi(exponent));
        let run = |scheme| {
            let options = Options { dynamics: tight(scheme), ..Options::LINEAR };
            let mut network = Network::with_options(Linear {}, options, Shape::new(inputs, outputs), seed).unwrap();
            network.learn(x.samples()).unwrap()
        };
        for scheme in ITERATIVE {
            assert_close(&run(scheme), &run(Scheme::Exact), 1e-7);
        }
    }

    #[test]
    fn settled_outputs_meet_their_optimality_conditions(size in 1..90_usize, seed: u64) {
        for scheme in ITERATIVE {
            let (y, gradient) = settle(&Nonnegative {}, scheme, size, seed);
            for (y, slope) in y.iter().zip(gradient) {
                prop_assert!(*y >= 0.0 && slope > -1e-8 && (y * slope).abs() < 1e-8);
            }
            let (y, gradient) = settle(&Sparse::default(), scheme, size, seed);
            for (y, slope) in y.iter().zip(gradient) {
                prop_assert!(slope.abs() < 1.0 + 1e-8 && (y * slope + y.abs()).abs() < 1e-8);
            }
        }
    }
}
