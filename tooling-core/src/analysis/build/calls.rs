//! Calls: a row of the effects table, a body to inline, or else an unknown result.

use super::Builder;
use super::exposure::MAX_LOADED_BYTES;
use crate::analysis::Summary;
use crate::analysis::program::{AccessKind, Action, Batches, HostCall, ObjectKind, Reach, Term};
use crate::analysis::verdict::Assumption;
use crate::ir::{Body, Sort};
use crate::syntax::ast::{Call, Decl, Kind, Node, Type};
use crate::syntax::gpu::ExecutionSpace;
use gpu_model::effects::{Arg, Effect, Queue, Row};
use std::hash::BuildHasher;
use std::rc::Rc;

const MAX_CALL_DEPTH: usize = 200;
/// A host function of at most this many instructions is followed even if it does nothing with the GPU.
const MAX_HELPER_LENGTH: usize = 600;

pub(super) struct Invocation<'u> {
    /// `None` for a call through an unknown pointer.
    pub(super) callee: Option<Decl<'u>>,
    pub(super) is_direct: bool,
    pub(super) this: Option<Term>,
    pub(super) arguments: Vec<Term>,
    pub(super) sort: Sort,
    pub(super) node: Node<'u>,
}

impl<'u> Invocation<'u> {
    pub(super) fn parameter_type(&self, index: usize) -> Option<Type<'u>> {
        Some(self.callee?.ty().parameter(index))
    }

    pub(super) fn argument_node(&self, index: usize) -> Option<Node<'u>> {
        Call::cast(self.node)?.arguments().get(index).copied()
    }

    /// The type of the object that a method is called on, as the caller has it.
    pub(super) fn object_type(&self) -> Option<Type<'u>> {
        let ty = Call::cast(self.node)?.object()?.bare().ty();
        Some(ty.pointee().unwrap_or(ty))
    }

    pub(super) fn role(&self, row: &Row, role: Arg) -> Option<Term> {
        self.arguments.get(row.position(role)?).copied()
    }

    /// The size of what an argument points to.
    pub(super) fn pointee_bytes(&self, index: usize) -> Option<u64> {
        self.parameter_type(index)?.pointee()?.size()
    }

    fn returns_reference(&self) -> bool {
        self.callee.is_some_and(|callee| callee.result_type().is_reference())
    }
}

impl<'u> Builder<'_, 'u> {
    pub(super) fn function_at(&self, pointer: Term) -> Option<Decl<'u>> {
        match self.program.object(self.program.object_at(self.program.terms.bare(pointer))?).kind {
            ObjectKind::Function(function) => Some(function),
            _ => None,
        }
    }

    pub(super) fn call(&mut self, call: Invocation<'u>) -> Term {
        let Some(callee) = call.callee else { return self.unknown_call(&call) };
        if callee.execution_space() != ExecutionSpace::Kernel {
            self.require(callee, &call.arguments, call.node);
        }
        let row = callee.effect();
        if call.is_direct
            && let Some(row) = row
            && let Some(result) = self.apply(row, &call)
        {
            return result;
        }
        let is_simple = row.is_some_and(|row| row.effect == Effect::Inline);
        match self.body_to_inline(callee, &call.arguments, is_simple) {
            Some(body) => {
                let sort = call.sort;
                let result = self.look_up(callee, body, call);
                self.program.terms.convert(result, sort)
            }
            // The compiler writes no body for a constructor or a destructor that does nothing.
            None if callee.cursor().is_defaulted() && matches!(callee.kind(), Kind::Constructor | Kind::Destructor) => {
                Term::UNSET
            }
            None if self.program.unit.never_returns(callee) => self.exit(call.node),
            None => self.unknown_call(&call),
        }
    }

    fn body_to_inline(&mut self, callee: Decl<'u>, arguments: &[Term], is_simple: bool) -> Option<Rc<Body<'u>>> {
        if (callee.is_library() || callee.api().is_some()) && !is_simple
            || callee.cursor().is_virtual() && callee.kind() != Kind::Destructor
        {
            return None;
        }
        // A plain call of a kernel, as one through a pointer can be, does not run its body on the host.
        if callee.execution_space() == ExecutionSpace::Kernel {
            return None;
        }
        let unit = self.program.unit;
        let matters = self.is_device() || unit.reaches_gpu(callee);
        // A table of settings takes few steps when it is looked up with constants, however long it is.
        let is_looked_up =
            !arguments.is_empty() && arguments.iter().all(|term| self.program.terms.value(*term).is_some());
        let is_long = || {
            callee.definition().is_some_and(|definition| definition.descendants().len() > MAX_HELPER_LENGTH)
                && !(is_looked_up && callee.is_constexpr())
        };
        let is_foreign_helper = callee.is_system() && !is_simple && callee.execution_space() == ExecutionSpace::Host;
        if !matters && (is_foreign_helper || is_long() || looks_up_option(callee) || unit.never_returns(callee)) {
            return None;
        }
        let body = unit.body(callee)?;
        let callers = std::iter::successors(Some(self.frame), |frame| Some(self.program.frame(*frame).call?.frame));
        let callers: Vec<_> = callers.map(|frame| self.program.frame(frame).function.canonical()).collect();
        let obstacle = if callers.contains(&callee.canonical()) {
            format!("'{}' is recursive", callee.name())
        } else if callers.len() >= MAX_CALL_DEPTH {
            format!("its calls nest deeper than {MAX_CALL_DEPTH}")
        } else if self.steps_left == 0 {
            "it is too long, with its calls".to_owned()
        } else {
            return Some(body);
        };
        if matters {
            self.gap(obstacle, None);
        }
        None
    }

    pub(super) fn exit(&mut self, node: Node<'u>) -> Term {
        self.record(Action::Exit, node);
        self.path = None;
        Term::UNSET
    }

    /// Goes on only where a condition holds, as after an assertion.
    pub(super) fn assume(&mut self, condition: Term, node: Node<'u>) {
        let condition = self.program.terms.convert(condition, Sort::BOOL);
        if condition == Term::FALSE {
            self.exit(node);
        } else if condition != Term::TRUE {
            let broken = self.program.terms.not(condition);
            self.under(broken, |builder| builder.record(Action::Exit, node));
            self.path = self.path.map(|path| self.program.extend(path, condition, None));
        }
    }

    /// What a row says. `None` if the call does not fit the row, and so is like any other.
    fn apply(&mut self, row: &'static Row, call: &Invocation<'u>) -> Option<Term> {
        match row.effect {
            Effect::Exit => Some(self.exit(call.node)),
            Effect::Assume => {
                self.assume(*call.arguments.first()?, call.node);
                Some(Term::UNSET)
            }
            Effect::Unmodelled => {
                self.unmodelled_call(call.callee?, call.node);
                Some(self.unknown(call.sort, call.node))
            }
            Effect::Identity => Some(self.program.terms.convert(*call.arguments.first()?, call.sort)),
            Effect::KeepAddress => self.keep_address(call),
            Effect::Pack => self.pack(call),
            Effect::Unary(op) => {
                let operand = self.argument_value(call, 0)?;
                if call.arguments.len() != 1 || call.sort == Sort::Bytes {
                    return None;
                }
                let operand =
                    if call.sort == Sort::Float { self.program.terms.convert(operand, Sort::Float) } else { operand };
                let result = self.program.terms.unary(op, operand);
                Some(self.program.terms.convert(result, call.sort))
            }
            Effect::Binary(op) => {
                let layout = self.program.unit.layouts().of(call.node.ty());
                if call.arguments.len() != 2 || layout.sort == Sort::Bytes {
                    return None;
                }
                let [a, b] = [self.argument_value(call, 0)?, self.argument_value(call, 1)?]
                    .map(|value| self.program.terms.convert(value, layout.sort));
                let result = self.program.terms.binary(op, a, b);
                if call.callee.is_some_and(|callee| callee.name().ends_with("mul24")) {
                    self.take_for_granted(Assumption::NarrowFactors);
                }
                Some(self.result(call, result))
            }
            Effect::Touch => self.touch(row, call),
            Effect::Iterator(op) => self.iterator_effect(op, call),
            Effect::Print => (!self.is_device()).then(|| self.unknown(call.sort, call.node)),
            Effect::Inline => None,
            _ if self.is_device() => self.device_effect(row, call),
            _ => self.host_effect(row, call),
        }
    }

    /// An argument's value, which is loaded if it is passed by reference.
    pub(super) fn argument_value(&mut self, call: &Invocation<'u>, index: usize) -> Option<Term> {
        let (argument, ty) = (*call.arguments.get(index)?, call.parameter_type(index)?);
        if !ty.is_reference() {
            return Some(argument);
        }
        let Some(referenced) = ty.pointee() else { return Some(argument) };
        if referenced.is_array() || referenced.is_function() {
            return Some(argument);
        }
        let layout = self.program.unit.layouts().of(referenced);
        Some(self.load(argument, layout.bytes, layout.sort, false, call.argument_node(index).unwrap_or(call.node)))
    }

    /// A value as a call gives it: in a temporary, if it returns a reference.
    pub(super) fn result(&mut self, call: &Invocation<'u>, value: Term) -> Term {
        if !call.returns_reference() {
            return self.program.terms.convert(value, call.sort);
        }
        self.in_temporary(value)
    }

    /// The object then holds the address in its first byte, and the size of what is there in its second.
    fn keep_address(&mut self, call: &Invocation<'u>) -> Option<Term> {
        let null = self.program.terms.constant(0, Sort::Pointer);
        let address = call.arguments.first().copied().unwrap_or(null);
        let bytes = self.number(call.pointee_bytes(0).unwrap_or(0) as i64);
        self.store_value(call.this?, 1, address, call.node);
        let second = self.offset(call.this?, 1);
        self.store_value(second, 1, bytes, call.node);
        Some(Term::UNSET)
    }

    fn pack(&mut self, call: &Invocation<'u>) -> Option<Term> {
        let mut record = Term::UNSET;
        let mut offset = 0;
        for (index, argument) in call.arguments.iter().enumerate() {
            let bytes = call.parameter_type(index)?.size()? as u32;
            record = self.program.terms.with(record, offset, bytes, *argument);
            offset += bytes;
        }
        if call.node.ty().size() < Some(offset.into()) {
            return None;
        }
        call.this.into_iter().for_each(|this| self.store_value(this, offset.into(), record, call.node));
        Some(record)
    }

    /// `memcpy`, `memset` and their kin.
    fn touch(&mut self, row: &'static Row, call: &Invocation<'u>) -> Option<Term> {
        let bytes =
            call.role(row, Arg::Bytes).and_then(|bytes| self.program.terms.value(bytes)).map(|bytes| bytes as u64);
        let (target, source) = (call.role(row, Arg::Target), call.role(row, Arg::Source));
        let is_zeroing = call.role(row, Arg::Value).is_some_and(|value| self.program.terms.value(value) == Some(0));
        let zeros = is_zeroing.then(|| self.program.terms.constant(0, Sort::Bytes));
        let result = match target {
            Some(target) if call.sort == Sort::Pointer => target,
            _ => self.unknown(call.sort, call.node),
        };
        match (target, source, bytes) {
            (Some(target), Some(source), Some(bytes)) if self.is_device() => {
                let value = self.load(source, bytes, Sort::Bytes, false, call.node);
                self.store_value(target, bytes, value, call.node);
            }
            _ if self.is_device()
                && let Some(length) = call.role(row, Arg::Bytes) =>
            {
                for (role, &address) in row.arguments.iter().zip(&call.arguments) {
                    match role {
                        Arg::Source => self.touch_bytes(address, length, AccessKind::Read, None, call.node),
                        Arg::Target => self.touch_bytes(address, length, AccessKind::Write, zeros, call.node),
                        _ => {}
                    }
                }
            }
            (Some(target), ..) => {
                let copied = source.and_then(|source| self.state.get(self.program.object_of(source)?));
                copied.into_iter().for_each(|contents| self.hand_over(contents));
                self.clobber(target, bytes, zeros, call.node);
            }
            _ => {}
        }
        self.record_call(Some(row), call, result);
        Some(result)
    }

    pub(super) fn record_call(&mut self, row: Option<&'static Row>, call: &Invocation<'u>, result: Term) {
        if !self.is_device() {
            let buffers = row.map(|row| self.buffers_by_role(row, call)).unwrap_or_default();
            let recorded = HostCall {
                callee: call.callee,
                row,
                this: call.this,
                arguments: call.arguments.clone(),
                result,
                buffers,
                work: None,
            };
            self.record(Action::Call(recorded), call.node);
        }
    }

    /// The pointers through which a call may write, each with the size of its object if it is a reference.
    pub(super) fn writable(&self, call: &Invocation<'u>) -> Vec<(Term, Option<u64>)> {
        let mut writable = Vec::new();
        if let (Some(this), Some(method)) = (call.this, call.callee)
            && !method.cursor().is_const_method()
        {
            writable.push((this, method.parent().and_then(|class| class.ty().size())));
        }
        for (index, argument) in call.arguments.iter().enumerate() {
            let ty = call.parameter_type(index);
            let pointee = ty.and_then(Type::pointee);
            if self.program.terms.sort(*argument) == Sort::Pointer
                && !pointee.is_some_and(|pointee| pointee.is_const() || pointee.is_function())
            {
                // A pointer to a field is taken to be for that field alone, unless it may be to an array's first element.
                let is_one_object =
                    ty.is_some_and(Type::is_reference) || call.argument_node(index).is_some_and(is_address_of_name);
                let written = call.argument_node(index).and_then(|node| node.uncast().ty().pointee());
                let object = if ty.is_some_and(Type::is_reference) { pointee } else { written };
                writable.push((*argument, if is_one_object { object.and_then(Type::size) } else { None }));
            }
        }
        writable
    }

    pub(super) fn unknown_call(&mut self, call: &Invocation<'u>) -> Term {
        let is_library = call.callee.is_some_and(Decl::is_library);
        if self.is_device() && !is_library {
            let name = call
                .callee
                .map_or_else(|| "a function through a pointer".to_owned(), |callee| format!("'{}'", callee.name()));
            self.gap(format!("it calls {name}, whose body is not followed"), call.node);
            // The function may wait for the thread's copies, and for the block.
            self.record(Action::WaitForCopies(Queue::Copies, Batches::All), call.node);
            self.record(Action::Barrier { reach: Reach::Partial, mask: None }, call.node);
        }
        if self.is_device() && is_library {
            self.expose_arguments(call);
        }
        if !self.is_device() && call.callee.is_none_or(|callee| !is_library && !callee.is_system()) {
            self.take_for_granted(Assumption::NoHiddenWrites);
        }
        self.run_passed_lambdas(call);
        let result = self.forget_what_call_writes(call);
        let result = if self.is_device() { result } else { self.allocated_by(call, result).unwrap_or(result) };
        if !is_library || call.callee.and_then(Decl::api).is_some() {
            self.record_call(None, call, result);
        }
        result
    }

    /// Makes unknown all that a call may write, and returns its result.
    pub(super) fn forget_what_call_writes(&mut self, call: &Invocation<'u>) -> Term {
        let (is_library, api) = (call.callee.is_some_and(Decl::is_library), call.callee.and_then(Decl::api));
        self.hand_over_arguments(call);
        let writable = self.writable(call);
        let has_arguments = call.this.is_some() || !call.arguments.is_empty();
        // A generator that is given the address of its state returns another number each time.
        let changes_only_itself = writable.iter().all(|(address, _)| self.is_device() && Some(*address) == call.this);
        let is_pure = has_arguments && (is_library || !self.is_device()) && changes_only_itself;
        let pure = is_pure.then(|| self.pure_result(call));
        if self.is_device() && !is_pure {
            self.read_small_arguments(call);
        }
        if !self.is_device() {
            self.forget_indirect_writes(call);
        }
        for (address, bytes) in writable {
            // A library's constructor or `+=` computes its object from its arguments, as for `__half`.
            let value = match pure {
                Some(result) if Some(address) == call.this => {
                    Some(self.program.terms.opaque(1, &[result], Sort::Bytes))
                }
                _ => None,
            };
            self.clobber(address, bytes, value, call.node);
        }
        match (pure, call.this) {
            // Errors are taken not to happen.
            _ if api.is_some_and(|api| api.returns_status) => self.program.terms.constant(0, call.sort),
            (_, Some(this))
                if call.returns_reference() && call.callee.is_some_and(|callee| callee.name().ends_with('=')) =>
            {
                this
            }
            // What a device function points to, as `malloc` does, is no buffer of the caller's.
            (Some(result), _) if call.sort != Sort::Pointer || !self.is_device() => self.named(result, call.node),
            _ => self.unknown(call.sort, call.node),
        }
    }

    fn pure_result(&mut self, call: &Invocation<'u>) -> Term {
        let mut inputs = Vec::new();
        let is_constructor = call.callee.is_some_and(|callee| callee.kind() == Kind::Constructor);
        let replaces_object =
            is_constructor || self.is_device() && call.callee.is_some_and(|callee| callee.name() == "operator=");
        if !replaces_object && let Some(this) = call.this {
            let bytes = call.callee.and_then(Decl::parent).and_then(|class| class.ty().size()).unwrap_or(0);
            inputs.push(self.contents_or_address(this, bytes, call.node));
        }
        for (index, argument) in call.arguments.iter().enumerate() {
            let is_reference = call.parameter_type(index).is_some_and(Type::is_reference);
            inputs.push(match call.pointee_bytes(index) {
                Some(bytes) if is_reference => self.contents_or_address(*argument, bytes, call.node),
                _ => *argument,
            });
        }
        let name = rustc_hash::FxBuildHasher.hash_one(call.callee.map(Decl::name)) as u32;
        self.program.terms.opaque(name, &inputs, call.sort)
    }

    /// What a library function reads through a reference. In device code, small objects such as `__half` are loaded.
    fn contents_or_address(&mut self, address: Term, bytes: u64, node: Node<'u>) -> Term {
        if self.is_device() && (1..=MAX_LOADED_BYTES).contains(&bytes) {
            return self.load(address, bytes, Sort::Bytes, false, node);
        }
        self.peek(address, bytes, Sort::Bytes).unwrap_or(address)
    }

    /// A lambda that the host hands to unknown code is taken to run there, or not at all.
    pub(super) fn run_passed_lambdas(&mut self, call: &Invocation<'u>) {
        if self.is_device() {
            return;
        }
        for index in 0..call.arguments.len() {
            let Some(lambda) = call
                .argument_node(index)
                .map(Node::uncast)
                .filter(|node| node.ty().decl().is_some_and(Decl::is_lambda))
            else {
                continue;
            };
            let Some(closure) = self.argument_value(call, index) else { continue };
            let operator = self.closure_in(closure).and_then(|closure| self.lambda_of(closure)?.1.callable());
            if let Some(operator) =
                operator.filter(|operator| !operator.is_templated() && self.program.unit.reaches_gpu(*operator))
            {
                let (this, before) = (Some(self.in_temporary(closure)), (self.path, self.state.clone()));
                self.call(Invocation {
                    callee: Some(operator),
                    is_direct: true,
                    this,
                    arguments: Vec::new(),
                    sort: Sort::Bytes,
                    node: lambda,
                });
                if self.path.is_none() {
                    (self.path, self.state) = before;
                }
            }
        }
    }
}

/// Whether a function looks up any option by its name, as `option(argc, argv, "size")` does. It can know nothing of the
/// value, and text is not modelled, so its loops would add only unknowns to every later path.
fn looks_up_option(function: Decl<'_>) -> bool {
    let is_text = |ty: Type<'_>| ty.pointee().is_some_and(|letter| letter.canonical().to_string().ends_with("char"));
    let is_words = |ty: Type<'_>| ty.pointee().or_else(|| ty.element()).is_some_and(is_text);
    let types: Vec<_> = function.parameters().map(Decl::ty).collect();
    matches!(types[..], [count, words, name] if count.is_integer() && is_words(words) && is_text(name))
        && Summary::reachable_from(function).iter().all(|(_, reached)| reached.globals().next().is_none())
}

fn is_address_of_name(argument: Node<'_>) -> bool {
    let argument = argument.uncast();
    argument.operator() == Some(crate::syntax::ast::Operator::AddressOf)
        && argument.inner().is_some_and(|name| name.bare().kind() != Kind::Subscript)
}
