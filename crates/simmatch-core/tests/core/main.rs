//! The networks against literal equations, closed forms and hard inputs.

mod adaptive;
mod conformance;
mod dynamics;
mod hard_inputs;
mod linear;
mod oracle;
mod rectified;
mod support;
