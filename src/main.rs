fn main() -> std::process::ExitCode {
    facstream::cli::main()
}
