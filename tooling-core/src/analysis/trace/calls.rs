//! Running calls: the user's functions are inlined where they can matter, and the libraries' follow the table.

use super::memory::{Place, Value};
use super::terms::{Expr, Op, Source, Term, ZERO};
use super::{AccessKind, Barrier, Event, Reach, Run};
use crate::analysis::Summary;
use crate::ast::{Call, Decl, Kind, Node, Type};
use crate::gpu::{Api, Builtin, Library, Role};

const MAX_CALL_DEPTH: usize = 24;
/// A function with no shared memory or barrier is inlined only for an index that it may compute, and only if small.
const MAX_HELPER_NODES: usize = 400;

pub(super) struct Frame<'u> {
    function: Node<'u>,
    this: Place<'u>,
    returns_reference: bool,
    guard: Option<usize>,
    result: Option<Value<'u>>,
    /// The events at which it returned.
    ends: Vec<usize>,
    /// The number of loops open around the call.
    loops: usize,
}

/// An argument: its node, and its value or, for a reference, a pointer to it.
#[derive(Clone, Copy)]
struct Argument<'u> {
    node: Node<'u>,
    value: Value<'u>,
    reference: Option<Type<'u>>,
}

/// The number of threads in a tile of cooperative groups, from the name of its type.
fn tile_size(group: &str) -> Option<i64> {
    group.split_once("thread_block_tile<")?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// Whether a call copies, commits or waits for its own thread only, and so orders nothing between threads.
fn is_one_threads_pipeline<'u>(call: Call<'u>, callee: Decl<'u>) -> bool {
    let is_own = |operand: Node<'u>| {
        let name = operand.ty().canonical().to_string();
        name.contains("pipeline<") && name.contains("thread_scope_thread")
    };
    matches!(callee.name(), "__pipeline_memcpy_async" | "__pipeline_commit" | "__pipeline_wait_prior")
        || call.object().into_iter().chain(call.arguments()).any(is_own)
}

impl<'u> Run<'u> {
    pub(super) fn this(&self) -> Place<'u> {
        self.frames.last().map_or(Place::Memory(ZERO), |frame| frame.this)
    }

    pub(super) fn enter_root(&mut self, function: Node<'u>) {
        // Only a kernel's arguments are sure to be the same in every thread.
        let source = if function.execution_space() == crate::gpu::ExecutionSpace::Kernel {
            Source::Input
        } else {
            Source::Untracked
        };
        for parameter in function.children().filter(|child| child.kind() == Kind::Parameter).filter_map(Node::decl) {
            let value = self.unknown(parameter.ty(), source, ZERO);
            let cell = self.new_cell(value, parameter.ty().is_const());
            self.variables.insert(parameter, Place::Local(cell));
        }
        let this = Place::Memory(self.terms().unknown(source, ZERO));
        self.run_body(function, this, false);
    }

    fn run_body(&mut self, function: Node<'u>, this: Place<'u>, returns_reference: bool) -> Value<'u> {
        self.frames.push(Frame {
            function,
            this,
            returns_reference,
            guard: self.guard,
            result: None,
            ends: Vec::new(),
            loops: self.open_loops.len(),
        });
        let initializers = function
            .children()
            .zip(function.children().skip(1))
            .filter(|(name, value)| name.kind() == Kind::FieldRef && value.kind().is_expression());
        for (field, value) in initializers.filter_map(|(name, value)| Some((name.decl()?, value))) {
            self.initialize_field(this, field, value);
        }
        function.body().map(|body| self.statement(body));
        let Some(frame) = self.frames.pop() else { return Value::Scalar(ZERO) };
        match (self.at, frame.ends.as_slice()) {
            (_, []) => {}
            (None, &[only]) => self.at = Some(only),
            _ => _ = self.event_after(self.at.into_iter().chain(frame.ends), Event::Pass),
        }
        frame.result.unwrap_or(Value::Scalar(ZERO))
    }

    pub(super) fn return_from_frame(&mut self, value: Option<Node<'u>>) {
        let Some(&Frame { returns_reference, guard, result, loops, .. }) = self.frames.last() else { return };
        let mut value =
            value.map(|value| if returns_reference { Value::Pointer(self.place(value)) } else { self.value(value) });
        let condition = if value.is_some() { self.condition_since(guard) } else { ZERO };
        if let Some(inner) = value.filter(|_| self.open_loops.len() > loops) {
            let from = self.join(condition, inner);
            value = Some(Value::Scalar(self.terms().unknown(Source::Derived, from)));
        }
        let merged = value.map(|value| result.map_or(value, |earlier| self.choose(condition, value, earlier)));
        let at = self.at.take();
        if let Some(frame) = self.frames.last_mut() {
            frame.result = merged;
            frame.ends.extend(at);
        }
    }

    pub(super) fn call_for_value(&mut self, call: Call<'u>) -> Value<'u> {
        let result = self.call(call);
        if !call.callee().is_some_and(|callee| callee.result_type().is_reference()) {
            return result;
        }
        let place = self.pointee(result);
        // A call that stands as a statement, such as an assignment, does not read what it returns.
        if call.node().user().is_some_and(|(user, _)| {
            user.kind().is_expression() || matches!(user.kind(), Kind::Variable | Kind::Return)
        }) {
            self.load(call.node(), place)
        } else {
            result
        }
    }

    /// The call's result; for a reference, a pointer to it.
    pub(super) fn call(&mut self, call: Call<'u>) -> Value<'u> {
        let node = call.node();
        let Some(callee) = call.callee().or_else(|| self.pointed_to(call)) else {
            let result = self.opaque(node);
            self.event(Event::Sync(Reach::Block));
            return result;
        };
        if callee.has(crate::ast::Attribute::ImplicitSides)
            && let Some(value) = node.ty().is_integer().then(|| node.integer()).flatten()
        {
            return Value::Scalar(self.terms().constant(value));
        }
        let object = match call.object() {
            Some(object) => Some(self.object(object)),
            None if call.is_construction() => Some(Place::Local(self.new_cell(Value::Scalar(ZERO), false))),
            None => matches!(callee.kind(), Kind::Method | Kind::Conversion).then(|| self.this()),
        };
        let mut arguments = Vec::new();
        for (index, node) in call.arguments().into_iter().enumerate() {
            let reference = Some(callee.ty().parameter(index)).filter(|ty| ty.is_reference()).and_then(Type::pointee);
            arguments.push(Argument {
                node,
                reference,
                value: if reference.is_some() { Value::Pointer(self.place(node)) } else { self.value(node) },
            });
        }
        let summary = callee.api().is_none().then(|| Summary::of(callee)).flatten();
        let definition = summary.map(|summary| summary.definition()).filter(|definition| definition.body().is_some());
        match (callee.api(), definition) {
            (Some(api), _) if let Some(result) = self.library_call(call, callee, api, object, &arguments) => result,
            (_, Some(definition)) if self.should_inline(call, callee, definition, object, &arguments) => {
                self.inline(call, callee, definition, object, &arguments)
            }
            _ => {
                let may_wait = match definition {
                    Some(_) => Summary::synchronizes(callee),
                    None => {
                        !callee.is_system()
                            && callee.api().is_none()
                            && !callee.has(crate::ast::Attribute::ImplicitSides)
                            && callee.cursor().definition().is_none()
                    }
                };
                if may_wait {
                    self.event(Event::Sync(Reach::Block));
                }
                self.unknown_call(
                    call,
                    callee,
                    object,
                    &arguments,
                    if definition.is_some() || may_wait { Source::Untracked } else { Source::Derived },
                )
            }
        }
    }

    /// The function that a variable is known to point to, for a call through it.
    fn pointed_to(&mut self, call: Call<'u>) -> Option<Decl<'u>> {
        let name = call.callee_expression()?.bare();
        match name.variable().map(|_| self.value(name)) {
            Some(Value::Function(function)) => Some(function),
            _ => None,
        }
    }

    fn should_inline(
        &self,
        call: Call<'u>,
        callee: Decl<'u>,
        definition: Node<'u>,
        object: Option<Place<'u>>,
        arguments: &[Argument<'u>],
    ) -> bool {
        if self.frames.len() > MAX_CALL_DEPTH || self.frames.iter().any(|frame| frame.function == definition) {
            return false;
        }
        let effects = Summary::effects(callee);
        let is_given_shared = arguments
            .iter()
            .map(|argument| argument.value)
            .chain(object.map(Value::Pointer))
            .any(|value| self.holds_shared(value, 4));
        // What a lambda has captured is not in its value.
        let has_lambda = || {
            let classes = arguments.iter().filter_map(|argument| argument.node.ty().decl());
            classes.chain(callee.parent()).any(Decl::is_lambda)
        };
        // Such a function is often a table of functions, of which a run visits one row.
        let is_selector = || arguments.is_empty() && callee.is_constexpr() && !call.node().ty().is_integer();
        let may_give_index = || {
            let result = call.node().ty();
            !result.is_floating() && !result.is_void()
                || arguments
                    .iter()
                    .any(|argument| argument.reference.is_some_and(|ty| ty.is_integer() && !ty.is_const()))
        };
        effects.synchronizes
            || effects.uses_shared
            || is_given_shared
            || has_lambda()
            || is_selector()
            || definition.descendants().len() <= MAX_HELPER_NODES && may_give_index()
    }

    fn inline(
        &mut self,
        call: Call<'u>,
        callee: Decl<'u>,
        definition: Node<'u>,
        object: Option<Place<'u>>,
        arguments: &[Argument<'u>],
    ) -> Value<'u> {
        for (parameter, argument) in definition.decl().into_iter().flat_map(Decl::parameters).zip(arguments) {
            let place = if argument.reference.is_some() {
                self.pointee(argument.value)
            } else {
                Place::Local(self.new_cell(argument.value, parameter.ty().is_const()))
            };
            self.variables.insert(parameter, place);
        }
        let this = object.filter(|_| !callee.parent().is_some_and(Decl::is_lambda)).unwrap_or_else(|| self.this());
        self.trace.calls.push((call.node(), self.caller));
        let caller = self.caller.replace(self.trace.calls.len() - 1);
        let result = self.run_body(definition, this, callee.result_type().is_reference());
        self.caller = caller;
        if call.is_construction() { self.load(call.node(), this) } else { result }
    }

    /// The values that a call reads from its arguments.
    fn read_arguments(&mut self, arguments: &[Argument<'u>]) -> Vec<Value<'u>> {
        let read = |argument: &Argument<'u>| match (argument.reference, argument.value) {
            (Some(ty), Value::Pointer(place)) if ty.is_const() || !matches!(place, Place::Shared(..)) => {
                self.load(argument.node, place)
            }
            (_, value) => value,
        };
        arguments.iter().map(read).collect()
    }

    /// A call whose body is not followed. It reads its arguments, and may change those that are not const.
    fn unknown_call(
        &mut self,
        call: Call<'u>,
        callee: Decl<'u>,
        object: Option<Place<'u>>,
        arguments: &[Argument<'u>],
        source: Source,
    ) -> Value<'u> {
        let (node, name, values) = (call.node(), callee.name(), self.read_arguments(arguments));
        let is_integer = node.ty().is_integer();
        match (name, values.as_slice()) {
            (_, &[copied @ (Value::Record(_) | Value::Vector(_))])
                if call.is_construction() && arguments[0].node.ty().decl() == node.ty().decl() =>
            {
                return copied;
            }
            ("move" | "forward", [_]) => return arguments[0].value,
            ("__builtin_expect", &[value, _]) => return value,
            ("min" | "max" | "umin" | "umax" | "__mul24" | "__umul24", &[Value::Scalar(a), Value::Scalar(b)])
                if is_integer && source == Source::Derived =>
            {
                let op = if name.ends_with("min") {
                    Op::Min
                } else if name.ends_with("max") {
                    Op::Max
                } else {
                    Op::Mul
                };
                let result = Value::Scalar(self.terms().binary(op, a, b));
                return if callee.result_type().is_reference() {
                    Value::Pointer(Place::Local(self.new_cell(result, true)))
                } else {
                    result
                };
            }
            _ => {}
        }
        let mut from = values.iter().fold(ZERO, |all, value| self.join(all, *value));
        let is_assignment = name.starts_with("operator")
            && name.ends_with('=')
            && !matches!(name, "operator==" | "operator!=" | "operator<=" | "operator>=");
        let written = call.object().zip(object).or(arguments
            .first()
            .filter(|first| first.reference.is_some())
            .map(|first| (first.node, self.pointee(first.value))));
        if let Some((target, place)) = written.filter(|_| is_assignment) {
            let is_plain = name == "operator=";
            let old = (!is_plain).then(|| self.load(target, place));
            let from = old.map_or(from, |old| self.join(from, old));
            let value = values
                .last()
                .copied()
                .filter(|value| is_plain && matches!(value, Value::Record(_)))
                .unwrap_or(Value::Scalar(from));
            self.store(target, place, value, if is_plain { AccessKind::Write } else { AccessKind::Update });
            return Value::Pointer(place);
        }
        // Only a conversion is sure to read all of its object.
        if let Some((target, place)) = call
            .object()
            .zip(object)
            .filter(|(_, place)| callee.kind() == Kind::Conversion || !matches!(place, Place::Shared(..)))
        {
            let value = self.load(target, place);
            from = self.join(from, value);
        }
        let is_writable = |argument: &&Argument<'u>| {
            argument.reference.or_else(|| argument.node.ty().pointee()).is_some_and(|ty| !ty.is_const())
        };
        let changed = arguments
            .iter()
            .filter(is_writable)
            .map(|argument| argument.value)
            .chain(object.filter(|_| !callee.cursor().is_const_method()).map(Value::Pointer));
        for value in changed.collect::<Vec<_>>() {
            if let Value::Pointer(place @ (Place::Local(_) | Place::Element(_))) = value {
                let unknown = Value::Scalar(self.terms().unknown(source, from));
                self.assign(place, unknown);
            }
        }
        // A number that is not followed may still be data, but an index could be anything.
        let result = self.unknown(node.ty(), if node.ty().is_floating() { Source::Derived } else { source }, from);
        if callee.result_type().is_reference() {
            Value::Pointer(Place::Local(self.new_cell(result, false)))
        } else {
            result
        }
    }

    fn barrier(&mut self, node: Node<'u>, mask: Option<Term>) {
        if self.event(Event::Sync(if mask.is_some() { Reach::Warp } else { Reach::Block })).is_some() {
            self.trace.barriers.push(Barrier { site: self.site(node), mask });
        }
    }

    /// The result of a call that the table describes, or `None` if it is to be treated as any other.
    fn library_call(
        &mut self,
        call: Call<'u>,
        callee: Decl<'u>,
        api: Api,
        object: Option<Place<'u>>,
        arguments: &[Argument<'u>],
    ) -> Option<Value<'u>> {
        let (node, first) = (call.node(), arguments.first());
        let group = || {
            call.object()
                .or(first.map(|first| first.node))
                .map(|group| group.bare().ty().canonical().to_string())
                .unwrap_or_default()
        };
        match api.role {
            Role::BlockBarrier => self.barrier(node, None),
            Role::GroupSync => match group() {
                group if tile_size(&group).is_some_and(|size| size <= 32) || group.contains("coalesced_group") => {
                    _ = self.event(Event::Sync(Reach::Warp))
                }
                group
                    if callee.name() == "sync"
                        && (group.ends_with("thread_block") || group.ends_with("grid_group")) =>
                {
                    self.barrier(node, None)
                }
                _ => _ = self.event(Event::Sync(Reach::Block)),
            },
            Role::OtherSync if is_one_threads_pipeline(call, callee) => {
                // The copy may land at any time before the wait, so it counts from its start.
                if callee.name().ends_with("memcpy_async") {
                    let (target, stored) = (self.pointee(first?.value), self.terms().intern(Expr::Thread(0)));
                    let element = first?.node.uncast().ty();
                    self.access(node, element.pointee()?, target, AccessKind::Write, stored);
                }
            }
            Role::OtherSync => _ = self.event(Event::Sync(Reach::Block)),
            Role::Exit => self.at = None,
            Role::WarpSync | Role::Warp => {
                if api.library == Library::WMMA {
                    self.matrix_access(call, callee, arguments);
                }
                let exchanged = self.unknown_call(call, callee, object, arguments, Source::Derived);
                let from = self.dependence(exchanged);
                let result = self.unknown(node.ty(), Source::Exchange, from);
                match first
                    .and_then(|first| first.value.term())
                    .filter(|_| api.library == Library::INTRINSIC && api.role == Role::WarpSync)
                {
                    Some(mask) => self.barrier(node, Some(mask)),
                    None => _ = self.event(Event::Sync(Reach::Warp)),
                }
                return Some(result);
            }
            Role::Atomic => {
                let target = self.pointee(first?.value);
                self.access(node, first?.node.ty().pointee()?, target, AccessKind::Atomic, ZERO);
                let thread = self.terms().intern(Expr::Thread(0));
                return Some(self.unknown(node.ty(), Source::Untracked, thread));
            }
            Role::BlockCollective => {
                if let Some(Place::Local(cell)) = object
                    && let (Value::Pointer(storage), Some(ty)) = (self.read(cell), self.storage_type(call))
                {
                    self.access(node, ty, storage, AccessKind::Collective, ZERO);
                }
                self.event(Event::Sync(Reach::Inner));
                return Some(self.unknown_call(call, callee, None, arguments, Source::Untracked));
            }
            // A collective is known by the storage that it is given.
            _ if api.library == Library::CUB && call.is_construction() => {
                return first
                    .map(|first| first.value)
                    .filter(|value| matches!(value, Value::Pointer(Place::Shared(..))));
            }
            _ if api.library == Library::GROUPS => return self.group_property(callee.name(), &group(), node),
            _ => return None,
        }
        // A vote of the block is the same in all its threads.
        Some(self.unknown(node.ty(), Source::Input, ZERO))
    }

    /// A warp loads or stores a matrix. Its first element stands for it, since its layout is not followed.
    fn matrix_access(&mut self, call: Call<'u>, callee: Decl<'u>, arguments: &[Argument<'u>]) -> Option<()> {
        let (pointer, kind) = match callee.name() {
            "load_matrix_sync" => (arguments.get(1)?, AccessKind::Read),
            "store_matrix_sync" => (arguments.first()?, AccessKind::Write),
            _ => return None,
        };
        let (matrix, stored) = (self.pointee(pointer.value), self.terms().intern(Expr::Thread(0)));
        self.event(Event::Sync(Reach::Warp));
        self.access(call.node(), pointer.node.ty().pointee()?, matrix, kind, stored);
        Some(())
    }

    /// The type of the storage that a collective's object was made with.
    fn storage_type(&self, call: Call<'u>) -> Option<Type<'u>> {
        let object = call.object()?.uncast();
        let construction = object.variable().and_then(Decl::initializer).map_or(object, Node::uncast);
        Some(Call::cast(construction)?.arguments().first()?.ty())
    }

    fn group_property(&mut self, name: &str, group: &str, node: Node<'u>) -> Option<Value<'u>> {
        let terms = &mut self.trace.terms;
        let (rank, count) = (0..3).rev().fold((ZERO, super::terms::ONE), |(rank, count), axis| {
            let (index, extent) = (terms.intern(Expr::Thread(axis)), terms.intern(Expr::BlockDim(axis)));
            let scaled = terms.binary(Op::Mul, rank, extent);
            (terms.binary(Op::Add, scaled, index), terms.binary(Op::Mul, count, extent))
        });
        let tile = tile_size(group).map(|size| terms.constant(size));
        let is_block = group.ends_with("thread_block");
        let term = match (name, tile) {
            ("thread_index", _) if is_block => return Some(Value::Vector(Builtin::ThreadIdx)),
            ("group_index", _) if is_block => return Some(Value::Vector(Builtin::BlockIdx)),
            ("group_dim" | "dim_threads", _) if is_block => return Some(Value::Vector(Builtin::BlockDim)),
            ("thread_rank", _) if is_block => rank,
            ("thread_rank", Some(size)) => terms.binary(Op::Rem, rank, size),
            ("meta_group_rank", Some(size)) => terms.binary(Op::Div, rank, size),
            ("thread_rank" | "meta_group_rank", _) => terms.unknown(Source::Untracked, rank),
            ("size" | "num_threads", _) if is_block => count,
            ("size" | "num_threads", Some(size)) => size,
            ("meta_group_size", Some(size)) => terms.binary(Op::Div, count, size),
            _ if node.ty().is_record() => ZERO,
            _ => return None,
        };
        Some(Value::Scalar(term))
    }
}
