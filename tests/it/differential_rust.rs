//! The interpreter agrees with rustc, on fixtures and on generated programs.

use crate::generated_rust;
use crate::support::programs::{Language, Program, entries, read, repository};
use regex::Regex;
use std::fmt::Write;
use std::process::Command;
use std::{env, fs};

const GENERATED: u64 = 40;

fn fixtures(topic: &str) -> impl Iterator<Item = Program> {
    entries(&repository().join("fixtures").join(topic).join("rust")).into_iter().map(move |path| Program {
        name: format!("{topic}/{}", path.file_name().unwrap().display()),
        language: Language::Rust,
        source: read(&path),
    })
}

/// Every `pub fn name() -> Vec<f64>` at the top level.
fn functions(program: &Program) -> Vec<&str> {
    let signature = Regex::new(r"(?m)^pub fn (\w+)\(\) -> Vec<f64>").unwrap();
    let names: Vec<_> =
        signature.captures_iter(&program.source).map(|found| found.get(1).unwrap().as_str()).collect();
    assert!(!names.is_empty(), "{} has nothing to run", program.name);
    names
}

/// The result of each function of each program, from one call of rustc.
fn compiled(programs: &[Program]) -> Vec<Vec<f64>> {
    let folder = tempfile::tempdir().unwrap();
    let (mut modules, mut calls) = (String::new(), String::new());
    for (index, program) in programs.iter().enumerate() {
        fs::write(folder.path().join(format!("p{index}.rs")), &program.source).unwrap();
        writeln!(modules, "mod p{index};").unwrap();
        for function in functions(program) {
            writeln!(calls, "println!(\"{{:?}}\", p{index}::{function}());").unwrap();
        }
    }
    let (main, binary) =
        (folder.path().join("main.rs"), folder.path().join(format!("main{}", env::consts::EXE_SUFFIX)));
    fs::write(&main, format!("{modules}fn main() {{\n{calls}}}\n")).unwrap();
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    let printed = [
        rustc.args(["--edition=2024", "--cap-lints=allow", "-o"]).args([&binary, &main]),
        &mut Command::new(&binary),
    ]
    .map(|command| {
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    });
    printed[1]
        .lines()
        .map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not finite: {line}")))
        .collect()
}

fn disagreement(program: &Program, function: &str, expected: &[f64]) -> Option<String> {
    let tolerance = if function.ends_with("_f32") { 1e-5 } else { 1e-9 };
    let found: Vec<f64> = match program.try_eval(function, &[]) {
        Ok(value) => serde_json::from_value(value.clone()).unwrap_or_default(),
        Err(error) => return Some(error),
    };
    let differs = |(a, b): (&f64, &f64)| (a - b).abs() > tolerance * b.abs();
    match found.iter().zip(expected).position(differs) {
        Some(index) => Some(format!("item {index} is {}, but rustc gives {}", found[index], expected[index])),
        None => (found.len() != expected.len()).then(|| format!("{found:?}, but rustc gives {expected:?}")),
    }
}

#[test]
fn the_interpreter_agrees_with_rustc() {
    let generated = (0..GENERATED).map(|seed| Program {
        name: format!("generated from seed {seed}"),
        language: Language::Rust,
        source: generated_rust::program(seed),
    });
    let programs: Vec<_> = fixtures("differential").chain(fixtures("systems")).chain(generated).collect();
    let mut expected = compiled(&programs).into_iter();
    let mut failures = Vec::new();
    for program in &programs {
        for function in functions(program) {
            let wrong = disagreement(program, function, &expected.next().unwrap());
            failures.extend(wrong.map(|wrong| format!("{}, {function}: {wrong}", program.name)));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn another_file_tells_inline_modules_apart() {
    let folder = tempfile::tempdir().unwrap();
    let schemes = "pub mod a { pub fn weight() -> f64 { 1.0 } } pub mod b { pub fn weight() -> f64 { 2.0 } }";
    let main = "mod schemes; use schemes::b::*; fn main() -> f64 { schemes::a::weight() + 10.0 * weight() }";
    fs::write(folder.path().join("schemes.rs"), schemes).unwrap();
    fs::write(folder.path().join("main.rs"), main).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_physlint"));
    let output = command.current_dir(&folder).args(["eval", "main.rs", "main"]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), "21.0");
}
