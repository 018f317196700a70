//! An experiment's headline table as a LaTeX `tabular`, which needs the package booktabs.

use crate::claims::{Verdict, short};
use crate::definition::Description;
use crate::table::Row;

/// The command for a lower-case Greek letter.
fn greek(letter: char) -> &'static str {
    const COMMANDS: &str = r"\alpha \beta \gamma \delta \epsilon \zeta \eta \theta \iota \kappa
        \lambda \mu \nu \xi o \pi \rho \varsigma \sigma \tau \upsilon \phi \chi \psi \omega";
    COMMANDS.split_whitespace().nth(letter as usize - 'α' as usize).unwrap_or_default()
}

fn escaped(text: &str) -> String {
    let letter = |letter: char| -> String {
        let math = match letter {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => return format!("\\{letter}"),
            '~' | '^' => return format!("\\{letter}{{}}"),
            // After a line break, LaTeX would read these as part of the command.
            '[' | '*' => return format!("{{{letter}}}"),
            '\\' => "\\backslash",
            '<' => "<",
            '>' => ">",
            '|' => "|",
            '−' => "-",
            '≥' => "\\geq",
            '≤' => "\\leq",
            '‖' => "\\|",
            '²' => "^2",
            'ᵀ' => "^\\top",
            '½' => "\\frac12",
            '×' => "\\times",
            'α'..='ω' => return format!("${}$", greek(letter)),
            _ if letter.is_control() => return " ".into(),
            _ => return letter.into(),
        };
        format!("${math}$")
    };
    text.chars().map(letter).collect()
}

fn tabular(columns: &str, lines: &[Vec<String>]) -> String {
    let line = |cells: &Vec<String>| {
        cells.iter().map(|cell| escaped(cell)).collect::<Vec<_>>().join(" & ") + " \\\\\n"
    };
    let body: String = lines[1..].iter().map(line).collect();
    format!(
        "\\begin{{tabular}}{{{columns}}}\n\\toprule\n{}\\midrule\n{body}\\bottomrule\n\\end{{tabular}}\n",
        line(&lines[0])
    )
}

/// Each method's last median and quartiles for the chosen metrics; failing those, the claims;
/// failing those too, every metric.
pub fn table(description: &Description, rows: &[Row], verdicts: &[Verdict]) -> String {
    if description.table.is_empty() && !verdicts.is_empty() {
        let mut lines = vec![
            ["Claim", "Median [quartiles]", "Worst", "Required", "Held"].map(String::from).to_vec(),
        ];
        lines.extend(verdicts.iter().map(|verdict| {
            [verdict.claim.text.clone()].into_iter().chain(verdict.cells()).collect()
        }));
        return tabular("p{0.33\\linewidth}rrrl", &lines);
    }
    let distinct = |names: &mut dyn Iterator<Item = &String>| {
        names.fold(Vec::<String>::new(), |mut seen, name| {
            seen.extend((!seen.contains(name)).then(|| name.clone()));
            seen
        })
    };
    let metrics = if description.table.is_empty() {
        distinct(&mut rows.iter().map(|row| &row.metric))
    } else {
        description.table.clone()
    };
    let heading = metrics.iter().map(|metric| description.label(metric).to_owned());
    let mut lines = vec![["Method".to_owned()].into_iter().chain(heading).collect()];
    for method in distinct(
        &mut rows.iter().filter(|row| metrics.contains(&row.metric)).map(|row| &row.method),
    ) {
        let last = |metric: &String| {
            let quartiles = rows
                .iter()
                .rfind(|row| row.method == method && row.metric == *metric)
                .map(|row| row.quartiles.map(short));
            quartiles
                .map_or_else(String::new, |[low, median, high]| format!("{median} [{low}, {high}]"))
        };
        lines.push(
            [description.label(&method).to_owned()]
                .into_iter()
                .chain(metrics.iter().map(last))
                .collect(),
        );
    }
    tabular(&format!("l{}", "r".repeat(metrics.len())), &lines)
}

#[cfg(test)]
mod tests {
    #[test]
    fn users_text_stays_text() {
        assert_eq!(super::escaped(r"\input{a_b} 5% τ"), r"$\backslash$input\{a\_b\} 5\% $\tau$");
    }
}
