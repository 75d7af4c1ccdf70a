//! Arranges Rust files into crates and resolves their paths.

use super::graph::Graph;
use super::project::{Project, manifest};
use crate::ir::Sym;
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::{Component, Path, PathBuf};

/// How many crates may declare one file. It also ends a cycle of `#[path]` attributes.
const MOST_ROLES: usize = 16;

pub fn graph(project: &Project) -> Graph {
    let children: Vec<_> = (0..project.files.len()).map(|file| children(project, file)).collect();
    let declared: FxHashSet<usize> = children.iter().flatten().map(|&(_, file)| file).collect();
    let libraries = libraries(project);
    let mut roots: Vec<_> = (0..project.files.len()).filter(|file| !declared.contains(file)).collect();
    roots.sort_by_key(|file| !libraries.contains_key(file));

    let mut graph = Graph::default();
    let mut roles = vec![0; project.files.len()];
    // Files that only declare each other have no root, so whatever is left becomes one.
    for root in roots.into_iter().chain(0..project.files.len()) {
        if roles[root] > 0 {
            continue;
        }
        roles[root] = 1;
        let name = crate_name(&graph, libraries.get(&root), &project.files[root].path);
        let mut pending = vec![graph.add(project, root, vec![name])];
        while let Some(parent) = pending.pop() {
            for &(name, file) in &children[graph.nodes[parent].file] {
                let path = [graph.nodes[parent].path.as_slice(), &[name]].concat();
                if roles[file] < MOST_ROLES && graph.at(&path).is_none() {
                    roles[file] += 1;
                    let child = graph.add(project, file, path);
                    graph.nodes[child].parent = Some(parent);
                    graph.nodes[parent].offers.push(child);
                    pending.push(child);
                }
            }
        }
    }
    (0..graph.nodes.len()).for_each(|id| link(project, &mut graph, id));
    graph
}

/// Only a library can be named by other crates, so the rest get names that no path can spell.
fn crate_name(graph: &Graph, library: Option<&Sym>, file: &Path) -> Sym {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let unique = library.copied().filter(|&name| graph.at(&[name]).is_none());
    unique.unwrap_or_else(|| format!("{stem}#{}", graph.nodes.len()).as_str().into())
}

/// The root file of each package's library, with the name that other crates use.
fn libraries(project: &Project) -> FxHashMap<usize, Sym> {
    let folders: FxHashSet<&Path> = (project.files.iter())
        .flat_map(|file| file.path.ancestors().skip(1).take(2))
        .filter(|folder| folder.starts_with(&project.root))
        .collect();
    let mut folders: Vec<_> = folders.into_iter().collect();
    folders.sort();
    let library = |folder: &Path| {
        let manifest = manifest(folder)?;
        let text = |table: &str, key: &str| manifest.get(table)?.get(key)?.as_str();
        let name = text("lib", "name").or(text("package", "name"))?.replace('-', "_");
        let file = project.find(&normalise(&folder.join(text("lib", "path").unwrap_or("src/lib.rs"))))?;
        Some((file, Sym::from(name.as_str())))
    };
    folders.into_iter().filter_map(library).collect()
}

/// The files that a file's `mod` items declare.
fn children(project: &Project, file: usize) -> Vec<(Sym, usize)> {
    let entry = &project.files[file];
    let Some(beside) = entry.path.parent() else { return Vec::new() };
    // A root or a `mod.rs` keeps its children beside it; any other file, in a folder of its name.
    let folders = [entry.path.with_extension(""), beside.to_owned()];
    let locate = |child: &super::outline::Child| {
        let found = match &child.file {
            Some(path) => project.find(&normalise(&beside.join(path))),
            None => folders.iter().find_map(|folder| {
                let stem = folder.join(&child.within).join(child.name.as_str());
                project.find(&stem.with_extension("rs")).or_else(|| project.find(&stem.join("mod.rs")))
            }),
        };
        found.filter(|&found| found != file).map(|found| (child.name, found))
    };
    entry.outline.children.iter().filter_map(locate).collect()
}

fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    normal
}

fn link(project: &Project, graph: &mut Graph, id: usize) {
    let node = &graph.nodes[id];
    let outline = &project.files[node.file].outline;
    let found: Vec<_> = outline.imports.iter().flat_map(|import| resolve(graph, id, &import.path)).collect();
    let only_passes_on = !node.offers.is_empty() && !outline.runs && outline.defines.is_empty();
    let node = &mut graph.nodes[id];
    (if only_passes_on { &mut node.offers } else { &mut node.needs }).extend(found);
}

fn resolve(graph: &Graph, id: usize, path: &[Sym]) -> Vec<usize> {
    let here = graph.nodes[id].path.as_slice();
    let from = |base: &[Sym], rest: &[Sym], least: usize| {
        let found = graph.resolve(&[base, rest].concat(), base.len() + least);
        (!found.is_empty()).then_some(found)
    };
    let ups = path.iter().take_while(|part| **part == "super").count();
    let found = match path.first().map(Sym::as_str) {
        Some("crate") => from(&here[..1], &path[1..], 0),
        Some("self") => from(here, &path[1..], 0),
        Some("super") => from(&here[..here.len().saturating_sub(ups).max(1)], &path[ups..], 0),
        _ => from(here, path, 1).or_else(|| from(&[], path, 1)).or_else(|| from(&here[..1], path, 1)),
    };
    found.unwrap_or_default()
}
