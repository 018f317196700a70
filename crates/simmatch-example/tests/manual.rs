//! The manual shows this crate as it is, and the crate does what the manual says.

use std::process::Command;

use simmatch::{Learner, Network, Nonnegative, Shape, random};
use simmatch_example::Elastic;

#[test]
fn the_manual_shows_these_files() {
    let page = include_str!("../../../docs/extending.md");
    for file in [
        include_str!("../src/lib.rs"),
        include_str!("../src/bin/elastic.rs"),
        include_str!("../src/bin/elastic-experiments.rs"),
        include_str!("../elastic-study.toml"),
    ] {
        assert!(page.contains(file), "docs/extending.md does not show:\n{file}");
    }
}

#[test]
fn without_its_penalty_it_is_the_rectified_network() -> simmatch::Result<()> {
    let (x, shape) =
        (random::gaussian(300, 8, &mut random::stream(0, "data", 0)), Shape::new(8, 5));
    let outputs = Network::new(Elastic { l1: 0.0, l2: 0.0 }, shape, 0)?.learn(x.samples())?;
    assert_eq!(outputs, Network::new(Nonnegative {}, shape, 0)?.learn(x.samples())?);
    Ok(())
}

#[test]
fn the_command_offers_it_with_its_settings() {
    let listing = Command::new(env!("CARGO_BIN_EXE_elastic")).arg("methods").output().unwrap();
    assert!(String::from_utf8_lossy(&listing.stdout).contains("l1=1.0 l2=0.1"));
}
