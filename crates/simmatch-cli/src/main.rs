//! The `simmatch` command with the built-in methods.

fn main() -> std::process::ExitCode {
    simmatch_cli::main(simmatch::registry())
}
