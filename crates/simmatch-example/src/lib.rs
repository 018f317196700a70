//! Nonnegative similarity matching with an elastic-net penalty:
//! penalty(y) = l1 · y + ½ · l2 · y², for y ≥ 0.

use serde::{Deserialize, Serialize};
use simmatch::{Objective, Result, ensure};

/// The fields are the method's settings.
#[derive(Clone, Serialize, Deserialize)]
pub struct Elastic {
    /// Silences weakly driven neurons.
    pub l1: f64,
    /// Shrinks the active ones.
    pub l2: f64,
}

impl Default for Elastic {
    fn default() -> Self {
        Self { l1: 1.0, l2: 0.1 }
    }
}

impl Objective for Elastic {
    const NAME: &'static str = "elastic";
    const SUMMARY: &'static str = "the rectified network with an elastic-net penalty";

    fn penalty(&self, y: f64) -> f64 {
        if y < 0.0 { f64::INFINITY } else { self.l1 * y + 0.5 * self.l2 * y * y }
    }

    #[inline]
    fn activation(&self, input: f64, threshold: f64) -> f64 {
        (input - threshold * self.l1).max(0.0) / (1.0 + threshold * self.l2)
    }

    fn check(&self) -> Result<()> {
        ensure(self.l1 >= 0.0, "l1", self.l1, "at least 0")?;
        ensure(self.l2 >= 0.0, "l2", self.l2, "at least 0")
    }
}

#[test]
fn conforms() -> Result<()> {
    simmatch::conformance::check_objective(Elastic::default())
}
