//! The effects of calls in device code: barriers, exchanges, atomics, copies and collectives.

use super::Builder;
use super::calls::Invocation;
use super::groups::Group;
use crate::analysis::program::{
    Access, AccessKind, Action, Batches, Collective, Completion, Counting, Expr, LaneExchange, Queue, Reach, Term,
    Usage,
};
use crate::ir::{BinaryOp, Sort};
use crate::syntax::ast::{Node, Type};
use crate::syntax::sys::TemplateArgument;
use gpu_model::effects::{Arg, Effect, Exchange, Row, Scope};

/// A collective whose scratch memory is no larger exchanges nothing, and so has no barrier.
const EMPTY_STORAGE_BYTES: i64 = 4;

/// The integers among the template arguments of a class, as clang spells them.
pub(super) fn template_numbers(ty: Type<'_>) -> Vec<i64> {
    let spelling = ty.canonical().to_string();
    let arguments = spelling.split_once('<').map_or("", |(_, rest)| rest);
    let mut depth = 0;
    let at_top = |c: char| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        c == ',' && depth == 0 || depth < 0
    };
    arguments.split(at_top).filter_map(|argument| argument.trim().trim_end_matches(['U', 'L']).parse().ok()).collect()
}

/// The batches that a wait such as `wait_prior<1>` leaves running, if its template argument gives their number.
pub(super) fn left_running(call: &Invocation<'_>) -> Option<Batches> {
    let callee = call.callee.filter(|callee| !callee.name().ends_with("wait"))?;
    match callee.template_arguments().first()? {
        TemplateArgument::Integer(count) => Some(Batches::AllButLast(usize::try_from(*count).ok()?)),
        _ => None,
    }
}

/// Whether one of libcu++'s atomics is only for a block or a thread.
fn has_narrow_scope(atomic: Type<'_>) -> bool {
    let spelling = atomic.canonical().to_string();
    spelling.contains("thread_scope_block") || spelling.contains("thread_scope_thread")
}

impl<'u> Builder<'_, 'u> {
    pub(super) fn warp(&self) -> Reach {
        Reach::Tile(self.program.unit.limits().warp_size as u32)
    }

    pub(super) fn barrier(&mut self, reach: Reach, mask: Option<Term>, node: Node<'u>) {
        if reach == Reach::Partial {
            // Such a barrier may also be what asynchronous copies report to.
            self.record(Action::WaitForCopies(Queue::Copies, Batches::All), node);
        }
        self.record(Action::Barrier { reach, mask }, node);
    }

    pub(super) fn reach_of(&self, scope: Scope) -> Reach {
        match scope {
            Scope::Thread => Reach::Tile(1),
            Scope::Warp => self.warp(),
            Scope::Block => Reach::Block,
            Scope::Cluster => Reach::Cluster,
            Scope::Grid => Reach::Grid,
            Scope::Group => Reach::Partial,
        }
    }

    pub(super) fn device_effect(&mut self, row: &'static Row, call: &Invocation<'u>) -> Option<Term> {
        let node = call.node;
        match row.effect {
            Effect::Barrier(Scope::Group) => {
                let group = self.group(row, call);
                // Which lanes are coalesced is chosen at run time, so no proof may rely on their barrier.
                let mask = (group == Group::Coalesced).then(|| self.unknown(Sort::UNSIGNED, node));
                self.barrier(group.reach(self.warp()), mask, node);
            }
            Effect::Barrier(scope) => self.barrier(self.reach_of(scope), call.role(row, Arg::Mask), node),
            Effect::BarrierVote(kind) => {
                self.barrier(Reach::Block, None, node);
                let exchange =
                    LaneExchange { kind, value: *call.arguments.first()?, lane: Term::FALSE, width: None, mask: None };
                return Some(self.outcome(Action::Exchange(exchange), call.sort, node));
            }
            Effect::PartialBarrier => self.barrier(Reach::Partial, None, node),
            Effect::Fence => {}
            // No access through a loaded pointer is ever proved, so none can come after this unseen.
            Effect::Free(_) if self.is_loaded_pointer(*call.arguments.first()?) => {}
            Effect::ProxyFence => _ = self.record(Action::ProxyFence, node),
            Effect::Exchange(kind) => return self.exchange(kind, row, call),
            Effect::Atomic | Effect::BlockAtomic | Effect::AtomicLoad | Effect::AtomicStore => {
                return self.atomic(row, call);
            }
            Effect::Generator { is_seeded } => return self.generator(is_seeded, call),
            Effect::Surface { is_write } => return self.surface_access(is_write, call),
            Effect::Reference(op) => return self.reference_effect(op, call),
            Effect::Transfer => return self.transfer(row, call),
            Effect::MatrixTransfer => self.matrix_transfer(row, call),
            Effect::AsyncCopy => self.async_copy(row, call)?,
            Effect::Signal(what) => {
                let operands = self.operands_of(call);
                let succeeds = self.signalling(what, &operands, false, node)?;
                return Some(if call.sort == Sort::BOOL { succeeds } else { self.unknown(call.sort, node) });
            }
            Effect::MapToPeer => return Some(self.in_peer(*call.arguments.first()?, *call.arguments.get(1)?)),
            Effect::CommitCopies(queue) => _ = self.record(Action::CommitCopies(queue), node),
            Effect::WaitForCopies(queue) => {
                let batches = left_running(call).unwrap_or_else(|| self.batches(call.role(row, Arg::Count), node));
                self.record(Action::WaitForCopies(queue, batches), node);
            }
            Effect::Pipeline(op) => return self.pipeline_effect(op, row, call),
            Effect::WaitForGroupCopies => {
                let reach = self.group(row, call).reach(self.warp());
                self.record(Action::WaitForCopies(Queue::Copies, left_running(call).unwrap_or(Batches::All)), node);
                self.barrier(reach, None, node);
            }
            Effect::MakeGroup(_) | Effect::MakeTile | Effect::Query(_) => return self.group_effect(row, call),
            Effect::LaneId => {
                let lane = self.lane_id(node);
                return Some(self.program.terms.convert(lane, call.sort));
            }
            Effect::Collective { scope, only_first_has_result } => {
                return self.collective(scope, only_first_has_result, call);
            }
            _ => return None,
        }
        // A wait that returns whether it is over is taken to succeed.
        Some(if call.sort == Sort::BOOL { Term::TRUE } else { self.unknown(call.sort, node) })
    }

    fn is_loaded_pointer(&self, pointer: Term) -> bool {
        self.program.root(pointer).is_some_and(|root| matches!(self.program.terms.expr(root), Expr::Outcome(_)))
    }

    pub(super) fn batches(&mut self, count: Option<Term>, node: Node<'u>) -> Batches {
        match count.map(|count| self.program.terms.value(count)) {
            Some(Some(count)) => return Batches::AllButLast(count as usize),
            Some(None) => self.gap("it waits for a number of batches that is no constant".to_owned(), node),
            None => {}
        }
        Batches::All
    }

    fn exchange(&mut self, kind: Exchange, row: &'static Row, call: &Invocation<'u>) -> Option<Term> {
        let mut value_of = |role| row.position(role).and_then(|index| self.argument_value(call, index));
        let [value, lane, width, mask] = [Arg::Value, Arg::Lane, Arg::Width, Arg::Mask].map(&mut value_of);
        let is_groups = call.this.is_some() || row.position(Arg::Group).is_some();
        let reach = if is_groups { self.group(row, call).reach(self.warp()) } else { self.warp() };
        let width = match reach {
            Reach::Tile(threads) => Some(width.unwrap_or_else(|| self.number(threads.into()))),
            _ => None,
        };
        let exchange =
            LaneExchange { kind, value: value.unwrap_or(Term::TRUE), lane: lane.unwrap_or(Term::FALSE), width, mask };
        // A reduction takes an operator, and a match says through its last argument whether all lanes agree.
        self.expose_arguments(call);
        let has_role = |address| {
            row.arguments.iter().zip(&call.arguments).any(|(role, given)| *role != Arg::Any && *given == address)
        };
        for (address, bytes) in self.writable(call) {
            if !has_role(address) && Some(address) != call.this {
                self.clobber(address, bytes, None, call.node);
            }
        }
        Some(self.outcome(Action::Exchange(exchange), call.sort, call.node))
    }

    fn atomic(&mut self, row: &'static Row, call: &Invocation<'u>) -> Option<Term> {
        let (address, bytes) = match call.this {
            // A local object is an `atomic_ref`; any other is the memory itself.
            Some(this) => match (self.peek(this, 1, Sort::Pointer), self.offset(this, 1)) {
                (Some(address), second) => (
                    address,
                    self.peek(second, 1, Sort::LONG).and_then(|bytes| self.program.terms.value(bytes))? as u64,
                ),
                (None, _) => (this, call.object_type()?.size()?),
            },
            None => (call.role(row, Arg::Target)?, call.pointee_bytes(0)?),
        };
        let value = row.position(Arg::Value).and_then(|index| self.argument_value(call, index));
        let access = Access {
            value,
            replaces: row.effect == Effect::AtomicStore,
            alignment: if call.this.is_none() { bytes } else { 1 },
            is_for_block_only: row.effect == Effect::BlockAtomic || call.object_type().is_some_and(has_narrow_scope),
            ..self.access(address, bytes, AccessKind::Atomic)
        };
        let old = self.outcome(Action::Access(access), self.program.unit.layouts().of(call.node.ty()).sort, call.node);
        // A compare-and-swap that fails leaves what it found in its first argument.
        let callee = call.callee?;
        if callee.name().starts_with("compare_exchange") {
            let (place, sort) =
                (*call.arguments.first()?, Sort::Integer { bits: 8 * bytes.clamp(1, 8) as u8, is_signed: true });
            let found = self.program.terms.opaque(0, &[old], sort);
            // The weak form may fail though it finds what it expects.
            if callee.name().ends_with("strong") && bytes <= 8 {
                let (expected, desired) = (self.peek(place, bytes, sort), self.argument_value(call, 1));
                self.note_claim(old, found, [expected, desired], call.node);
            }
            self.store_value(place, bytes, found, call.node);
        } else if callee.name() == "atomicCAS" {
            let operands = [1, 2].map(|index| self.argument_value(call, index));
            self.note_claim(old, old, operands, call.node);
        }
        Some(self.result(call, old))
    }

    /// Notes a compare-and-swap that replaces one constant by another. `operands` has those two.
    fn note_claim(&mut self, outcome: Term, found: Term, operands: [Option<Term>; 2], node: Node<'u>) -> Option<()> {
        let (terms, [expected, desired]) = (&mut self.program.terms, operands);
        let (Expr::Outcome(swap), sort) = (terms.expr(outcome), terms.sort(found)) else { return None };
        [found, expected?, desired?].iter().all(|term| terms.sort(*term).is_integer()).then_some(())?;
        let [expected, desired] = [expected?, desired?].map(|operand| terms.convert(operand, sort));
        (terms.value(expected)? != terms.value(desired)?).then_some(())?;
        let has_won = terms.binary(BinaryOp::Equal, found, expected);
        self.note_use(has_won, Usage::Claim { swap }, node);
        Some(())
    }

    /// cuRAND's state is its first argument, or the last when it is seeded.
    fn generator(&mut self, is_seeded: bool, call: &Invocation<'u>) -> Option<Term> {
        let position = if is_seeded { call.arguments.len().checked_sub(1)? } else { 0 };
        // The threads of a block share one state of the Mersenne Twister.
        let state =
            call.parameter_type(position)?.pointee().filter(|state| !state.canonical().to_string().contains("Mtgp"))?;
        let bytes = self.number(state.size()? as i64);
        if !is_seeded {
            self.touch_bytes(call.arguments[position], bytes, AccessKind::Read, None, call.node);
        }
        self.touch_bytes(call.arguments[position], bytes, AccessKind::Write, None, call.node);
        Some(self.unknown(call.sort, call.node))
    }

    fn transfer(&mut self, row: &'static Row, call: &Invocation<'u>) -> Option<Term> {
        let bytes = call.pointee_bytes(0)?;
        if let Some(source) = call.role(row, Arg::Source) {
            let alignment = call.parameter_type(0)?.pointee()?.alignment()?.min(bytes);
            let how =
                super::memory::Store { bytes, alignment, value: Term::UNSET, is_volatile: false, is_update: false };
            return Some(self.load_as(source, how, call.sort, call.node));
        }
        self.store_value(call.role(row, Arg::Target)?, bytes, call.role(row, Arg::Value)?, call.node);
        Some(Term::UNSET)
    }

    fn async_copy(&mut self, row: &'static Row, call: &Invocation<'u>) -> Option<()> {
        let target = call.role(row, Arg::Target)?;
        let size = row.position(Arg::Bytes).and_then(|index| self.argument_value(call, index));
        let Some(size) = size else {
            self.escape(target, true, call.node);
            self.escape(call.role(row, Arg::Source)?, false, call.node);
            return Some(());
        };
        // `aligned_size_t` is a record that holds the size.
        let bytes = self.program.terms.convert(size, Sort::SIZE);
        let is_own = match row.position(Arg::Group) {
            Some(_) => self.is_first_of_group(row, call),
            None => Term::TRUE,
        };
        // The last bytes of a copy may be zeros that are not read.
        let zeros = call
            .arguments
            .get(3)
            .filter(|_| row.position(Arg::Bytes) == Some(2) && call.parameter_type(3).is_some_and(Type::is_integer));
        let zeros = zeros.map(|zeros| self.program.terms.convert(*zeros, Sort::SIZE));
        let read = zeros.map_or(bytes, |zeros| self.program.terms.binary(BinaryOp::Sub, bytes, zeros));
        let source = call.role(row, Arg::Source)?;
        let last = call.arguments.len() - 1;
        let completion = match call.parameter_type(last) {
            Some(ty) if super::signals::is_barrier_object(ty) => {
                Completion::AtBarrier(call.arguments[last], Counting::Nothing)
            }
            _ => Completion::InGroup(Queue::Copies),
        };
        // Only the intrinsic needs addresses that are multiples of its size.
        let alignment = if zeros.is_some() { self.program.terms.value(bytes).unwrap_or(1) as u64 } else { 1 };
        self.under(is_own, |builder| {
            builder.copy_later([target, source], [bytes, read], completion, alignment, call.node)
        });
        if call.arguments.len() == row.position(Arg::Bytes)? + 1 && row.position(Arg::Group).is_some() {
            self.record(Action::CommitCopies(Queue::Copies), call.node);
        }
        Some(())
    }

    fn collective(&mut self, scope: Scope, only_first_has_result: bool, call: &Invocation<'u>) -> Option<Term> {
        let this = call.this?;
        let second = self.offset(this, 1);
        let bytes = self.peek(second, 1, Sort::LONG).and_then(|bytes| self.program.terms.value(bytes));
        let storage = if bytes > Some(EMPTY_STORAGE_BYTES) { self.peek(this, 1, Sort::Pointer) } else { None };
        // A warp's collective may inherit its members from a class for blocks.
        let class = call.object_type().and_then(Type::decl).or(call.callee?.parent())?;
        let scope = if class.name().starts_with("Warp") { Scope::Warp } else { scope };
        let mut numbers = template_numbers(class.ty());
        if matches!(class.name(), "WarpMergeSort" | "WarpLoad" | "WarpStore" | "WarpExchange") && !numbers.is_empty() {
            // The items of each thread come first.
            numbers.remove(0);
        }
        // The first number is the x size. These have no others but the y and z sizes.
        let has_only_sizes = matches!(
            class.name(),
            "BlockReduce" | "BlockScan" | "BlockDiscontinuity" | "BlockAdjacentDifference" | "BlockShuffle"
        );
        let threads = match scope {
            Scope::Block if has_only_sizes => Some(numbers.iter().take(3).product()),
            Scope::Block if numbers.len() <= 2 => numbers.first().copied(),
            Scope::Block => None,
            _ => Some(numbers.first().copied().unwrap_or(self.program.unit.limits().warp_size as i64)),
        };
        let has_count =
            call.arguments.len() > 1 && call.parameter_type(call.arguments.len() - 1).is_some_and(Type::is_integer);
        let collective = Collective {
            storage,
            storage_bytes: self.number(bytes.unwrap_or(0)),
            is_for_block: scope == Scope::Block,
            threads: threads.filter(|threads| *threads > 1),
            only_first_has_result,
            has_count,
        };
        self.expose_arguments(call);
        let result = self.outcome(Action::Collective(collective), call.sort, call.node);
        self.transfer_items(class, call);
        for (index, (address, bytes)) in
            self.writable(call).into_iter().filter(|(address, _)| *address != this).enumerate()
        {
            let value = self.program.terms.opaque(index as u32, &[result], Sort::Bytes);
            self.clobber(address, bytes, if only_first_has_result { None } else { Some(value) }, call.node);
        }
        Some(result)
    }
}
