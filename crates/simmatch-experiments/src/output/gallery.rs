//! `results/README.md`, made from the manifests.

use std::path::Path;

use simmatch::Result;

use super::Manifest;

/// The talk's four conclusions, in our words.
pub const CONCLUSIONS: [&str; 4] = [
    "A circuit with local learning rules can match similarities online",
    "Unconstrained outputs project onto the principal subspace",
    "Nonnegative outputs cluster, and find independent components",
    "The dimension of the output can follow the input",
];

const INTRODUCTION: &str = "\
# Results

`cargo run -p simmatch-experiments -- all` generates this page and these folders, and `verify` in
place of `all` checks them against a rerun.

The figures follow Dmitri Chklovskii's talk \"Similarity matching: a new framework for neural
computation\" and the cited papers **qualitatively**. Every setting (spectra, sizes, rates, data) is
ours and stands in `experiments/<id>.toml`. No number here reproduces a published one.

Curves are medians over repeats with a quartile band, and pictures come from the first repeat. A
claim holds if its median over repeats meets the requirement. Each folder has the figure as PNG,
SVG and PDF, 180 mm wide; its numbers; a LaTeX table; and a manifest. The papers are in
[references.bib](../docs/references.bib), the data's credits in
[experiments/data](../experiments/data/README.md), and timings in [speed](../docs/performance.md).

## The talk's conclusions

| Conclusion | Tested in |
|---|---|
";

fn section(manifest: &Manifest) -> String {
    let Manifest { id, title, caption, follows, seeds, .. } = manifest;
    let line = |verdict: &crate::claims::Verdict| {
        format!("| {} | {} |\n", verdict.claim.text, verdict.cells().join(" | "))
    };
    format!(
        "\n## {id}\n\n![{title}]({id}/{id}.png)\n\n**{title}.** {caption}\n\nFollows: {follows}. Repeats: {}.\n\
         [PDF]({id}/{id}.pdf), [numbers]({id}/data.csv), [table]({id}/table.tex), [manifest]({id}/manifest.json).\n\n\
         \x20   cargo run -p simmatch-experiments -- {id}\n\n\
         | Claim | Median [quartiles] | Worst | Required | Held |\n|---|---|---|---|---|\n{}",
        seeds.len(),
        manifest.claims.iter().map(line).collect::<String>()
    )
}

/// The page for the cited results that are in `root`.
pub fn gallery(root: &Path) -> Result<String> {
    let stored = crate::figures::all()?
        .into_iter()
        .filter_map(|experiment| Manifest::read(&root.join(experiment.id)).ok());
    let manifests: Vec<Manifest> = stored.filter(|manifest| manifest.cited).collect();
    let mut page = INTRODUCTION.to_owned();
    for (number, conclusion) in (1..).zip(CONCLUSIONS) {
        let tests = |manifest: &&Manifest| {
            manifest.claims.iter().any(|verdict| verdict.claim.conclusion == Some(number))
        };
        let links: Vec<String> = manifests
            .iter()
            .filter(tests)
            .map(|manifest| format!("[{0}](#{0})", manifest.id))
            .collect();
        page += &format!("| {conclusion} | {} |\n", links.join(", "));
    }
    Ok(page + &manifests.iter().map(section).collect::<String>())
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_conclusion_has_a_claim() {
        let claims: Vec<_> = crate::figures::all()
            .unwrap()
            .into_iter()
            .flat_map(|one| one.description.claim)
            .collect();
        assert!(
            (1..=super::CONCLUSIONS.len())
                .all(|number| claims.iter().any(|claim| claim.conclusion == Some(number)))
        );
    }
}
