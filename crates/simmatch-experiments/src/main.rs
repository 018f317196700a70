//! The experiments command with the built-in methods.

fn main() -> std::process::ExitCode {
    simmatch_experiments::main(simmatch::registry())
}
