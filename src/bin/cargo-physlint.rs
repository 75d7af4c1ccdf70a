//! The `cargo physlint` command.

fn main() -> std::process::ExitCode {
    physlint::cargo_main()
}
