//! Running calls: the user's functions are inlined where they can matter.

use super::memory::{Place, Value};
use super::terms::{Op, Source, ZERO};
use super::{AccessKind, Event, Reach, Run};
use crate::analysis::Summary;
use crate::syntax::ast::{Call, Decl, Kind, Node, Type};

const MAX_CALL_DEPTH: usize = 24;
/// A function with no shared memory or barrier is inlined only for an index that it may compute, and only if small.
const MAX_HELPER_NODES: usize = 400;
/// The same for a method that only changes its object.
const MAX_STEPPER_NODES: usize = 60;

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
pub(super) struct Argument<'u> {
    pub(super) node: Node<'u>,
    pub(super) value: Value<'u>,
    pub(super) reference: Option<Type<'u>>,
}

impl<'u> Run<'u> {
    pub(super) fn this(&self) -> Place<'u> {
        self.frames.last().map_or(Place::Memory(ZERO), |frame| frame.this)
    }

    pub(super) fn enter_root(&mut self, function: Node<'u>) {
        // Only a kernel's arguments are sure to be the same in every thread.
        let source = if function.execution_space() == crate::syntax::gpu::ExecutionSpace::Kernel {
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
        if callee.has(crate::syntax::ast::Attribute::ImplicitSides)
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
                            && !callee.has(crate::syntax::ast::Attribute::ImplicitSides)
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
        // Otherwise each of the object's fields would come to depend on all the others.
        let may_step_iterator = || {
            matches!(object, Some(Place::Local(_)))
                && definition.descendants().len() <= MAX_STEPPER_NODES
                && call.object().is_some_and(|object| object.ty().fields().iter().any(|field| field.ty().is_integer()))
        };
        effects.synchronizes
            || effects.uses_shared
            || is_given_shared
            || has_lambda()
            || is_selector()
            || may_step_iterator()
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
    pub(super) fn unknown_call(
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
            _ if let Some(vector) = self.integer_vector(node, callee, &values) => return vector,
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

    /// The result of `make_int2(x, y)`, `dim3(x, y)` and their kin, with each component in its field.
    fn integer_vector(&mut self, call: Node<'u>, callee: Decl<'u>, components: &[Value<'u>]) -> Option<Value<'u>> {
        let makes_one = callee.is_system() && (callee.name() == "dim3" || callee.name().starts_with("make_"));
        let fields = makes_one.then(|| call.ty().fields())?;
        (fields.len() == components.len() && fields.first()?.name() == "x" && fields[0].ty().is_integer())
            .then_some(())?;
        let cell = self.new_cell(Value::Scalar(ZERO), false);
        for (field, component) in fields.into_iter().zip(components) {
            let place = self.field(Place::Local(cell), field);
            self.assign(place, *component);
        }
        Some(Value::Record(cell))
    }
}
