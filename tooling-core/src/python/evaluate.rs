//! The values of Python's names, as far as straight code over constants shows them.
//!
//! Statements are followed in order. What a branch or a loop assigns is unknown after it, unless its condition or its items
//! are known. A function's body is followed at each call, and once more after its module with unknown parameters. A name
//! that is not known stands for itself, since it may be a size.

use super::files::Files;
use super::formatting;
use super::helpers::Helpers;
use super::launches::Launches;
use super::text::{Room, Text};
use super::value::{MAX_ITEMS, Value};
use super::{Compiler, KERNEL, Program};
use std::collections::BTreeMap;
use tree_sitter::{Node, Parser, Tree};

const MAX_DEPTH: usize = 200;
/// The most iterations of one loop that are followed, and the most iterations and calls in a file.
pub(super) const MAX_ITERATIONS: usize = 64;
const MAX_REPEATS: usize = 2_000;
/// The most items of comprehensions and pieces of templates in a file.
const MAX_STEPS: usize = 50_000;

pub(super) type Names = BTreeMap<String, Value>;

pub(super) struct Reader<'t> {
    pub(super) source: &'t Text,
    /// The modules whose text stands before the file's own.
    helpers: &'t Helpers,
    pub(super) files: Files<'t>,
    pub(super) names: Names,
    /// The module's names, while a function is followed.
    pub(super) globals: Option<Names>,
    /// The functions of the scope that is being followed.
    pub(super) functions: Vec<Node<'t>>,
    /// The module's functions, and those that a call has led into.
    pub(super) definitions: Vec<Node<'t>>,
    pub(super) entered: Vec<Node<'t>>,
    /// The calls that are being followed, outermost first, each as its function's position and its own offset.
    pub(super) calls: Vec<(usize, u32)>,
    /// What each `return` of the current function gives.
    pub(super) results: Vec<Value>,
    /// The current function was already followed from its calls, which say more than its parameters do.
    pub(super) is_second_look: bool,
    /// The offset and the name of each kernel that a string defines.
    kernels: BTreeMap<u32, String>,
    depth: usize,
    repeats: usize,
    pub(super) steps_left: usize,
    unknown_sizes: usize,
    pub(super) programs: Vec<Program>,
    pub(super) launches: Launches,
}

fn parse(source: &Text) -> Result<Tree, String> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).map_err(|error| error.to_string())?;
    parser.parse(source.bytes(), None).ok_or_else(|| "it cannot be parsed as Python".to_owned())
}

pub(super) fn programs_in(source: &Text, helpers: &Helpers, files: Files<'_>) -> Result<Vec<Program>, String> {
    let tree = parse(source)?;
    let names = [("__file__".to_owned(), Value::Path("./itself.py".into()))].into();
    let mut reader = Reader::new(source, helpers, files, names);
    reader.scope(tree.root_node());
    reader.list_unused_kernels();
    reader.launches.append_to(&mut reader.programs);
    Ok(reader.programs.into_iter().map(|program| Program { read: reader.files.read.clone(), ..program }).collect())
}

/// The value of one expression of a template. It leads into no function and no other template.
pub(super) fn value_of(expression: &Text, names: &mut Names) -> Option<Value> {
    let (tree, helpers) = (parse(expression).ok()?, Helpers::default());
    let [statement] = children(tree.root_node())[..] else { return None };
    let [inner] = children(statement)[..] else { return None };
    if statement.kind() != "expression_statement" || tree.root_node().has_error() {
        return None;
    }
    let mut reader = Reader::new(expression, &helpers, Files::none(), std::mem::take(names));
    (reader.repeats, reader.steps_left) = (MAX_REPEATS, 0);
    let value = reader.value(inner);
    *names = reader.names;
    Some(value)
}

pub(super) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

impl<'t> Reader<'t> {
    fn new(source: &'t Text, helpers: &'t Helpers, files: Files<'t>, names: Names) -> Self {
        Self {
            source,
            helpers,
            files,
            names,
            globals: None,
            functions: Vec::new(),
            definitions: Vec::new(),
            entered: Vec::new(),
            calls: Vec::new(),
            results: Vec::new(),
            is_second_look: false,
            kernels: BTreeMap::new(),
            depth: 0,
            repeats: 0,
            steps_left: MAX_STEPS,
            unknown_sizes: 0,
            programs: Vec::new(),
            launches: Launches::default(),
        }
    }

    pub(super) fn spelling(&self, node: Node<'t>) -> String {
        self.source.part(node.byte_range()).string()
    }

    pub(super) fn field(&mut self, node: Node<'t>, name: &str) -> Value {
        node.child_by_field_name(name).map_or(Value::Unknown, |child| self.value(child))
    }

    /// Takes some iterations or calls from the file's budget, if it has that many left.
    pub(super) fn may_repeat(&mut self, count: usize) -> bool {
        self.repeats += count;
        self.repeats <= MAX_REPEATS
    }

    fn scope(&mut self, body: Node<'t>) {
        let outer = std::mem::take(&mut self.functions);
        self.value(body);
        self.globals.get_or_insert_with(|| self.names.clone());
        let mut functions = std::mem::replace(&mut self.functions, outer);
        functions.sort_by_key(Node::start_byte);
        functions.dedup();
        // Callers mostly stand below what they call, and are followed first.
        for function in functions.into_iter().rev() {
            let (names, was_second_look) = (self.names.clone(), self.is_second_look);
            self.is_second_look |= self.entered.contains(&function) || self.is_of_helper(function);
            function.child_by_field_name("parameters").into_iter().for_each(|parameters| self.forget(parameters));
            function.child_by_field_name("body").into_iter().for_each(|body| self.scope(body));
            (self.names, self.is_second_look) = (names, was_second_look);
        }
    }

    pub(super) fn is_of_helper(&self, node: Node<'t>) -> bool {
        node.start_byte() < self.helpers.text.0.len()
    }

    /// A kernel whose string reaches no compiler here is compiled somewhere that is not followed. A program whose text
    /// is not known is listed already, and may well be the one that has it.
    fn list_unused_kernels(&mut self) {
        for program in &self.programs {
            let Some(text) = &program.text else { return };
            text.0.iter().for_each(|letter| _ = self.kernels.remove(&letter.offset));
        }
        for (offset, name) in std::mem::take(&mut self.kernels) {
            self.programs.push(Program::new(Compiler::Cell, offset, name, None));
        }
    }

    /// Makes unknown the names that a target or a list of parameters binds.
    pub(super) fn forget(&mut self, target: Node<'t>) {
        let mut open = vec![target];
        while let Some(node) = open.pop() {
            match node.kind() {
                "identifier" | "attribute" => _ = self.names.remove(&self.spelling(node)),
                "default_parameter" | "typed_default_parameter" | "typed_parameter" | "subscript" => {
                    open.extend(node.named_child(0))
                }
                _ => open.extend(children(node)),
            }
        }
    }

    fn forget_assigned_in(&mut self, statement: Node<'t>) {
        let mut open = vec![statement];
        while let Some(node) = open.pop() {
            if matches!(node.kind(), "assignment" | "augmented_assignment" | "for_statement") {
                node.child_by_field_name("left").into_iter().for_each(|target| self.forget(target));
            }
            open.extend(children(node));
        }
    }

    pub(super) fn assign(&mut self, target: Node<'t>, value: Value) {
        match (target.kind(), value) {
            ("pattern_list" | "tuple_pattern", Value::List(values)) if values.len() == target.named_child_count() => {
                children(target).into_iter().zip(values).for_each(|(part, value)| self.assign(part, value));
            }
            ("identifier" | "attribute", value) if !matches!(value, Value::Unknown) => {
                _ = self.names.insert(self.spelling(target), value)
            }
            _ => self.forget(target),
        }
    }

    fn import(&mut self, node: Node<'t>) {
        let module = node.child_by_field_name("module_name").map(|module| self.spelling(module));
        if module.as_ref().is_some_and(|module| self.helpers.names.contains(module)) {
            for alias in children(node).into_iter().filter(|name| name.kind() == "aliased_import") {
                let value = alias.child_by_field_name("name").and_then(|name| self.names.get(&self.spelling(name)));
                let value = value.cloned().unwrap_or_default();
                alias.child_by_field_name("alias").into_iter().for_each(|alias| self.assign(alias, value.clone()));
            }
            return;
        }
        for imported in node.children_by_field_name("name", &mut node.walk()) {
            let name = self.spelling(imported.child_by_field_name("name").unwrap_or(imported));
            if module.as_ref().is_none_or(|package| package == ".") && self.helpers.names.contains(&name) {
                let local = imported.child_by_field_name("alias").map_or(name, |alias| self.spelling(alias));
                self.import_helper(&local);
                continue;
            }
            let (local, meant) = match (imported.child_by_field_name("alias"), &module) {
                (alias, Some(module)) => {
                    (alias.map_or(name.clone(), |alias| self.spelling(alias)), format!("{module}.{name}"))
                }
                (Some(alias), None) => (self.spelling(alias), name),
                (None, None) => (
                    name.split('.').next().unwrap_or_default().to_owned(),
                    name.split('.').next().unwrap_or_default().to_owned(),
                ),
            };
            self.names.insert(local, Value::Imported(meant));
        }
    }

    /// A helper's text comes first, so its names are among those that are known by now.
    fn import_helper(&mut self, local: &str) {
        let own = self.names.iter().filter(|(name, _)| !name.contains('.'));
        let members: Vec<_> = own.map(|(name, value)| (format!("{local}.{name}"), value.clone())).collect();
        self.names.extend(members);
    }

    pub(super) fn value(&mut self, node: Node<'t>) -> Value {
        if self.depth == MAX_DEPTH {
            return Value::Unknown;
        }
        self.depth += 1;
        let value = self.statement(node).unwrap_or_else(|| self.expression(node));
        self.depth -= 1;
        value
    }

    fn statement(&mut self, node: Node<'t>) -> Option<Value> {
        match node.kind() {
            "import_statement" | "import_from_statement" => self.import(node),
            "function_definition" => self.define(node),
            "return_statement" => {
                let result = children(node).first().map_or(Value::Unknown, |result| self.value(*result));
                self.results.push(result);
            }
            "as_pattern" => {
                let value = self.value(node.named_child(0)?);
                self.assign(node.child_by_field_name("alias")?.named_child(0)?, value);
            }
            "if_statement" if let Some(arm) = self.chosen_arm(node) => {
                arm.into_iter().for_each(|arm| _ = self.value(arm))
            }
            "for_statement" if let Some(items) = self.known_items(node) => {
                for item in items {
                    self.assign(node.child_by_field_name("left")?, item);
                    self.field(node, "body");
                }
            }
            "assignment" => {
                let value = self.field(node, "right");
                self.assign(node.child_by_field_name("left")?, value.clone());
                return Some(value);
            }
            "augmented_assignment" => {
                let operator = self.spelling(node.child_by_field_name("operator")?);
                let value = self.operation(node, operator.trim_end_matches('='));
                self.assign(node.child_by_field_name("left")?, value);
            }
            "for_statement" | "while_statement" | "if_statement" | "match_statement" => {
                if matches!(node.kind(), "for_statement" | "while_statement") {
                    self.forget_assigned_in(node);
                }
                let before = self.names.clone();
                for arm in children(node) {
                    self.value(arm);
                    // An import holds wherever it is made.
                    self.names.retain(|_, value| matches!(value, Value::Imported(_)));
                    self.names.extend(before.clone());
                }
                self.forget_assigned_in(node);
            }
            _ => return None,
        }
        Some(Value::Unknown)
    }

    fn define(&mut self, function: Node<'t>) {
        self.functions.push(function);
        let around = function.parent().and_then(|above| match above.kind() {
            "decorated_definition" => above.parent(),
            _ => Some(above),
        });
        if let Some(name) =
            function.child_by_field_name("name").filter(|_| around.is_some_and(|it| it.kind() == "module"))
        {
            self.assign(name, Value::Function(self.definitions.len()));
            self.definitions.push(function);
        }
    }

    /// The arm, if any, that an `if` takes whose condition is a known name.
    fn chosen_arm(&mut self, branch: Node<'t>) -> Option<Option<Node<'t>>> {
        let condition = branch.child_by_field_name("condition").filter(|test| test.kind() == "identifier")?;
        match (self.value(condition).truth()?, branch.child_by_field_name("alternative")) {
            (true, _) => Some(branch.child_by_field_name("consequence")),
            (false, Some(other)) if other.kind() == "elif_clause" => None,
            (false, other) => Some(other),
        }
    }

    /// The items of a short loop that makes all its iterations.
    fn known_items(&mut self, repeat: Node<'t>) -> Option<Vec<Value>> {
        let text = self.spelling(repeat);
        let Value::List(items) = self.field(repeat, "right") else { return None };
        let has_jump = ["break", "continue", "return"].iter().any(|jump| text.contains(jump));
        (items.len() <= MAX_ITERATIONS && !has_jump && self.may_repeat(items.len())).then_some(items)
    }

    fn expression(&mut self, node: Node<'t>) -> Value {
        match node.kind() {
            "string" => Value::of_text(self.string(node)),
            "concatenated_string" => children(node)
                .into_iter()
                .fold(Value::Text(Text::default()), |left, part| left.combined("+", &self.value(part))),
            "integer" => self.spelling(node).replace('_', "").parse().map_or(Value::Unknown, Value::Integer),
            "float" | "true" | "false" | "none" => Value::Word(self.spelling(node)),
            "parenthesized_expression" => children(node).first().map_or(Value::Unknown, |inner| self.value(*inner)),
            "tuple" | "list" | "expression_list" => {
                let items: Vec<_> = children(node).into_iter().map(|item| (item.kind(), self.value(item))).collect();
                let is_known = items.len() <= MAX_ITEMS && items.iter().all(|(kind, _)| *kind != "list_splat");
                if is_known {
                    Value::List(items.into_iter().map(|(_, value)| value.flat()).collect())
                } else {
                    Value::Unknown
                }
            }
            "dictionary" => {
                let mut entry = |pair| Some((self.field(pair, "key").as_string()?, self.field(pair, "value")));
                Value::Dictionary(
                    children(node)
                        .into_iter()
                        .filter_map(&mut entry)
                        .filter(|(_, value)| !matches!(value, Value::Dictionary(_)))
                        .collect(),
                )
            }
            "binary_operator" => {
                let operator =
                    node.child_by_field_name("operator").map(|operator| self.spelling(operator)).unwrap_or_default();
                self.operation(node, &operator)
            }
            "comparison_operator" | "boolean_operator" | "not_operator" => self.condition(node).unwrap_or_default(),
            "list_comprehension" | "generator_expression" => self.comprehension(node).unwrap_or_default(),
            "unary_operator" if self.spelling(node).starts_with('-') => {
                Value::Integer(0).combined("-", &self.field(node, "argument"))
            }
            "conditional_expression" if let [then, test, otherwise] = children(node)[..] => {
                match self.value(test).truth() {
                    Some(holds) => self.value(if holds { then } else { otherwise }),
                    None => {
                        [then, otherwise].into_iter().for_each(|arm| _ = self.value(arm));
                        Value::Unknown
                    }
                }
            }
            "identifier" | "attribute" => self.name(node),
            "subscript" => match (self.field(node, "value"), self.field(node, "subscript")) {
                (Value::List(items), Value::Integer(index)) => items.get(index as usize).cloned().unwrap_or_default(),
                (Value::Dictionary(entries), Value::Text(key)) => {
                    entries.get(&key.string()).cloned().unwrap_or_default()
                }
                _ => Value::Unknown,
            },
            "call" => self.call(node).unwrap_or_default(),
            _ => {
                children(node).into_iter().for_each(|child| _ = self.value(child));
                Value::Unknown
            }
        }
    }

    fn operation(&mut self, node: Node<'t>, operator: &str) -> Value {
        let left = match self.field(node, "left") {
            Value::Text(text) if operator == "%" => Value::of_text(self.files.spelled_out(&text)),
            other => other,
        };
        left.combined(operator, &self.field(node, "right"))
    }

    fn name(&mut self, node: Node<'t>) -> Value {
        let spelling = self.spelling(node);
        if let Some(value) = self.names.get(&spelling) {
            return value.clone();
        }
        match (self.field(node, "object"), node.child_by_field_name("attribute").map(|member| self.spelling(member))) {
            (Value::Imported(module), Some(member)) => return Value::Imported(format!("{module}.{member}")),
            (Value::Path(path), Some(member)) if member == "parent" => {
                return path.parent().map_or(Value::Unknown, |folder| Value::Path(folder.to_owned()));
            }
            _ => {}
        }
        self.unknown_sizes += 1;
        let word = spelling.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let size = Value::Size(format!("python_{}_{}", &word[..word.len().min(30)], self.unknown_sizes));
        self.names.insert(spelling, size.clone());
        size
    }

    fn string(&mut self, node: Node<'t>) -> Option<Text> {
        // A string that is a statement of its own is documentation.
        if node.parent().is_some_and(|above| above.kind() != "expression_statement") && !self.is_of_helper(node) {
            let written = self.source.part(node.byte_range());
            for kernel in KERNEL.captures_iter(&written.bytes()) {
                let name = String::from_utf8_lossy(&kernel[1]).into_owned();
                self.kernels.insert(written.offset_of(kernel.get_match().start()), name);
            }
        }
        let parts = children(node);
        let opening = self.spelling(*parts.first()?).to_lowercase();
        let room = if opening.ends_with("\"\"\"") || opening.ends_with("'''") { Room::Lines } else { Room::OneLine };
        let mut text = Text::default();
        for part in parts {
            let written = self.source.part(part.byte_range()).within(room);
            text.push(&match part.kind() {
                "string_content" => {
                    let value = if opening.contains('r') { written } else { written.unescaped(false) };
                    if opening.contains('f') { formatting::without_doubled_braces(&value)? } else { value }
                }
                "interpolation" if children(part).len() == 1 => {
                    self.field(part, "expression").as_text(written.offset_of(0))?
                }
                "string_start" | "string_end" => continue,
                _ => return None,
            });
        }
        Some(text)
    }
}
