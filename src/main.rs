fn main() -> std::process::ExitCode {
    physlint::main()
}
