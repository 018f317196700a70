//! Networks that need more than a penalty on single outputs.

mod interneurons;
mod recruiting;
mod separation;

pub use interneurons::{Equalising, HardThreshold, Interneurons};
pub use recruiting::{Recruiting, Recruits};
pub use separation::{SeparationSettings, SourceSeparation};
