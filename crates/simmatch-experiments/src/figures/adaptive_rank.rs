//! Networks that choose their own output dimension, against their closed forms.

use serde::Deserialize;
use simmatch::{Matrix, Model, Result, ensure, linalg};

use crate::job::{Job, Observations};
use crate::methods::{Entrant, Methods};
use crate::study::Source;

/// The threshold, and the equalising level, that the settings of every method amount to.
const THRESHOLD: f64 = 1.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    k: usize,
    samples: usize,
    data: Source,
    methods: Methods,
    changing: Changing,
}

/// An input whose rank changes from one stretch to the next.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Changing {
    ranks: Vec<usize>,
    stretch: usize,
    /// The eigenvalue of each strong direction, and of all the rest.
    strong: f64,
    weak: f64,
    forget: f64,
    methods: Vec<String>,
}

/// The panel that a method goes in, and the output eigenvalue that it should give.
fn closed_form(entrant: &Entrant, input: f64) -> (&'static str, f64) {
    match entrant.spec.method.as_str() {
        "hard-threshold" => ("hard", if input > THRESHOLD { input } else { 0.0 }),
        "equalising" => ("equalising", if input > THRESHOLD { THRESHOLD } else { 0.0 }),
        _ => ("soft", (input - THRESHOLD).max(0.0)),
    }
}

/// The eigenvalues of the outputs' covariance, for inputs with the covariance RᵀR.
fn output_eigenvalues(model: &Model, roots: &Matrix) -> Result<Vec<f64>> {
    Ok(linalg::eigen(&linalg::gram(model.transform(roots.samples())?.samples()))?.values)
}

fn roots(spectrum: &[f64], basis: &Matrix) -> Matrix {
    Matrix::from_fn(basis.rows(), basis.columns(), |row, column| {
        spectrum[row].sqrt() * basis[(row, column)]
    })
}

fn follow_rank(
    job: &Job<'_>,
    changing: &Changing,
    entrant: &Entrant,
    inputs: usize,
    seen: &mut Observations,
) -> Result<()> {
    crate::job::check_size(changing.stretch, inputs)?;
    let forgetful = Entrant {
        name: entrant.name.clone(),
        spec: entrant.spec.clone().with("forget", changing.forget),
    };
    let (mut model, mut rng, mut done) =
        (forgetful.untrained(job, inputs)?, job.rng("changing"), 0);
    let (basis, mut worst) = (simmatch::random::orthonormal(inputs, inputs, &mut rng), 0.0_f64);
    for rank in &changing.ranks {
        let roots = roots(
            &(0..inputs)
                .map(|at| if at < *rank { changing.strong } else { changing.weak })
                .collect::<Vec<_>>(),
            &basis,
        );
        let x = linalg::multiply(
            simmatch::random::gaussian(changing.stretch, inputs, &mut rng).view(),
            roots.view(),
        );
        let mut found = 0.0;
        for block in x.samples().blocks(changing.stretch.div_ceil(40)) {
            model.partial_fit(block)?;
            done += block.rows();
            found = output_eigenvalues(&model, &roots)?
                .iter()
                .filter(|value| **value > 0.5 * THRESHOLD)
                .count() as f64;
            seen.add(&entrant.name, "rank", done as f64, found);
            seen.add("theory", "rank", done as f64, *rank as f64);
        }
        worst = worst.max((found - *rank as f64).abs());
    }
    seen.add(&entrant.name, "rank-error", 0.0, worst);
    Ok(())
}

pub fn run(job: &Job<'_>) -> Result<Observations> {
    let (settings, mut seen): (Settings, _) = (job.settings()?, Observations::default());
    let (problem, mut spectrum) =
        (settings.data.draw(job, settings.samples, &mut seen)?, settings.data.spectrum());
    ensure(!spectrum.is_empty(), "data.source", "not Gaussian", "\"gaussian\"")?;
    spectrum.sort_by(|a, b| b.total_cmp(a));
    let roots = roots(&spectrum, &problem.optimum(problem.inputs, settings.samples)?);
    for entrant in settings.methods.entrants(job, settings.k, false)? {
        let (mut model, mut worst) = (entrant.untrained(job, problem.inputs)?, 0.0_f64);
        model.partial_fit(problem.x.samples())?;
        for (found, input) in output_eigenvalues(&model, &roots)?.iter().zip(&spectrum) {
            let (panel, expected) = closed_form(&entrant, *input);
            seen.add(&entrant.name, panel, *input, *found);
            worst = worst.max((found - expected).abs());
        }
        seen.add(&entrant.name, "error", 0.0, worst);
        for input in [0.0, THRESHOLD, 1.001 * THRESHOLD, 1.05 * spectrum[0]] {
            let (panel, expected) = closed_form(&entrant, input);
            seen.add("theory", panel, input, expected);
        }
        if settings.changing.methods.contains(&entrant.name) {
            follow_rank(job, &settings.changing, &entrant, problem.inputs, &mut seen)?;
        }
    }
    Ok(seen)
}
