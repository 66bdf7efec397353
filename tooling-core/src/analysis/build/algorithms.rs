//! The algorithms of Thrust, CUB and the standard library: the ranges that they use, and their functors as launches.
//!
//! `thrust::for_each(thrust::device, Count(0), Count(n), f)` becomes a launch of `f`'s call operator with one thread for
//! each of the `n` items, so the questions about kernels apply to it.

use super::Builder;
use super::calls::Invocation;
use super::containers::{Sequence, transforms_in, value_type};
use crate::analysis::program::{Action, Buffer, Functor, Item, Launch, LibraryWork, ObjectKind, Side, Term};
use crate::ir::{BinaryOp, Sort};
use crate::syntax::ast::{Decl, Node, Type};
use crate::syntax::gpu::{Builtin, ThreadIndex};
use gpu_model::effects::api::Library;
use gpu_model::effects::{Arg, Row, Visit};

/// The items of a functor are taken to run in blocks of this many threads.
const FUNCTOR_BLOCK: i64 = 256;

/// Where the policy that a call is given runs it.
fn side_of_policy(call: &Invocation<'_>) -> Option<Side> {
    let policy = call.parameter_type(0)?.canonical().to_string();
    ["cuda_cub::", "hip_rocprim::"].iter().any(|system| policy.contains(system)).then_some(Side::Device)
}

fn item_at(position: Option<(Term, Sequence)>) -> Item {
    match position {
        Some((first, Sequence::Numbers)) => Item::Number { first },
        Some((first, Sequence::Elements { bytes, .. })) => Item::Element { first, bytes },
        None => Item::Unknown,
    }
}

impl<'u> Builder<'_, 'u> {
    pub(super) fn algorithm(&mut self, row: &'static Row, visit: Visit, call: &Invocation<'u>) -> Option<Term> {
        let callee = call.callee?;
        let (skipped, is_thrust) =
            (usize::from(callee.takes_policy()), callee.api().is_some_and(|api| api.library == Library::THRUST));
        let roles = || (skipped..call.arguments.len()).zip(row.arguments.iter().copied());
        let ranges: Vec<_> =
            roles().filter(|(_, role)| matches!(role, Arg::Source | Arg::Target | Arg::Updated)).collect();
        let positions: Vec<_> = ranges.iter().map(|(index, _)| self.position_of(call, *index)).collect();
        let count = match roles().nth(1)? {
            (index, Arg::Count) => {
                self.argument_value(call, index).map(|count| self.program.terms.convert(count, Sort::LONG))
            }
            (index, _) => positions[0]
                .zip(self.position_of(call, index))
                .and_then(|((first, sequence), (end, _))| self.distance(first, end, sequence)),
        };
        // Without a policy, the types of the iterators decide. A plain pointer is then taken for the host's.
        let is_hosts = |position: &Option<(Term, Sequence)>| {
            matches!(position, Some((_, Sequence::Elements { is_on_device: false, .. })))
        };
        let is_devices = |index: usize| {
            call.parameter_type(index).is_some_and(|ty| ty.canonical().to_string().contains("device_ptr<"))
        };
        let side = match skipped {
            1 => side_of_policy(call),
            _ if is_thrust && ranges.iter().any(|(index, _)| is_devices(*index)) => Some(Side::Device),
            _ if !is_thrust || positions.iter().any(is_hosts) => Some(Side::Host),
            _ => positions[0].map(|_| Side::Device),
        };
        let mut buffers = Vec::new();
        for (&(position, role), &found) in ranges.iter().zip(&positions) {
            let Some((address, Sequence::Elements { bytes, is_on_device })) = found else { continue };
            let size = self.number(bytes as i64);
            let bytes = count.map(|count| self.program.terms.binary(BinaryOp::Mul, count, size));
            // What `for_each` does with its items is up to its functor.
            let reads = role == Arg::Source || role == Arg::Updated && visit == Visit::Other;
            let side = match skipped {
                1 => side,
                _ if is_on_device => Some(Side::Device).filter(|_| is_thrust),
                _ => Some(Side::Host),
            };
            buffers.push(Buffer { position, address, bytes, reads, writes: role != Arg::Source, side });
        }
        let is_on_device = side == Some(Side::Device);
        if let Some((index, _)) = roles().find(|(_, role)| *role == Arg::Functor).filter(|_| is_on_device) {
            let inputs = ranges.iter().zip(&positions).filter(|((_, role), _)| *role != Arg::Target);
            let is_plain = |index: usize| call.parameter_type(index).is_some_and(|ty| transforms_in(ty).is_empty());
            let item =
                |((index, _), position): (&(usize, Arg), &Option<_>)| item_at(position.filter(|_| is_plain(*index)));
            let items = if visit == Visit::Positions {
                vec![Item::Number { first: self.number(0) }]
            } else {
                inputs.map(item).collect()
            };
            self.launch_functor(call, index, count, items);
        } else if is_on_device
            && (0..call.arguments.len()).any(|index| call.parameter_type(index).is_some_and(is_own_functor))
        {
            self.leave_functor_out();
        }
        if is_on_device {
            let sources = ranges.iter().filter(|(_, role)| *role == Arg::Source);
            self.launch_transforms(call, &sources.map(|(index, _)| *index).collect::<Vec<_>>(), count);
        }
        if side == Some(Side::Host) {
            self.run_passed_lambdas(call);
        }
        let result = self.forget_what_call_writes(call);
        buffers
            .iter()
            .filter(|buffer| buffer.writes)
            .for_each(|buffer| self.clobber(buffer.address, None, None, call.node));
        let waits = !call.parameter_type(0)?.canonical().to_string().contains("nosync");
        let work = (is_thrust && side != Some(Side::Host)).then_some(LibraryWork { stream: None, waits });
        self.record_library_call(row, call, result, buffers, work);
        Some(result)
    }

    /// A call of CUB for the whole device. With no scratch memory, it only says how much it needs.
    pub(super) fn device_wide(&mut self, row: &'static Row, call: &Invocation<'u>) -> Option<Term> {
        let is_query = self.program.terms.value(call.role(row, Arg::Scratch)?) == Some(0);
        let count = call.role(row, Arg::Count).filter(|count| self.program.terms.sort(*count).is_integer());
        let mut buffers = Vec::new();
        for (position, role) in
            row.arguments.iter().enumerate().filter(|(_, role)| !is_query && matches!(role, Arg::Source | Arg::Target))
        {
            if let Some((address, Sequence::Elements { bytes, .. })) = self.position_of(call, position) {
                let (size, count) =
                    (self.number(bytes as i64), count.map(|count| self.program.terms.convert(count, Sort::LONG)));
                let bytes = count.map(|count| self.program.terms.binary(BinaryOp::Mul, count, size));
                buffers.push(Buffer {
                    position,
                    address,
                    bytes,
                    reads: *role == Arg::Source,
                    writes: *role == Arg::Target,
                    side: Some(Side::Device),
                });
            }
        }
        if !is_query && (0..call.arguments.len()).any(|index| call.parameter_type(index).is_some_and(is_own_functor)) {
            self.leave_functor_out();
        }
        if !is_query {
            let count = count.map(|count| self.program.terms.convert(count, Sort::LONG));
            self.launch_transforms(call, &row.position(Arg::Source).into_iter().collect::<Vec<_>>(), count);
        }
        let result = if is_query {
            self.clobber(*call.arguments.get(1)?, Some(8), None, call.node);
            self.program.terms.constant(0, call.sort)
        } else {
            self.forget_what_call_writes(call)
        };
        let work = (!is_query).then(|| LibraryWork { stream: call.stream_argument(), waits: false });
        self.record_library_call(row, call, result, buffers, work);
        Some(result)
    }

    /// A project's own `parallel_for`, which the settings declare.
    pub(super) fn for_each_index(&mut self, row: &'static Row, call: &Invocation<'u>) -> Option<Term> {
        if row.position(Arg::Functor)? >= call.arguments.len() {
            self.leave_functor_out();
        }
        let count = self
            .argument_value(call, row.position(Arg::Count)?)
            .filter(|count| self.program.terms.sort(*count).is_integer());
        let (count, first) = (count.map(|count| self.program.terms.convert(count, Sort::LONG)), self.number(0));
        self.launch_functor(call, row.position(Arg::Functor)?, count, vec![Item::Number { first }]);
        Some(self.forget_what_call_writes(call))
    }

    fn leave_functor_out(&self) {
        let caller = self.program.frame(self.frame).function;
        self.program.unit.give_up_on(caller, "it gives a library a functor for the device that is not analysed");
    }

    /// Launches the functors of the transform iterators among a call's sources. Those of other arguments are left out.
    fn launch_transforms(&mut self, call: &Invocation<'u>, sources: &[usize], count: Option<Term>) {
        let mut seen = Vec::new();
        for index in sources.iter().copied().chain(0..call.arguments.len()) {
            let functors = call.parameter_type(index).map(transforms_in).unwrap_or_default();
            let classes = functors.iter().filter(|ty| is_own_functor(**ty)).filter_map(|ty| ty.decl());
            for class in classes.filter(|class| !seen.contains(class)).collect::<Vec<_>>() {
                seen.push(class);
                let position =
                    self.position_of(call, index).filter(|_| sources.contains(&index) && functors.len() == 1);
                match self.transforms.get(&class).copied().flatten().filter(|_| position.is_some() && count.is_some()) {
                    Some(object) => _ = self.launch_operator(call, class, object, count, vec![item_at(position)]),
                    None => self.leave_functor_out(),
                }
            }
        }
    }

    fn launch_functor(
        &mut self,
        call: &Invocation<'u>,
        index: usize,
        count: Option<Term>,
        items: Vec<Item>,
    ) -> Option<()> {
        let class = call.parameter_type(index).filter(|ty| is_own_functor(*ty)).map(value_type)?.decl()?;
        let object = self.argument_value(call, index)?;
        self.launch_operator(call, class, object, count, items)
    }

    /// Launches the call operator of an object, with one thread for each item.
    fn launch_operator(
        &mut self,
        call: &Invocation<'u>,
        class: Decl<'u>,
        object: Term,
        count: Option<Term>,
        items: Vec<Item>,
    ) -> Option<()> {
        let mut operators = class.methods().into_iter().filter(|method| method.name() == "operator()");
        let is_callable = |operator: &Decl<'u>| {
            !operator.is_templated() && operator.parameters().count() == items.len() && operator.definition().is_some()
        };
        let (Some(operator), None) = (operators.next().filter(is_callable), operators.next()) else {
            self.leave_functor_out();
            return None;
        };
        let count = count.unwrap_or_else(|| self.unknown(Sort::LONG, call.node));
        let [zero, spare, size] = [0, FUNCTOR_BLOCK - 1, FUNCTOR_BLOCK].map(|number| self.number(number));
        let stream = self.unknown(Sort::Pointer, call.node);
        let terms = &mut self.program.terms;
        let padded = terms.binary(BinaryOp::Add, count, spare);
        let (blocks, has_items) =
            (terms.binary(BinaryOp::Div, padded, size), terms.binary(BinaryOp::Less, zero, count));
        let [blocks, threads, one] = [blocks, size, Term::TRUE].map(|extent| terms.convert(extent, Sort::UNSIGNED));
        let launch = Launch {
            kernel: Some(operator),
            functor: Some(Functor { object, count, items }),
            ..self.launch_with([blocks, one, one], [threads, one, one], zero, stream)
        };
        if has_items != Term::FALSE {
            self.under(has_items, |builder| builder.record(Action::Launch(launch), call.node));
        }
        Some(())
    }

    /// Keeps the threads that have an item, and gives the functor's object and its arguments for it.
    pub(super) fn enter_functor(&mut self, operator: Decl<'u>, functor: &Functor) -> (Term, Vec<Term>) {
        let node = operator.node();
        let [block, thread] =
            [Builtin::BlockIdx, Builtin::ThreadIdx].map(|builtin| self.index(ThreadIndex { builtin, axis: 0 }, node));
        let size = self.number(FUNCTOR_BLOCK);
        let terms = &mut self.program.terms;
        let [block, thread] = [block, thread].map(|index| terms.convert(index, Sort::LONG));
        let before = terms.binary(BinaryOp::Mul, block, size);
        let rank = terms.binary(BinaryOp::Add, before, thread);
        let has_item = terms.binary(BinaryOp::Less, rank, functor.count);
        self.path = self.path.map(|path| self.program.extend(path, has_item, None));
        let arguments = operator
            .parameters()
            .zip(&functor.items)
            .map(|(parameter, item)| self.item_for(parameter.ty(), *item, rank, parameter.node()));
        let arguments = arguments.collect();
        (self.in_temporary(functor.object), arguments)
    }

    fn item_for(&mut self, parameter: Type<'u>, item: Item, rank: Term, node: Node<'u>) -> Term {
        let layout = self.program.unit.layouts().of(value_type(parameter));
        let value = match item {
            Item::Element { first, bytes } if bytes == layout.bytes => {
                let address = self.advanced(first, rank, Sequence::Elements { bytes, is_on_device: true });
                return if parameter.is_reference() {
                    address
                } else {
                    self.load(address, bytes, layout.sort, false, node)
                };
            }
            Item::Number { first } => {
                let number = self.advanced(first, rank, Sequence::Numbers);
                self.program.terms.convert(number, layout.sort)
            }
            _ => self.unknown(layout.sort, node),
        };
        if parameter.is_reference() { self.in_temporary(value) } else { value }
    }

    /// The address of a new object that holds a value.
    pub(super) fn in_temporary(&mut self, value: Term) -> Term {
        let object = self.new_object(ObjectKind::Local(None), None);
        self.state.set(object, Some(value));
        self.address(object)
    }
}

/// Whether a type is a lambda or a class of the project's that can be called.
fn is_own_functor(ty: Type<'_>) -> bool {
    let class = value_type(ty).decl().filter(|class| ty.is_record() || ty.is_reference() && class.ty().is_record());
    class.is_some_and(|class| !class.is_library() && class.methods().iter().any(|method| method.name() == "operator()"))
}
