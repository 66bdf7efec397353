//! What a unit offers to other units and what it needs of them, from which a run decides which units to link.
//!
//! Every use of a function whose body is elsewhere is listed: as a call of each function that leads to it, or else among
//! the uses that are never followed. So no proof can overlook a caller in another file.
//!
//! For `void step(int n) { clear(buffer, 2 * n); }`, `step` is a start with one outside call, which passes values.

use super::Summary;
use super::explore::{functions, key_of};
use crate::base::files::digest;
use crate::syntax::ast::{Call, Decl, Kind, Node, Operator, Type};
use crate::syntax::gpu::{ExecutionSpace, Library};
use gpu_model::effects::Effect;
use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

/// The inner namespace of Thrust and CUB in a USR. Its name lists architectures, which two jobs need not see alike.
static VERSIONED_NAMESPACE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("@N@(THRUST|CUB)_[0-9]+_[0-9A-Z_]+").expect("the pattern is valid"));
use std::rc::Rc;

/// A function with more nodes than this is no helper.
const MAX_HELPER_LENGTH: usize = 600;

/// A function as the linker knows it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Symbol {
    /// As the source spells it.
    pub(crate) name: String,
    pub(crate) id: String,
}

/// What a caller knows of the arguments that it passes, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Passes {
    /// Objects that it was given itself.
    Handles,
    /// Sizes, buffers or tensors that it was given itself, and does not look at.
    Parameters,
    /// Something that it computes, tests or makes.
    Values,
}

/// Why a function may matter to its callers' kernels, counting all that it calls in its own unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Purpose {
    /// It is a kernel, or can run in one.
    Device,
    /// It launches a kernel, or allocates, frees or copies the GPU's memory.
    Gpu,
    /// It computes a number, or sets the fields of its object, from numbers alone.
    Helper,
    Other,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Function {
    /// As [`key_of`].
    pub(crate) key: String,
    /// `None` if no other unit can need this definition.
    pub(crate) symbol: Option<Symbol>,
    /// Nothing in the unit calls it.
    pub(crate) is_start: bool,
    /// Each unit that includes it has a copy.
    pub(crate) is_inline: bool,
    pub(crate) purpose: Purpose,
    pub(crate) calls: Vec<(Symbol, Passes)>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Symbols {
    pub(crate) functions: Vec<Function>,
    /// The keys of the functions in the unit's prefix that the unit calls, and that are therefore no starts.
    pub(crate) called_in_prefix: BTreeSet<String>,
    /// The ids of the functions whose address is taken, or whose calls say nothing about their arguments.
    pub(crate) never_followed: BTreeSet<String>,
}

impl Symbol {
    pub(crate) fn of(function: Decl<'_>) -> Self {
        let id = digest(&*VERSIONED_NAMESPACE.replace_all(&function.usr(), ""));
        Self { name: function.name().trim_start_matches('~').to_owned(), id }
    }
}

/// What the arguments of one call are, as far as its own function shows.
#[derive(Clone, Copy, Default)]
struct Arguments {
    has_values: bool,
    has_local_objects: bool,
    has_parameters: bool,
    has_handles: bool,
}

/// Which of a function's parameters its caller knew something about.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Informed {
    of_values: bool,
    of_objects: bool,
}

impl Arguments {
    const OF_DEVICE: Self =
        Self { has_values: true, has_local_objects: true, has_parameters: false, has_handles: false };

    fn inform(self, caller: Informed) -> Informed {
        Informed {
            of_values: self.has_values || self.has_parameters && caller.of_values,
            of_objects: self.has_local_objects || self.has_handles && caller.of_objects,
        }
    }

    fn passes(self, caller: Informed) -> Option<Passes> {
        match self.inform(caller) {
            informed if informed.of_values || informed.of_objects => Some(Passes::Values),
            _ if self.has_parameters => Some(Passes::Parameters),
            _ => self.has_handles.then_some(Passes::Handles),
        }
    }
}

/// What one function's own body does.
#[derive(Default)]
struct Edges<'u> {
    inside: Vec<(Decl<'u>, Arguments)>,
    outside: Vec<(Decl<'u>, Arguments)>,
    does_gpu_work: bool,
}

#[derive(Default)]
struct Graph<'u> {
    edges: FxHashMap<Decl<'u>, Rc<Edges<'u>>>,
    never_followed: FxHashSet<Decl<'u>>,
}

/// A type without its reference.
fn referent(ty: Type<'_>) -> Type<'_> {
    if ty.is_reference() { ty.pointee().unwrap_or(ty) } else { ty }
}

/// Whether a value can be a size, a buffer or a tensor.
fn is_quantity(ty: Type<'_>) -> bool {
    let ty = referent(ty);
    match ty.pointee() {
        Some(element) => {
            element.decl().is_none_or(|class| class.is_system() && element.size().is_some()) && !is_text(element)
        }
        None if ty.is_integer() => !ty.is_bool() && !ty.is_enum(),
        None => ty.is_array() || ty.is_dim3() || ty.is_tensor(),
    }
}

fn is_text(element: Type<'_>) -> bool {
    element.is_function() || element.canonical().to_string() == "const char"
}

fn is_local_object(argument: Node<'_>) -> bool {
    let argument = argument.uncast();
    let object = if argument.operator() == Some(Operator::AddressOf) { argument.inner() } else { Some(argument) };
    let is_local = |variable: Decl<'_>| !variable.is_parameter() && !variable.is_global() && variable.ty().is_record();
    object.and_then(Node::variable).is_some_and(is_local)
}

/// `mentions` says how often the caller names each of its parameters.
fn arguments_of<'u>(call: Call<'u>, callee: Decl<'u>, mentions: &FxHashMap<Decl<'u>, usize>) -> Arguments {
    let mut arguments = Arguments::default();
    let is_method = callee.kind() == Kind::Method && !callee.cursor().is_static_method();
    arguments.has_handles = is_method && call.object().is_none_or(|object| object.bare().kind() == Kind::This);
    for written in call.arguments().into_iter().chain(call.object()) {
        // A class that is passed by value is wrapped in its copy.
        let copied =
            Call::cast(written.bare()).filter(|copy| copy.callee().is_some_and(|to| to.cursor().copies_or_moves()));
        let argument = copied.and_then(|copy| copy.arguments().pop()).unwrap_or(written);
        let parameter = argument.variable().filter(|variable| variable.is_parameter());
        if is_quantity(written.ty()) {
            let is_passed_on = parameter.is_some_and(|parameter| mentions.get(&parameter) == Some(&1));
            arguments.has_parameters |= is_passed_on;
            arguments.has_values |= !is_passed_on;
        } else if written.ty().pointee().unwrap_or(written.ty()).is_record() && !written.ty().is_stream() {
            arguments.has_local_objects |= is_local_object(argument);
            arguments.has_handles |= parameter.is_some();
        }
    }
    // What a constructor or an allocator makes is worth knowing, whatever it is given.
    let result = callee.result_type();
    arguments.has_values |= is_quantity(result)
        && (result.is_pointer() && !arguments.has_handles || call.arguments().is_empty() && !is_method);
    arguments.has_local_objects |= call.is_construction();
    arguments
}

fn is_gpu_work(callee: Decl<'_>) -> bool {
    let is_of_runtime =
        callee.api().is_some_and(|api| matches!(api.library, Library::CUDA | Library::DRIVER | Library::HIP));
    let moves_or_launches =
        |effect| matches!(effect, Effect::Launch | Effect::Allocate(_) | Effect::Free(_) | Effect::Copy | Effect::Fill);
    callee.effect().is_some_and(|row| row.effect == Effect::Configure || is_of_runtime && moves_or_launches(row.effect))
}

impl<'u> Graph<'u> {
    fn edges(&mut self, function: Decl<'u>) -> Rc<Edges<'u>> {
        if let Some(known) = self.edges.get(&function) {
            return known.clone();
        }
        let edges = Rc::new(function.definition().map(|definition| self.read(definition)).unwrap_or_default());
        self.edges.insert(function, edges.clone());
        edges
    }

    fn read(&mut self, definition: Node<'u>) -> Edges<'u> {
        let names = || definition.descendants().filter(|node| node.kind() == Kind::DeclRef);
        let is_on_host = !definition.execution_space().is_device_only();
        let mut mentions: FxHashMap<_, usize> = FxHashMap::default();
        for parameter in names().take_while(|_| is_on_host).filter_map(Node::decl).filter(|named| named.is_parameter())
        {
            *mentions.entry(parameter).or_default() += 1;
        }
        let (mut edges, mut callee_names) = (Edges::default(), FxHashSet::default());
        for call in definition.descendants().filter_map(Call::cast) {
            let Some(callee) = call.callee() else { continue };
            callee_names.extend(call.callee_expression().map(Node::bare));
            edges.does_gpu_work |= is_on_host && is_gpu_work(callee);
            if callee.is_system() || callee.is_library() || callee.cursor().is_virtual() {
                continue;
            }
            let may_be_on_device = !is_on_host || callee.execution_space() != ExecutionSpace::Host;
            let arguments = if may_be_on_device { Arguments::OF_DEVICE } else { arguments_of(call, callee, &mentions) };
            self.add(&mut edges, callee, arguments);
        }
        for named in names().filter(|name| !callee_names.contains(name)).filter_map(Node::decl) {
            if named.kind().is_function() && !named.is_system() {
                if named.execution_space() == ExecutionSpace::Kernel {
                    self.add(&mut edges, named, Arguments::OF_DEVICE);
                } else if named.definition().is_none() {
                    self.never_followed.insert(named);
                }
            }
        }
        edges
    }

    fn add(&mut self, edges: &mut Edges<'u>, callee: Decl<'u>, arguments: Arguments) {
        if callee.definition().is_some() {
            edges.inside.push((callee.canonical(), arguments));
        } else if !callee.cursor().is_defaulted() && !callee.unit().never_returns(callee) {
            edges.outside.push((callee.canonical(), arguments));
            if arguments.passes(Informed::default()).is_none() {
                self.never_followed.insert(callee);
            }
        }
    }

    /// The functions of the unit that one reaches, and its calls of others.
    fn reach(&mut self, function: Decl<'u>) -> (FxHashSet<Decl<'u>>, FxHashMap<Decl<'u>, Option<Passes>>) {
        let mut open = vec![(function.canonical(), Informed::default())];
        let (mut seen, mut outside): (FxHashSet<_>, FxHashMap<_, Option<Passes>>) =
            (open.iter().copied().collect(), FxHashMap::default());
        while let Some((caller, informed)) = open.pop() {
            let edges = self.edges(caller);
            let callees = edges.inside.iter().map(|(callee, arguments)| (*callee, arguments.inform(informed)));
            open.extend(callees.filter(|callee| seen.insert(*callee)));
            for (callee, arguments) in &edges.outside {
                let most = outside.entry(*callee).or_default();
                *most = arguments.passes(informed).max(*most);
            }
        }
        (seen.into_iter().map(|(reached, _)| reached).collect(), outside)
    }
}

fn is_helper(function: Decl<'_>) -> bool {
    let (result, is_member) = (function.result_type(), matches!(function.kind(), Kind::Constructor | Kind::Method));
    let is_number = |ty: Type<'_>| ty.is_integer() || ty.is_floating() || ty.is_dim3();
    let is_numbers = |ty: Type<'_>| {
        let is_users = ty.is_record() && ty.decl().is_some_and(|class| !class.is_system());
        is_number(ty) || is_users && ty.fields().iter().all(|field| is_number(field.ty()))
    };
    let is_closed = |summary: Rc<Summary<'_>>| {
        summary.definition().descendants().len() <= MAX_HELPER_LENGTH
            && summary.globals().all(|name| name.integer().is_some())
    };
    (is_member || is_quantity(result) && !result.is_pointer() || result.is_record() && is_numbers(result))
        && function
            .parameters()
            .all(|parameter| is_numbers(referent(parameter.ty())) || is_member && is_quantity(parameter.ty()))
        && Summary::of(function).is_some_and(is_closed)
}

impl Symbols {
    pub(crate) fn of(roots: &[Node<'_>]) -> Self {
        let (defined, mut graph, mut symbols) = (functions(roots), Graph::default(), Self::default());
        let mut called = FxHashSet::default();
        for function in &defined {
            let callees = graph.edges(function.canonical());
            called.extend(
                callees.inside.iter().map(|(callee, _)| *callee).filter(|callee| *callee != function.canonical()),
            );
        }
        let (mut reached_from_starts, own) =
            (FxHashSet::default(), defined.iter().map(|function| function.canonical()).collect::<FxHashSet<_>>());
        let (uncalled, others): (Vec<_>, Vec<_>) =
            defined.into_iter().partition(|function| !called.contains(&function.canonical()));
        for function in
            uncalled.into_iter().chain(others).filter(|function| !function.parent().is_some_and(Decl::is_lambda))
        {
            // Of functions that only call each other, the first is the start.
            let is_start = !reached_from_starts.contains(&function.canonical());
            let is_inline = function.cursor().is_inlined() || function.is_instantiation() && !is_start;
            let is_exported = function.is_external() && !is_inline && function.name() != "main";
            if !is_start && !is_exported {
                continue;
            }
            let (reached, outside) = graph.reach(function);
            let purpose = match function.execution_space() {
                ExecutionSpace::Host if reached.iter().any(|inner| graph.edges[inner].does_gpu_work) => Purpose::Gpu,
                ExecutionSpace::Host if outside.is_empty() && is_helper(function) => Purpose::Helper,
                ExecutionSpace::Host => Purpose::Other,
                _ => Purpose::Device,
            };
            let calls: BTreeMap<_, _> =
                outside.into_iter().filter_map(|(callee, passes)| Some((Symbol::of(callee), passes?))).collect();
            if is_exported || !calls.is_empty() {
                let (key, symbol) = (key_of(function), is_exported.then(|| Symbol::of(function)));
                symbols.functions.push(Function {
                    key,
                    symbol,
                    is_start,
                    is_inline,
                    purpose,
                    calls: calls.into_iter().collect(),
                });
            }
            reached_from_starts.extend(reached);
        }
        let in_prefix = reached_from_starts
            .difference(&own)
            .filter(|function| !function.is_instantiation() && !function.cursor().is_inlined());
        symbols.called_in_prefix = in_prefix.map(|function| key_of(*function)).collect();
        // A table of functions takes their addresses outside any function.
        let variables = roots.iter().flat_map(|root| {
            root.descendants_where(|node| !node.kind().is_function()).filter(|_| !root.kind().is_function())
        });
        let named = variables.filter(|node| node.kind() == Kind::DeclRef).filter_map(Node::decl);
        graph.never_followed.extend(
            named.filter(|named| named.kind().is_function() && !named.is_system() && named.definition().is_none()),
        );
        symbols.never_followed = graph.never_followed.into_iter().map(|function| Symbol::of(function).id).collect();
        symbols
    }
}
