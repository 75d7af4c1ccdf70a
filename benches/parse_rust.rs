//! Parses every Rust file under a folder with `syn`: the yardstick that `table.py` times.

use std::path::Path;

fn parse_all(path: &Path) -> std::io::Result<usize> {
    if path.is_dir() {
        return std::fs::read_dir(path)?.map(|entry| parse_all(&entry?.path())).sum();
    }
    if path.extension().is_none_or(|extension| extension != "rs") {
        return Ok(0);
    }
    let parsed = syn::parse_file(&std::fs::read_to_string(path)?).is_ok();
    proc_macro2::extra::invalidate_current_thread_spans();
    Ok(usize::from(parsed))
}

fn main() -> std::io::Result<()> {
    // `cargo bench` adds a flag of its own.
    let folders = std::env::args().skip(1).filter(|argument| !argument.starts_with("--"));
    let parsed: usize = folders.map(|folder| parse_all(folder.as_ref())).sum::<Result<_, _>>()?;
    println!("parsed {parsed} files");
    Ok(())
}
