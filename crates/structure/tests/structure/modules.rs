//! Reads a crate's modules, and finds which module defines each name that another one uses.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tree_sitter::{Node, Parser};

/// A path split at `::`. A module's path starts below the crate root.
pub(crate) type Segments = Vec<String>;

/// Gives the text of a file under `src`, if there is one.
pub(crate) type Files<'a> = &'a dyn Fn(&Path) -> Option<String>;

/// One place where a module uses an item that another module defines.
pub(crate) struct Use {
    pub(crate) user: Segments,
    pub(crate) owner: Segments,
    pub(crate) name: String,
    /// `file:line`
    pub(crate) place: String,
}

struct Mention {
    path: Segments,
    place: String,
    is_import: bool,
}

#[derive(Default)]
struct Module {
    items: BTreeSet<String>,
    imports: BTreeMap<String, Segments>,
    globs: Vec<Segments>,
    mentions: Vec<Mention>,
}

/// What a path leads to within the crate.
enum Target {
    Module(Segments),
    Item { owner: Segments, name: String },
}

/// Imports can name each other in a loop, as in `use serde::serde`.
const MOST_HOPS: usize = 8;

#[derive(Default)]
struct Crate {
    modules: BTreeMap<Segments, Module>,
}

struct Source<'a> {
    file: &'a Path,
    text: &'a str,
}

impl Source<'_> {
    fn text_of(&self, node: Node) -> String {
        self.text[node.byte_range()].to_owned()
    }

    fn place(&self, node: Node) -> String {
        format!("{}:{}", self.file.display(), node.start_position().row + 1)
    }
}

pub(crate) fn uses(root: &str, files: Files) -> Vec<Use> {
    let mut krate = Crate::default();
    krate.read_file(&[], Path::new(root), files);
    let mut uses = Vec::new();
    for (user, module) in &krate.modules {
        for mention in &module.mentions {
            let Some(Target::Item { owner, name }) = krate.resolve(user, &mention.path, 0) else {
                continue;
            };
            // A parent that imports from its child may only be passing the name on.
            let may_be_reexport = mention.is_import && owner.starts_with(user);
            if owner != *user && !may_be_reexport {
                uses.push(Use { user: user.clone(), owner, name, place: mention.place.clone() });
            }
        }
    }
    uses
}

fn joined(start: &[String], rest: &[String]) -> Segments {
    [start, rest].concat()
}

fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

fn is_only_for_tests(item: Node, source: &Source) -> bool {
    std::iter::successors(item.prev_sibling(), Node::prev_sibling)
        .take_while(|before| before.kind() == "attribute_item" || before.is_extra())
        .any(|attribute| source.text_of(attribute) == "#[cfg(test)]")
}

impl Crate {
    fn read_file(&mut self, module: &[String], file: &Path, files: Files) {
        let text = files(file).unwrap_or_else(|| panic!("{} is missing", file.display()));
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_rust::LANGUAGE.into()).unwrap();
        let tree = parser.parse(&text, None).unwrap();
        self.read_body(module, tree.root_node(), &Source { file, text: &text }, files);
    }

    fn read_body(&mut self, path: &[String], body: Node, source: &Source, files: Files) {
        let mut module = Module::default();
        for item in children(body) {
            if is_only_for_tests(item, source) {
                continue;
            }
            let name = item.child_by_field_name("name").map(|name| source.text_of(name));
            if item.kind() != "mod_item" {
                module.items.extend(name);
                module.read_item(item, source);
                continue;
            }
            let child = joined(path, &[name.unwrap()]);
            if let Some(body) = item.child_by_field_name("body") {
                self.read_body(&child, body, source, files);
                continue;
            }
            let stem = child.join("/");
            let flat = format!("{stem}.rs");
            let is_flat = files(Path::new(&flat)).is_some();
            let file = if is_flat { flat } else { format!("{stem}/mod.rs") };
            self.read_file(&child, Path::new(&file), files);
        }
        self.modules.insert(path.to_vec(), module);
    }

    fn resolve(&self, at: &[String], path: &[String], hops: usize) -> Option<Target> {
        let Some((name, rest)) = path.split_first() else {
            return Some(Target::Module(at.to_vec()));
        };
        if hops > MOST_HOPS {
            return None;
        }
        match name.as_str() {
            "crate" | "$crate" => return self.resolve(&[], rest, hops),
            "super" => return self.resolve(at.split_last()?.1, rest, hops),
            "self" => return self.resolve(at, rest, hops),
            _ => {}
        }
        let module = &self.modules[at];
        let child = joined(at, &path[..1]);
        // A function can share its name with a module, but only a module has a path after it.
        let is_also_item = module.imports.contains_key(name) || module.items.contains(name);
        if self.modules.contains_key(&child) && !(rest.is_empty() && is_also_item) {
            return self.resolve(&child, rest, hops);
        }
        if module.items.contains(name) || name == "*" {
            return Some(Target::Item { owner: at.to_vec(), name: name.clone() });
        }
        if let Some(import) = module.imports.get(name) {
            return self.resolve(at, &joined(import, rest), hops + 1);
        }
        module.globs.iter().find_map(|glob| {
            // The name that starts a glob's own path does not come from that glob.
            if glob.first() == Some(name) {
                return None;
            }
            match self.resolve(at, glob, hops + 1)? {
                Target::Module(other) => self.resolve(&other, path, hops + 1),
                Target::Item { .. } => None,
            }
        })
    }
}

impl Module {
    /// Paths are read from tokens, since the arguments of a macro have no syntax tree.
    fn read_item(&mut self, item: Node, source: &Source) {
        let mut pending = vec![item];
        let mut previous = "";
        let mut is_in_path = false;
        while let Some(node) = pending.pop() {
            match node.kind() {
                "visibility_modifier" | "line_comment" | "block_comment" => continue,
                "use_declaration" => {
                    self.read_use(&[], node.child_by_field_name("argument").unwrap(), source);
                }
                _ if node.child_count() > 0 => {
                    pending.extend(children(node).into_iter().rev());
                    continue;
                }
                "identifier" | "type_identifier" | "crate" | "super" | "self" | "metavariable" => {
                    let name = source.text_of(node);
                    if previous == "::" && is_in_path {
                        self.mentions.last_mut().unwrap().path.push(name);
                    } else if previous != "::" && previous != "." {
                        let place = source.place(node);
                        self.mentions.push(Mention { path: vec![name], place, is_import: false });
                        is_in_path = true;
                    }
                }
                "::" => {}
                _ => is_in_path = false,
            }
            previous = node.kind();
        }
    }

    fn read_use(&mut self, prefix: &[String], tree: Node, source: &Source) {
        let path_of = |node: Option<Node>| {
            let text = node.map(|node| source.text_of(node)).unwrap_or_default();
            let segments = text.split("::").map(|segment| segment.trim().to_owned());
            joined(prefix, &segments.filter(|segment| !segment.is_empty()).collect::<Vec<_>>())
        };
        let field = |name: &str| tree.child_by_field_name(name);
        let (path, alias) = match tree.kind() {
            "line_comment" | "block_comment" => return,
            "scoped_use_list" => {
                return self.read_use(&path_of(field("path")), field("list").unwrap(), source);
            }
            "use_list" => {
                for branch in tree.named_children(&mut tree.walk()) {
                    self.read_use(prefix, branch, source);
                }
                return;
            }
            "use_as_clause" => (path_of(field("path")), field("alias")),
            _ => (path_of(Some(tree)), None),
        };
        let last = path.iter().rfind(|segment| *segment != "self").unwrap();
        if last == "*" {
            self.globs.push(path[..path.len() - 1].to_vec());
        } else {
            let name = alias.map_or_else(|| last.clone(), |alias| source.text_of(alias));
            self.imports.insert(name, path.clone());
        }
        self.mentions.push(Mention { path, place: source.place(tree), is_import: true });
    }
}
