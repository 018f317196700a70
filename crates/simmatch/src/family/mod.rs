//! The wider similarity matching family. Each network is a [`Rule`](crate::Rule) written with
//! public items only, so these files double as examples of new rules.

mod generalised;
mod optimum;
mod ordered;
mod tiling;
mod whitening;

pub use generalised::{Cca, Contrastive, Generalised, GeneralisedState, Sfa, Task};
pub use ordered::{Ordered, OrderedState, OrderedWhitening};
pub use tiling::{Tiling, TilingState};
pub use whitening::{Whitening, WhiteningState};
