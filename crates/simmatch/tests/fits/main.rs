//! Fits with default settings, against exact references and on hard inputs.

mod cluster;
mod every_method;
mod family;
mod features;
mod pca;
mod recordings;
mod support;
