//! The `simmatch` command, with the new objective.

fn main() -> std::process::ExitCode {
    simmatch_cli::main(simmatch::registry().with::<simmatch_example::Bounded>())
}
