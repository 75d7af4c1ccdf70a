//! The modules of a project and the imports between them, whichever the language.

use super::project::Project;
use crate::ir::Sym;
use crate::source::Language;
use rustc_hash::FxHashMap;

/// A file in its role as a module. A Rust file that two crates declare is two of these.
#[derive(Default)]
pub struct Node {
    /// An index into [`Project::files`].
    pub file: usize,
    pub path: Vec<Sym>,
    /// The package or module around it, through which it is named.
    pub parent: Option<usize>,
    /// The modules whose definitions it uses.
    pub needs: Vec<usize>,
    /// The modules that it only declares or passes on, as `mod.rs` and `__init__.py` do.
    pub offers: Vec<usize>,
    pub needed_by: Vec<usize>,
    pub offered_by: Vec<usize>,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    by_path: FxHashMap<Vec<Sym>, usize>,
    definers: FxHashMap<Sym, Vec<usize>>,
}

impl Graph {
    pub fn of(project: &Project) -> Self {
        let mut graph = match project.language {
            Language::Python => super::packages::graph(project),
            Language::Rust => super::crates::graph(project),
        };
        for from in 0..graph.nodes.len() {
            let node = &mut graph.nodes[from];
            for edges in [&mut node.needs, &mut node.offers] {
                edges.retain(|&to| to != from);
                edges.sort_unstable();
                edges.dedup();
            }
            let (needs, offers) = (node.needs.clone(), node.offers.clone());
            needs.into_iter().for_each(|to| graph.nodes[to].needed_by.push(from));
            offers.into_iter().for_each(|to| graph.nodes[to].offered_by.push(from));
        }
        graph
    }

    pub fn add(&mut self, project: &Project, file: usize, path: Vec<Sym>) -> usize {
        let id = self.nodes.len();
        self.by_path.entry(path.clone()).or_insert(id);
        for &name in &project.files[file].outline.defines {
            self.definers.entry(name).or_default().push(id);
        }
        self.nodes.push(Node { file, path, ..Node::default() });
        id
    }

    pub fn at(&self, path: &[Sym]) -> Option<usize> {
        self.by_path.get(path).copied()
    }

    /// The deepest module on an absolute path with at least `shortest` segments, and the module
    /// that defines the name after it, which a package may only be passing on.
    pub fn resolve(&self, path: &[Sym], shortest: usize) -> Vec<usize> {
        let Some((length, module)) =
            (shortest..=path.len()).rev().find_map(|length| Some((length, self.at(&path[..length])?)))
        else {
            return Vec::new();
        };
        let shared = |&id: &usize| self.nodes[id].path.iter().zip(path).take_while(|(a, b)| a == b).count();
        let definers = path.get(length).and_then(|name| self.definers.get(name));
        let definer = definers.into_iter().flatten().copied().filter(|id| shared(id) > 0);
        std::iter::once(module).chain(definer.max_by_key(|id| (shared(id), *id == module))).collect()
    }

    /// `starts` and all that `next` leads to from them, nearest first.
    pub fn reach<'g, I: Iterator<Item = &'g usize>>(
        &'g self,
        starts: &[usize],
        next: impl Fn(&'g Node) -> I,
    ) -> Vec<usize> {
        let mut found: indexmap::IndexSet<usize, rustc_hash::FxBuildHasher> =
            starts.iter().copied().collect();
        let mut done = 0;
        while let Some(&id) = found.get_index(done) {
            found.extend(next(&self.nodes[id]));
            done += 1;
        }
        found.into_iter().collect()
    }
}

impl Node {
    pub fn imports(&self) -> impl Iterator<Item = &usize> {
        self.needs.iter().chain(&self.offers)
    }

    pub fn importers(&self) -> impl Iterator<Item = &usize> {
        self.needed_by.iter().chain(&self.offered_by)
    }
}
