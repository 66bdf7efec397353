//! Running statements: branches are merged, and a loop's body is run once for all its iterations.

use super::memory::{Cell, Place, Value};
use super::terms::{ONE, Op, Source, Term, ZERO};
use super::{AccessKind, Condition, Event, LoopInfo, Reach, Reason, Run};
use crate::analysis::asm::Assembly;
use crate::syntax::ast::{If, Kind, Loop, Node};
use rustc_hash::FxHashMap;

/// Nested branches merge the same variables again and again, which counts against the budget.
const WRITES_PER_STEP: usize = 16;

/// How control leaves a statement.
#[derive(Clone, Copy)]
pub(super) struct Flow<'u> {
    /// Nonzero for the threads that go on to the next statement.
    stays: Term,
    /// Why the others do not, and the condition that sent them away.
    left: Option<(Reason, Option<Node<'u>>)>,
}

pub(super) struct OpenLoop<'u> {
    pub(super) index: usize,
    /// Each cell that the loop uses, with its value before the loop and at the start of an iteration.
    pub(super) carried: Vec<(Cell, Value<'u>, Value<'u>)>,
    /// Cells that were changed on the way to a `break` or `continue`, with what that depended on.
    escaped: FxHashMap<Cell, Term>,
    breaks: Vec<usize>,
    continues: Vec<usize>,
    /// The guard outside the body.
    guard: Option<usize>,
    /// The number of inlined calls around the loop, and of switches open inside it.
    frames: usize,
    switches: usize,
}

type Arm<'a, 'u> = &'a mut dyn FnMut(&mut Run<'u>) -> Flow<'u>;

impl<'u> Run<'u> {
    /// Runs something that cannot jump.
    pub(super) fn plainly(&mut self, action: impl FnOnce(&mut Self)) -> Flow<'u> {
        action(self);
        Flow { stays: ONE, left: None }
    }

    fn push_guard(&mut self, term: Term, node: Node<'u>, reason: Reason) -> usize {
        self.trace.guards.push(Condition { node, reason, term, outer: self.guard, frames: self.frames.len() - 1 });
        *self.guard.insert(self.trace.guards.len() - 1)
    }

    /// The conjunction of the guards inside `outer`.
    pub(super) fn condition_since(&mut self, outer: Option<usize>) -> Term {
        let (mut all, mut next) = (ONE, self.guard);
        while let Some(guard) = next.filter(|_| next != outer).map(|index| self.trace.guards[index]) {
            (all, next) = (self.terms().binary(Op::And, guard.term, all), guard.outer);
        }
        all
    }

    pub(super) fn statement(&mut self, node: Node<'u>) -> Flow<'u> {
        if self.at.is_none() || !self.step() {
            return self.plainly(|_| ());
        }
        match node.kind() {
            Kind::If if let Some(view) = If::cast(node) => {
                view.init.map(|init| self.statement(init));
                let condition = self.term(view.condition);
                self.branch(condition, view.condition, &mut |run| run.statement(view.then), &mut |run| {
                    run.sequence(view.otherwise)
                })
            }
            Kind::For | Kind::While | Kind::Do | Kind::RangeFor if let Some(view) = Loop::cast(node) => {
                self.run_loop(node, view)
            }
            Kind::Switch => self.switch(node),
            Kind::Break | Kind::Continue => self.jump(node),
            Kind::Return => {
                self.note_exit(node, Reason::Return);
                self.return_from_frame(node.operands().next());
                Flow { stays: ZERO, left: Some((Reason::Return, None)) }
            }
            Kind::Variable => self.plainly(|run| run.declare(node)),
            Kind::Asm => self.plainly(|run| run.assembly(node)),
            // Where it leads is not followed, so nothing is claimed across it.
            Kind::Goto => self.plainly(|run| _ = run.event(Event::Sync(Reach::Block))),
            Kind::Case => self.sequence(node.children().last()),
            kind if kind.is_expression() => {
                self.value(node);
                // A call that never returns ends the path, but is an error and no way to skip a barrier.
                self.plainly(|_| ())
            }
            kind if kind.is_statement() => self.sequence(node.children()),
            _ => self.plainly(|_| ()),
        }
    }

    fn sequence(&mut self, statements: impl IntoIterator<Item = Node<'u>>) -> Flow<'u> {
        let (outer, mut whole) = (self.guard, Flow { stays: ONE, left: None });
        for statement in statements {
            let flow = self.statement(statement);
            whole = Flow {
                stays: self.terms().binary(Op::And, whole.stays, flow.stays),
                left: whole.left.filter(|(_, cause)| cause.is_some()).or(flow.left),
            };
            match flow.left {
                _ if flow.stays == ZERO => break,
                Some((reason, cause)) if flow.stays != ONE => {
                    _ = self.push_guard(flow.stays, cause.unwrap_or(statement), reason)
                }
                _ => {}
            }
        }
        self.guard = outer;
        whole
    }

    fn declare(&mut self, node: Node<'u>) {
        let Some(variable) = node.decl().filter(|variable| !variable.is_global()) else { return };
        let ty = variable.ty();
        let initializer = node.operands().last().filter(|last| !ty.is_array() || last.kind() == Kind::InitList);
        let has_call = || node.descendants().any(|inner| inner.kind() == Kind::Call);
        // clang keeps the value for each use of the name, but would run the calls in the initialiser again.
        if ty.is_integer() && ty.is_const() && has_call() && variable.is_constexpr() {
            return;
        }
        let place = match initializer {
            Some(value) if ty.is_reference() => self.place(value),
            _ => {
                let is_const = ty.is_const();
                let constant = initializer
                    .filter(|_| is_const && ty.is_integer())
                    .and_then(Node::integer)
                    .map(|value| Value::Scalar(self.terms().constant(value)));
                let value =
                    constant.or_else(|| initializer.map(|value| self.value(value))).unwrap_or(Value::Scalar(ZERO));
                Place::Local(self.new_cell(value, is_const))
            }
        };
        self.variables.insert(variable, place);
    }

    /// Runs both arms, unless the condition is constant, and merges what they did.
    pub(super) fn branch(
        &mut self,
        condition: Term,
        node: Node<'u>,
        then: Arm<'_, 'u>,
        otherwise: Arm<'_, 'u>,
    ) -> Flow<'u> {
        let (Some(before), None) = (self.at, self.trace.terms.value(condition)) else {
            return if condition == ZERO { otherwise(self) } else { then(self) };
        };
        let (outer, first_event, negated) = (self.guard, self.trace.events.len(), self.terms().not(condition));
        let mut run_arm = |term: Term, arm: Arm<'_, 'u>| {
            let (mark, entry) = (self.cells.mark(), self.trace.events.len());
            self.event_after([before], Event::Branch { term, bypasses: Reach::Nothing });
            let guard = self.push_guard(term, node, Reason::Branch);
            let flow = arm(self);
            self.guard = outer;
            (flow, self.cells.undo(mark), entry, self.at, self.reach_since(entry), guard)
        };
        let (yes, yes_writes, yes_entry, yes_end, yes_reach, yes_guard) = run_arm(condition, then);
        let (no, no_writes, no_entry, no_end, no_reach, no_guard) = run_arm(negated, otherwise);

        if self.trace.events.len() == first_event + 2
            && yes_end.is_some()
            && no_end.is_some()
            && yes.stays == ONE
            && no.stays == ONE
        {
            self.trace.events.truncate(first_event);
            self.trace.events[before].1.retain(|next| *next < first_event);
            self.at = Some(before);
        } else {
            self.trace.events[yes_entry].0 = Event::Branch {
                term: condition,
                bypasses: if no_reach > yes_reach && no_end.is_some() { no_reach } else { Reach::Nothing },
            };
            self.trace.events[no_entry].0 = Event::Branch {
                term: negated,
                bypasses: if yes_reach > no_reach && yes_end.is_some() { yes_reach } else { Reach::Nothing },
            };
            if let Some(across) =
                self.event_after(yes_end.filter(|_| yes_reach.max(no_reach) < Reach::Inner), Event::OtherArm(condition))
            {
                let successors = self.trace.events[no_entry].1.clone();
                self.trace.events[across].1 = successors;
            }
            self.event_after(yes_end.into_iter().chain(no_end), Event::Pass);
        }
        // Threads that wait in an arm and then leave are matched by the others at a later barrier.
        let is_balanced = yes_reach >= Reach::Inner && (no_reach >= Reach::Inner || yes_end.is_none())
            || no_reach >= Reach::Inner && no_end.is_none();
        if is_balanced {
            [yes_guard, no_guard]
                .into_iter()
                .for_each(|guard| self.trace.guards[guard].reason = Reason::BalancedBranch);
        }
        self.merge(condition, (yes_writes, yes_end.is_some()), (no_writes, no_end.is_some()));
        let left = yes.left.or(no.left).map(|(reason, cause)| {
            (
                if is_balanced { Reason::BalancedBranch } else { reason },
                cause.filter(|_| !self.trace.terms.traits(condition).varies).or(Some(node)),
            )
        });
        Flow { stays: self.terms().select(condition, yes.stays, no.stays), left }
    }

    /// Each arm is its writes, and whether control comes out of its end.
    fn merge(
        &mut self,
        condition: Term,
        (yes, yes_ends): (Vec<(Cell, Value<'u>)>, bool),
        (no, no_ends): (Vec<(Cell, Value<'u>)>, bool),
    ) {
        self.steps = self.steps.saturating_add(((yes.len() + no.len()) / WRITES_PER_STEP) as u32);
        let [in_yes, in_no] = [&yes, &no].map(|writes| writes.iter().copied().collect::<FxHashMap<_, _>>());
        for &(cell, value) in yes.iter().filter(|_| !yes_ends).chain(no.iter().filter(|_| !no_ends)) {
            let from = self.join(condition, value);
            if let Some(open) = self.open_loops.last_mut() {
                let earlier = open.escaped.entry(cell).or_insert(from);
                *earlier = self.trace.terms.binary(Op::Join, *earlier, from);
            }
        }
        for &(cell, _) in yes.iter().chain(no.iter().filter(|(cell, _)| !in_yes.contains_key(cell))) {
            let before = self.cells.current(cell);
            let (a, b) = (*in_yes.get(&cell).unwrap_or(&before), *in_no.get(&cell).unwrap_or(&before));
            let merged = if yes_ends && no_ends {
                self.choose(condition, a, b)
            } else if yes_ends {
                a
            } else {
                b
            };
            self.set(cell, merged);
        }
    }

    /// Records that some threads may leave the loops around here, which decides who runs their next iterations.
    fn note_exit(&mut self, node: Node<'u>, reason: Reason) {
        let Some(open) = self.open_loops.last().filter(|open| open.frames == self.frames.len()) else { return };
        let (index, outer, guard) = (open.index, open.guard, self.guard);
        let leaves = self.condition_since(outer);
        let (stays, cause) = (
            self.terms().not(leaves),
            guard.filter(|_| guard != outer).map_or(node, |guard| self.trace.guards[guard].node),
        );
        let exit = self.push_guard(stays, cause, reason);
        self.trace.loops[index].exits.push(exit);
        self.guard = guard;
    }

    fn jump(&mut self, node: Node<'u>) -> Flow<'u> {
        let is_break = node.kind() == Kind::Break;
        // A `break` in a switch only ends a case, and cases are run one at a time anyway.
        if self.open_loops.last().is_none_or(|open| open.frames != self.frames.len() || is_break && open.switches > 0) {
            return self.plainly(|_| ());
        }
        if is_break {
            self.note_exit(node, Reason::Jump);
        }
        let at = self.at.take();
        self.open_loops
            .last_mut()
            .into_iter()
            .for_each(|open| if is_break { open.breaks.extend(at) } else { open.continues.extend(at) });
        Flow { stays: ZERO, left: Some((Reason::Jump, None)) }
    }

    fn switch(&mut self, node: Node<'u>) -> Flow<'u> {
        let (Some(subject), Some(body)) = (node.operands().next(), node.children().last()) else {
            return self.plainly(|_| ());
        };
        let (value, statements) = (self.term(subject), body.children().collect::<Vec<_>>());
        let is_label = |node: &Node<'u>| matches!(node.kind(), Kind::Case | Kind::Default);
        let mut cases = Vec::new();
        for (index, first) in statements.iter().enumerate().filter(|(_, statement)| is_label(statement)) {
            let labels: Vec<_> =
                std::iter::successors(Some(*first), |label| label.children().last()).take_while(is_label).collect();
            let test = labels.iter().try_fold(ZERO, |any, label| {
                let wanted =
                    self.terms().constant(label.children().next().filter(|_| label.kind() == Kind::Case)?.integer()?);
                let equal = self.terms().binary(Op::Equal, value, wanted);
                Some(self.terms().or(any, equal))
            });
            let ends = |statement: &Node<'u>| {
                std::iter::successors(Some(*statement), |inner| {
                    inner.children().last().filter(|_| is_label(inner) || inner.kind() == Kind::Block)
                })
                .any(|inner| inner.kind() == Kind::Break)
            };
            let length = statements[index..].iter().position(ends).map_or(statements.len() - index, |last| last + 1);
            cases.push((test, &statements[index..index + length]));
        }
        cases.sort_by_key(|(test, _)| test.is_none());
        self.open_loops.last_mut().into_iter().for_each(|open| open.switches += 1);
        let flow = self.cases(subject, &cases);
        self.open_loops.last_mut().into_iter().for_each(|open| open.switches -= 1);
        flow
    }

    fn cases(&mut self, subject: Node<'u>, cases: &[(Option<Term>, &[Node<'u>])]) -> Flow<'u> {
        let Some(((test, statements), rest)) = cases.split_first() else { return self.plainly(|_| ()) };
        self.branch(test.unwrap_or(ONE), subject, &mut |run| run.sequence(statements.iter().copied()), &mut |run| {
            run.cases(subject, rest)
        })
    }

    fn run_loop(&mut self, node: Node<'u>, view: Loop<'u>) -> Flow<'u> {
        let is_do = node.kind() == Kind::Do;
        // `do { ... } while (0)` only wraps a macro's statements.
        if is_do
            && view.condition.and_then(Node::integer) == Some(0)
            && !view.body.descendants().any(|inner| matches!(inner.kind(), Kind::Break | Kind::Continue))
        {
            return self.statement(view.body);
        }
        match (node.kind(), node.children().next().and_then(Node::decl)) {
            (Kind::RangeFor, Some(element)) => {
                let from = self.terms().unknown(Source::Untracked, ZERO);
                self.variables.insert(element, Place::Memory(from));
            }
            _ => _ = self.sequence(view.init),
        }
        let (index, outer, mark) = (self.trace.loops.len(), self.guard, self.cells.mark());
        let Some(head) = self.event(Event::Pass) else { return self.plainly(|_| ()) };
        self.trace.loops.push(LoopInfo {
            outer: self.open_loops.last().map(|open| open.index),
            guard: None,
            reach: Reach::Nothing,
            exits: Vec::new(),
        });
        let (carried, escaped, breaks, continues) = Default::default();
        self.open_loops.push(OpenLoop {
            index,
            carried,
            escaped,
            breaks,
            continues,
            guard: outer,
            frames: self.frames.len(),
            switches: 0,
        });

        // A `do` loop is guarded by what its condition was at the end of the iteration before.
        let mut test = match view.condition {
            Some(_) if is_do => self.trace.terms.carry(self.open_loops.len() - 1, ONE),
            Some(condition) => self.term(condition),
            None => ONE,
        };
        // A loop is taken to run at least once, unless its condition itself touches shared memory or waits.
        let tested = self.at.filter(|_| self.trace.events.len() > head + 1);
        self.trace.loops[index].guard = Some(self.push_guard(test, view.condition.unwrap_or(node), Reason::Loop));
        let guard = self.guard;
        self.open_loops.last_mut().into_iter().for_each(|open| open.guard = guard);
        self.statement(view.body);
        let continues = self.open_loops.last_mut().map(|open| std::mem::take(&mut open.continues)).unwrap_or_default();
        self.event_after(self.at.into_iter().chain(continues), Event::Pass);
        self.sequence(view.step);
        if let Some(condition) = view.condition.filter(|_| is_do) {
            let next = self.term(condition);
            self.terms().set_next(test, next);
            test = next;
        }
        let end = self.at;
        if let Some(repeat) = self.event(Event::Repeat(index)) {
            self.trace.events[repeat].1.push(head);
        }
        self.guard = outer;
        self.trace.loops[index].reach = self.reach_since(head);
        let Some(open) = self.open_loops.pop() else { return self.plainly(|_| ()) };
        let can_end = test != ONE || node.kind() == Kind::RangeFor;
        self.event_after(
            tested.or(end).filter(|_| can_end).into_iter().chain(open.breaks.iter().copied()),
            Event::Pass,
        );
        self.close_loop(&open, mark, test)
    }

    /// Gives each variable of the loop its next value, and an unknown one after the loop if it changed.
    fn close_loop(&mut self, open: &OpenLoop<'u>, mark: super::memory::Mark, test: Term) -> Flow<'u> {
        let exits: Vec<_> = self.trace.loops[open.index].exits.iter().map(|&exit| self.trace.guards[exit]).collect();
        let trips = exits
            .iter()
            .filter(|exit| exit.reason == Reason::Jump)
            .fold(test, |all, exit| self.terms().binary(Op::Join, all, exit.term));
        let last: Vec<_> = open.carried.iter().map(|(cell, ..)| self.cells.current(*cell)).collect();
        self.cells.undo(mark);
        open.carried.iter().for_each(|(cell, before, _)| self.cells.leave_loop(*cell, *before));
        for (&(cell, before, first), last) in open.carried.iter().zip(last) {
            let escaped = open.escaped.get(&cell).copied();
            let is_unchanged = last == first && escaped.is_none();
            let next = match (last.term(), escaped) {
                (Some(next), None) if last.is_like(first) => next,
                _ => {
                    let from = self.join(escaped.unwrap_or(ZERO), last);
                    self.terms().unknown(if last.is_like(first) { Source::Derived } else { Source::Untracked }, from)
                }
            };
            first
                .term()
                .filter(|_| first != before)
                .into_iter()
                .for_each(|variable| self.trace.terms.set_next(variable, next));
            if !is_unchanged {
                let from = self.terms().binary(Op::Join, next, trips);
                let after = self.terms().unknown(Source::Derived, from);
                self.set(
                    cell,
                    if last.is_like(first) && last.term().is_some() {
                        last.with_term(after)
                    } else {
                        Value::Scalar(after)
                    },
                );
            }
        }
        let Some(returned) = exits.iter().find(|exit| exit.reason == Reason::Return) else {
            return self.plainly(|_| ());
        };
        Flow {
            stays: self.terms().unknown(Source::Input, returned.term),
            left: Some((Reason::Return, Some(returned.node))),
        }
    }

    fn assembly(&mut self, node: Node<'u>) {
        let text = Assembly::of(node);
        let loads_matrix = text.mentions("ldmatrix");
        let from = node.operands().filter(|operand| operand.kind() == Kind::Implicit).fold(ZERO, |all, input| {
            let value = self.value(input);
            if let (true, Value::Pointer(row), Some(element)) = (loads_matrix, value, input.ty().pointee()) {
                self.event(Event::Sync(Reach::Warp));
                self.access(node, element, row, AccessKind::Read, ZERO);
            }
            self.join(all, value)
        });
        for output in node.operands().filter(|operand| operand.kind() != Kind::Implicit) {
            let (place, value) = (self.place(output), self.unknown(output.ty(), Source::Untracked, from));
            self.assign(place, value);
        }
        if text.synchronizes() {
            self.event(Event::Sync(Reach::Block));
        } else if text.mentions(".sync") {
            self.event(Event::Sync(Reach::Warp));
        }
    }
}
