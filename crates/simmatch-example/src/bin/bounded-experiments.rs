//! The experiments, with the new objective.

fn main() -> std::process::ExitCode {
    simmatch_experiments::main(simmatch::registry().with::<simmatch_example::Bounded>())
}
