//! Barriers in memory, named barriers, and the copies that report to them.

use super::Builder;
use super::calls::Invocation;
use crate::analysis::program::{
    Access, AccessKind, Action, Completion, Counting, Reach, Signal, SignalKind, Term, Usage,
};
use crate::analysis::simulate::may_be_shared;
use crate::analysis::verdict::Assumption;
use crate::ir::{BinaryOp, Sort};
use crate::syntax::ast::{Kind, Loop, Node, Operator, Type};
use gpu_model::effects::{Queue, Signalling};

/// A loop with at most this many nodes around a test of a barrier does nothing but spin on it.
const MAX_SPIN_LENGTH: usize = 90;
/// The innermost size of a tensor's box is a multiple of this many bytes.
const LEAST_BOX_BYTES: i64 = 16;
const BARRIER_BYTES: i64 = 8;

/// The operands of a call or an instruction, without the tags that only choose a space or a scope.
#[derive(Default)]
pub(super) struct Operands {
    pub(super) addresses: Vec<Term>,
    pub(super) numbers: Vec<Term>,
    /// The operation does not order the accesses around it.
    pub(super) is_relaxed: bool,
}

pub(super) fn is_barrier_object(ty: Type<'_>) -> bool {
    ty.pointee().and_then(Type::decl).is_some_and(|class| class.name().contains("barrier"))
}

impl<'u> Builder<'_, 'u> {
    pub(super) fn operands_of(&mut self, call: &Invocation<'u>) -> Operands {
        let mut operands = Operands { addresses: call.this.into_iter().collect(), ..Operands::default() };
        for (index, &argument) in call.arguments.iter().enumerate() {
            let Some(ty) = call.parameter_type(index) else { continue };
            let value_type = if ty.is_reference() { ty.pointee().unwrap_or(ty) } else { ty };
            operands.is_relaxed |= ty.canonical().to_string().contains("dot_sem::relaxed");
            if ty.is_pointer() || is_barrier_object(ty) {
                operands.addresses.push(argument);
            } else if value_type.is_integer() || value_type.decl().is_some_and(|class| class.name() == "aligned_size_t")
            {
                let value = self.argument_value(call, index);
                operands.numbers.extend(value.map(|value| self.program.terms.convert(value, Sort::LONG)));
            }
        }
        operands
    }

    pub(super) fn signal(&mut self, kind: SignalKind, barrier: Term, count: Term, node: Node<'u>) {
        let bytes = self.number(0);
        self.record(Action::Signal(Signal { kind, barrier, count, bytes }), node);
    }

    /// Returns whether a test of the barrier succeeds. `spins` says that the operation itself repeats until it does.
    pub(super) fn signalling(
        &mut self,
        what: Signalling,
        operands: &Operands,
        spins: bool,
        node: Node<'u>,
    ) -> Option<Term> {
        let (zero, one, number) = (self.number(0), self.number(1), operands.numbers.first().copied());
        if operands.is_relaxed && what != Signalling::ExpectBytes {
            self.gap("it uses a barrier with relaxed order, which is not modelled".to_owned(), node);
        }
        match what {
            Signalling::NamedArrive => self.signal(SignalKind::NamedArrive, number?, *operands.numbers.get(1)?, node),
            Signalling::NamedSync => self.signal(SignalKind::NamedSync, number?, *operands.numbers.get(1)?, node),
            Signalling::ClusterArrive => self.signal(SignalKind::ClusterArrive, zero, zero, node),
            Signalling::ClusterWait => self.signal(SignalKind::ClusterWait, zero, zero, node),
            Signalling::BulkCopy | Signalling::TensorCopy => {
                self.bulk_copy(what == Signalling::TensorCopy, operands, node)?
            }
            // A barrier in global memory is one of several blocks, whose threads are chosen at run time.
            _ if !may_be_shared(self.program, *operands.addresses.first()?) => self.barrier(Reach::Partial, None, node),
            Signalling::Test | Signalling::TestParity if !spins && !self.waits_by_spinning(node) => {
                return Some(Term::FALSE);
            }
            _ => {
                let (kind, count, bytes) = match what {
                    Signalling::Initialise => (SignalKind::Initialise, number?, zero),
                    Signalling::ExpectBytes => (SignalKind::Arrive, zero, number?),
                    Signalling::ArriveExpecting if operands.numbers.len() == 2 => {
                        (SignalKind::Arrive, number?, operands.numbers[1])
                    }
                    Signalling::ArriveExpecting => (SignalKind::Arrive, one, number?),
                    Signalling::ArriveAfterCopies => (SignalKind::ArriveAfterCopies(Queue::Copies), zero, zero),
                    Signalling::CountCopies => (SignalKind::ArriveAfterCopies(Queue::Copies), one, zero),
                    Signalling::CountProducts => (SignalKind::ArriveAfterCopies(Queue::Matrices), one, zero),
                    Signalling::Wait | Signalling::Test => (SignalKind::Wait, zero, zero),
                    Signalling::WaitForParity | Signalling::TestParity => (SignalKind::WaitForParity, number?, zero),
                    _ => (SignalKind::Arrive, number.unwrap_or(one), zero),
                };
                let (barrier, size) = (operands.addresses[0], self.number(BARRIER_BYTES));
                self.note_use(barrier, Usage::Element { bytes: size, field: None }, node);
                self.record(Action::Signal(Signal { kind, barrier, count, bytes }), node);
                if what == Signalling::ArriveAndWait {
                    self.signal(SignalKind::Wait, barrier, zero, node);
                }
            }
        }
        Some(Term::TRUE)
    }

    /// A loop that does nothing but repeat a test.
    fn spin_loop_around(&self, node: Node<'u>) -> Option<Node<'u>> {
        let trail = self.program.trail(self.site(node));
        let (test, the_loop) = trail
            .iter()
            .rev()
            .find_map(|step| Some((step.node, step.node.ancestors().find(|above| above.kind().is_loop())?)))?;
        let is_its_condition = Loop::cast(the_loop)?.condition.is_some_and(|condition| condition.contains(test));
        (is_its_condition || the_loop.descendants().len() <= MAX_SPIN_LENGTH).then_some(the_loop)
    }

    /// Whether a test is repeated as a wait. A loop that counts or times its tries may give up, so it gives no proof.
    pub(super) fn waits_by_spinning(&mut self, node: Node<'u>) -> bool {
        let is_limit = |part: Node<'u>| {
            matches!(part.kind(), Kind::Unary | Kind::Binary)
                && part.operator().is_some_and(|op| {
                    op.is_step() || op.is_comparison() && !matches!(op, Operator::Equal | Operator::NotEqual)
                })
        };
        let spin_loop = self.spin_loop_around(node);
        if spin_loop.is_none_or(|the_loop| the_loop.descendants().any(is_limit)) {
            self.gap("it tests a barrier without waiting for it, which is not modelled".to_owned(), node);
        }
        spin_loop.is_some()
    }

    /// The addresses are the target, the source or a tensor's map, and the barrier if the copy reports to one.
    fn bulk_copy(&mut self, is_of_tensor: bool, operands: &Operands, node: Node<'u>) -> Option<()> {
        let (target, source) = (*operands.addresses.first()?, *operands.addresses.get(1)?);
        let counting = if is_of_tensor { Counting::UnknownBytes } else { Counting::Bytes };
        let completion = operands
            .addresses
            .get(2)
            .map_or(Completion::InGroup(Queue::Bulk), |barrier| Completion::AtBarrier(*barrier, counting));
        self.take_for_granted(Assumption::ProxyFences);
        if !is_of_tensor {
            let bytes = *operands.numbers.first()?;
            self.copy_later([target, source], [bytes; 2], completion, 16, node);
            return Some(());
        }
        // The box's size is in the map, which the host encodes.
        let (tile, kind) =
            if operands.addresses.len() > 2 { (target, AccessKind::Write) } else { (source, AccessKind::Read) };
        let access =
            Access { completion: Some(completion), field: None, ..self.access(tile, LEAST_BOX_BYTES as u64, kind) };
        self.record(Action::Access(access), node);
        self.gap("it copies a tensor's box, whose size is not followed".to_owned(), node);
        self.escape(tile, kind.writes(), node);
        Some(())
    }

    /// The write and the read of an asynchronous copy, each with its length.
    pub(super) fn copy_later(
        &mut self,
        addresses: [Term; 2],
        lengths: [Term; 2],
        completion: Completion<Term>,
        alignment: u64,
        node: Node<'u>,
    ) {
        // The read comes first, since the write may end the barrier's phase.
        for ((address, bytes), kind) in
            addresses.into_iter().zip(lengths).zip([AccessKind::Write, AccessKind::Read]).rev()
        {
            let access =
                Access { bytes, completion: Some(completion), alignment, field: None, ..self.access(address, 0, kind) };
            self.record(Action::Access(access), node);
        }
    }

    /// An address in the shared memory of the cluster's block with a rank. It has the value of the block's own address.
    pub(super) fn in_peer(&mut self, address: Term, rank: Term) -> Term {
        let (zero, rank) = (self.number(0), self.program.terms.convert(rank, Sort::LONG));
        let mark =
            self.program.terms.intern(crate::analysis::program::Expr::Binary(BinaryOp::Mul, rank, zero), Sort::LONG);
        self.program.peers.insert(mark, rank);
        let pointer = self.program.terms.convert(address, Sort::Pointer);
        let moved = self.program.terms.binary(BinaryOp::Offset, pointer, mark);
        self.program.terms.convert(moved, self.program.terms.sort(address))
    }
}
