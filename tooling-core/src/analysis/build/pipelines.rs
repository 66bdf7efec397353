//! `cuda::pipeline`. One thread's pipeline is a queue of batches of copies. A group's has two barriers for each stage in
//! its shared state: producers arrive at the first when the stage is filled, and consumers at the second when it is free.

use super::Builder;
use super::calls::Invocation;
use super::device::left_running;
use super::groups::Group;
use crate::analysis::program::{Action, Batches, LaneExchange, Queue, Reach, SignalKind, Term};
use crate::analysis::simulate::may_be_shared;
use crate::ir::{BinaryOp, Sort};
use crate::syntax::ast::{Node, Type};
use gpu_model::effects::{Exchange, GroupQuery, PipelineOp, Row};

/// The bytes of a pipeline's object in which the model keeps its state's address, its number of stages, and how many
/// stages the thread has committed and released.
const STATE: u32 = 0;
const STAGES: u32 = 1;
const COMMITTED: u32 = 2;
const RELEASED: u32 = 3;

/// Where a stage has its barriers.
const FILLED: i64 = 0;
const FREE: i64 = 8;
const STAGE_BYTES: i64 = 16;

/// The value of `pipeline_role::producer`.
const PRODUCER: i64 = 0;

fn is_for_one_thread(pipeline: Type<'_>) -> bool {
    pipeline.canonical().to_string().contains("thread_scope_thread")
}

impl<'u> Builder<'_, 'u> {
    pub(super) fn pipeline_effect(&mut self, op: PipelineOp, row: &Row, call: &Invocation<'u>) -> Option<Term> {
        if op == PipelineOp::Make {
            return self.make_pipeline(row, call);
        }
        let pipeline = call.object_type().or_else(|| Some(call.argument_node(0)?.ty()));
        let is_private = pipeline.is_some_and(is_for_one_thread);
        if is_private || self.use_stage(op, call).is_none() {
            match op {
                PipelineOp::Commit => _ = self.record(Action::CommitCopies(Queue::Copies), call.node),
                PipelineOp::Wait => {
                    let batches = left_running(call).unwrap_or(Batches::Oldest);
                    self.record(Action::WaitForCopies(Queue::Copies, batches), call.node);
                }
                _ => {}
            }
            // The pipeline was made elsewhere, so it is not known whom it waits for.
            if !is_private && matches!(op, PipelineOp::Acquire | PipelineOp::Wait) {
                self.record(Action::Barrier { reach: Reach::Partial, mask: None }, call.node);
            }
        }
        if call.sort == Sort::BOOL {
            self.waits_by_spinning(call.node);
        }
        // A wait that returns whether it is over is taken to succeed.
        Some(if call.sort == Sort::BOOL { Term::TRUE } else { Term::UNSET })
    }

    /// A third argument is the number of producers, or the thread's own role. Without one, each thread has both roles.
    fn make_pipeline(&mut self, row: &Row, call: &Invocation<'u>) -> Option<Term> {
        let node = call.node;
        if is_for_one_thread(node.ty()) {
            return Some(self.unknown(call.sort, node));
        }
        let state = *call.arguments.get(1).filter(|state| may_be_shared(self.program, **state))?;
        let written = call.parameter_type(1)?.pointee()?;
        let stages = stages_of(written).filter(|_| written.canonical().to_string().contains("thread_scope_block"))?;
        let group = self.group(row, call);
        let threads = self.group_query(GroupQuery::Size, group, None, node)?;
        let threads = self.program.terms.convert(threads, Sort::LONG);
        let (producers, consumers) = match call.arguments.get(2) {
            Some(&given) => {
                let is_role = call.parameter_type(2)?.is_enum();
                let producers = if is_role { self.count_producers(group, given, node)? } else { given };
                let producers = self.program.terms.convert(producers, Sort::LONG);
                (producers, self.program.terms.binary(BinaryOp::Sub, threads, producers))
            }
            None => (threads, threads),
        };
        let is_first = self.is_first_of_group(row, call);
        self.under(is_first, |builder| {
            for stage in 0..stages {
                for (barrier, count) in [(FILLED, producers), (FREE, consumers)] {
                    let barrier = builder.offset(state, stage * STAGE_BYTES + barrier);
                    builder.signal(SignalKind::Initialise, barrier, count, node);
                }
            }
        });
        self.barrier(group.reach(self.warp()), None, node);
        let [stages, none] = [stages, 0].map(|count| self.program.terms.constant(count, Sort::INT));
        let fields = [(STATE, state), (STAGES, stages), (COMMITTED, none), (RELEASED, none)];
        Some(
            fields
                .into_iter()
                .fold(Term::UNSET, |object, (byte, value)| self.program.terms.with(object, byte, 1, value)),
        )
    }

    fn count_producers(&mut self, group: Group, role: Term, node: Node<'u>) -> Option<Term> {
        (group == Group::Block).then_some(())?;
        let producer = self.program.terms.constant(PRODUCER, self.program.terms.sort(role));
        let value = self.program.terms.binary(BinaryOp::Equal, role, producer);
        self.barrier(Reach::Block, None, node);
        let vote = LaneExchange { kind: Exchange::Count, value, lane: Term::FALSE, width: None, mask: None };
        Some(self.outcome(Action::Exchange(vote), Sort::INT, node))
    }

    /// `None` if the pipeline was not made in the code that is followed.
    fn use_stage(&mut self, op: PipelineOp, call: &Invocation<'u>) -> Option<()> {
        let counter = if matches!(op, PipelineOp::Acquire | PipelineOp::Commit) { COMMITTED } else { RELEASED };
        let this = call.this?;
        let [state, stages, counter] = [STATE, STAGES, counter].map(|byte| self.offset(this, byte.into()));
        let stages = self.peek(stages, 1, Sort::INT).filter(|stages| self.program.terms.value(*stages) > Some(0))?;
        let (state, count) = (self.peek(state, 1, Sort::Pointer)?, self.peek(counter, 1, Sort::INT)?);
        let (zero, one, stage_bytes) = (self.number(0), self.number(1), self.number(STAGE_BYTES));
        let terms = &mut self.program.terms;
        let [position, round] = [BinaryOp::Rem, BinaryOp::Div].map(|op| {
            let part = terms.binary(op, count, stages);
            terms.convert(part, Sort::LONG)
        });
        let bytes = terms.binary(BinaryOp::Mul, position, stage_bytes);
        let stage = terms.binary(BinaryOp::Offset, state, bytes);
        let ([filled, free], node) = ([FILLED, FREE].map(|barrier| self.offset(stage, barrier)), call.node);
        match op {
            // It waits for the round before its own, which has the parity of the next.
            PipelineOp::Acquire => {
                let other_round = self.program.terms.binary(BinaryOp::Add, round, one);
                self.signal(SignalKind::WaitForParity, free, other_round, node);
            }
            PipelineOp::Wait => self.signal(SignalKind::WaitForParity, filled, round, node),
            PipelineOp::Commit => {
                self.signal(SignalKind::ArriveAfterCopies(Queue::Copies), filled, zero, node);
                self.signal(SignalKind::Arrive, filled, one, node);
            }
            _ => self.signal(SignalKind::Arrive, free, one, node),
        }
        if matches!(op, PipelineOp::Commit | PipelineOp::Release) {
            let step = self.program.terms.constant(1, Sort::INT);
            let next = self.program.terms.binary(BinaryOp::Add, count, step);
            self.store_value(counter, 1, next, node);
        }
        Some(())
    }
}

/// The number of stages of a `pipeline_shared_state`.
fn stages_of(state: Type<'_>) -> Option<i64> {
    let stages = state.fields().into_iter().find_map(|field| field.ty().length())?;
    i64::try_from(stages).ok()
}
