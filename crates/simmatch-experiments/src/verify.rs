//! Checks stored results against their hashes, against a rerun, and against their claims.

use std::collections::HashMap;
use std::path::Path;

use simmatch::{Error, Registry, Result};

use crate::claims::Verdict;
use crate::definition::Experiment;
use crate::output::{self, Manifest, Outcome};
use crate::runner::{self, Share};
use crate::table::Row;

/// Differences below this are rounding error in quantities that should be zero.
const NEGLIGIBLE: f64 = 1e-9;

fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values
        .into_iter()
        .filter(|value| value.is_finite())
        .fold(0.0, |most, value| value.abs().max(most))
}

fn close(stored: f64, rerun: f64, allowed: f64) -> bool {
    stored == rerun || (stored - rerun).abs() <= allowed + NEGLIGIBLE
}

fn compare_rows(stored: &[Row], rerun: &[Row], tolerance: f64, faults: &mut Vec<String>) {
    let mut sizes = HashMap::new();
    for row in rerun {
        let size = sizes.entry(&row.metric).or_insert(0.0);
        *size = largest(row.quartiles.into_iter().chain([*size]));
    }
    if stored.len() != rerun.len() {
        faults.push(format!(
            "data.csv has {} rows, but the rerun gives {}",
            stored.len(),
            rerun.len()
        ));
    }
    let same = |a: &Row, b: &Row| {
        (&a.method, &a.metric) == (&b.method, &b.metric)
            && close(a.x, b.x, 1e-4 * b.x.abs())
            && (0..3)
                .all(|at| close(a.quartiles[at], b.quartiles[at], tolerance * sizes[&b.metric]))
    };
    let differing: Vec<_> =
        stored.iter().zip(rerun).enumerate().filter(|(_, (a, b))| !same(a, b)).collect();
    for (at, (a, b)) in differing.iter().take(3) {
        faults.push(format!(
            "data.csv line {}: {} {} at {} is {:?}, but the rerun gives {:?}",
            at + 2,
            a.method,
            a.metric,
            a.x,
            a.quartiles,
            b.quartiles
        ));
    }
    if differing.len() > 3 {
        faults.push(format!("data.csv differs in {} more lines", differing.len() - 3));
    }
}

fn compare_claim(stored: Option<&Verdict>, rerun: &Verdict, tolerance: f64) -> Option<String> {
    let [median, _, requirement, _] = rerun.cells();
    if !rerun.held {
        return Some(format!(
            "the claim \"{}\" does not hold: measured {median}, required {requirement}",
            rerun.claim.text
        ));
    }
    let numbers =
        |verdict: &Verdict| verdict.measured.map(|of| [of.median, of.q25, of.q75, of.worst]);
    let agrees = stored
        .filter(|stored| stored.claim == rerun.claim && stored.held)
        .and_then(numbers)
        .zip(numbers(rerun))
        .is_some_and(|(a, b)| {
            let size =
                largest(b.into_iter().chain(rerun.claim.at_least).chain(rerun.claim.at_most));
            (0..4).all(|at| close(a[at], b[at], 3.0 * tolerance * size))
        });
    (!agrees).then(|| {
        format!(
            "manifest.json: the claim \"{}\" is not as in the rerun, which measured {median}",
            rerun.claim.text
        )
    })
}

fn faults(experiment: &Experiment, registry: &Registry, folder: &Path) -> Result<Vec<String>> {
    let (stored, mut faults) = (Manifest::read(folder)?, Vec::new());
    for (name, hash) in &stored.outputs {
        match std::fs::read(folder.join(name)) {
            Ok(bytes) if simmatch_io::sha256(&bytes) == *hash => {}
            Ok(_) => faults.push(format!("{name} does not match its hash in manifest.json")),
            Err(cause) => faults.push(format!("{name}: {cause}")),
        }
    }
    let outcome = Outcome::new(experiment, &runner::run(experiment, registry, Share::All, None)?)?;
    let (rerun, allowed) = (outcome.manifest(experiment)?, experiment.description.verify);
    let parts = [
        ("settings", stored.settings == rerun.settings && stored.seeds == rerun.seeds),
        ("inputs", stored.inputs == rerun.inputs),
        (
            "title or caption",
            (&stored.title, &stored.caption, &stored.follows)
                == (&rerun.title, &rerun.caption, &rerun.follows),
        ),
        ("number of claims", stored.claims.len() == rerun.claims.len()),
    ];
    faults.extend(
        parts
            .iter()
            .filter(|(_, same)| !same)
            .map(|(part, _)| format!("manifest.json differs from the experiment in its {part}")),
    );
    let (rows, pictures) = output::read_numbers(folder)?;
    compare_rows(&rows, &outcome.rows, allowed.tolerance, &mut faults);
    for (name, rerun) in &outcome.pictures {
        let limit = allowed.tolerance * largest(rerun.values().iter().copied());
        let same = |stored: &simmatch::Matrix| {
            stored.values().len() == rerun.values().len()
                && (!allowed.pictures
                    || stored
                        .values()
                        .iter()
                        .zip(rerun.values())
                        .all(|(a, b)| close(*a, *b, limit)))
        };
        if !pictures.get(name).is_some_and(same) {
            faults.push(format!("{name}.npy differs from the rerun"));
        }
    }
    let claims = rerun.claims.iter().enumerate();
    faults.extend(
        claims.filter_map(|(at, claim)| {
            compare_claim(stored.claims.get(at), claim, allowed.tolerance)
        }),
    );
    Ok(faults)
}

/// Writes nothing. Fails, naming every difference, unless all is as stored.
pub fn run(
    experiments: &[Experiment],
    registry: &Registry,
    root: &Path,
    with_gallery: bool,
) -> Result<()> {
    let mut all = Vec::new();
    for experiment in experiments {
        let found = faults(experiment, registry, &root.join(&experiment.id))
            .unwrap_or_else(|error| vec![error.to_string()]);
        eprintln!("{}: {}", experiment.id, if found.is_empty() { "verified" } else { "DIFFERS" });
        all.extend(found.into_iter().map(|fault| format!("  {}: {fault}", experiment.id)));
    }
    if with_gallery
        && std::fs::read_to_string(root.join("README.md")).ok() != output::gallery(root).ok()
    {
        all.push("  README.md does not match the manifests".into());
    }
    if all.is_empty() {
        return Ok(());
    }
    Err(Error::Data(format!(
        "the results in {} do not verify:\n{}\nIf the change is meant, run `all` again.",
        root.display(),
        all.join("\n")
    )))
}
