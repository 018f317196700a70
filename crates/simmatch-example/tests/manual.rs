//! The manual shows this crate as it is, and the crate does what the manual says.

use std::process::Command;

use simmatch::{Learner, Network, Nonnegative, Shape, random};
use simmatch_example::Bounded;

#[test]
fn the_manual_shows_these_files() {
    let page = include_str!("../../../docs/extending.md");
    for file in [
        include_str!("../src/lib.rs"),
        include_str!("../src/bin/bounded.rs"),
        include_str!("../src/bin/bounded-experiments.rs"),
        include_str!("../bounded-study.toml"),
    ] {
        assert!(page.contains(file), "docs/extending.md does not show:\n{file}");
    }
}

#[test]
fn without_its_penalty_it_is_the_rectified_network() -> simmatch::Result<()> {
    let (x, shape) =
        (random::gaussian(300, 8, &mut random::stream(0, "data", 0)), Shape::new(8, 5));
    let outputs = Network::new(Bounded { l1: 0.0, ceiling: 1e9 }, shape, 0)?.learn(x.samples())?;
    assert_eq!(outputs, Network::new(Nonnegative {}, shape, 0)?.learn(x.samples())?);
    Ok(())
}

#[test]
fn the_command_offers_it_with_its_settings() {
    let listing = Command::new(env!("CARGO_BIN_EXE_bounded")).arg("methods").output().unwrap();
    assert!(String::from_utf8_lossy(&listing.stdout).contains("ceiling=6.0"));
}
