//! Statements: all of C++'s control flow as jumps and two-way branches.

use super::{Builder, Destination, Label};
use crate::ir::Operand;
use crate::ir::assembly::Assembly;
use crate::ir::{BinaryOp, Callee, Instruction, Sort, UnaryOp, ValueId};
use crate::syntax::ast::{Decl, If, Kind, Loop, Node};

impl<'u> Builder<'_, 'u> {
    pub(super) fn statement(&mut self, node: Node<'u>) {
        let outer_temporaries = self.temporary_owners.len();
        self.statement_by_kind(node);
        self.destroy_temporary_owners(outer_temporaries);
    }

    fn statement_by_kind(&mut self, node: Node<'u>) {
        match node.kind() {
            Kind::Block => {
                let alive = self.to_destroy.len();
                node.children().for_each(|child| self.statement(child));
                self.destroy_down_to(alive, node);
                self.to_destroy.truncate(alive);
            }
            Kind::DeclStatement | Kind::OtherStatement => node.children().for_each(|child| self.statement(child)),
            Kind::Variable => self.variable(node),
            Kind::OtherDecl => self.structured_binding(node),
            Kind::If => self.if_statement(node),
            Kind::For | Kind::While => self.while_loop(node),
            Kind::Do => self.do_loop(node),
            Kind::RangeFor => self.range_loop(node),
            Kind::Switch => self.switch(node),
            Kind::Case | Kind::Default | Kind::Label => {
                let label = self.cases.get(&node).copied().unwrap_or_else(|| self.named_label(node.name()));
                self.place(label);
                node.children().last().into_iter().for_each(|inner| self.statement(inner));
            }
            Kind::Goto => {
                let label = self.named_label(node.children().next().map(Node::name).unwrap_or_default());
                self.jump(label);
            }
            Kind::Break => self.leave(self.on_break, node),
            Kind::Continue => self.leave(self.on_continue, node),
            Kind::Return => {
                node.operands().for_each(|value| self.set_result(value));
                self.leave(Some(Destination { label: self.on_return, alive: 0 }), node);
            }
            // An exception ends the path that throws it, so handlers are never reached.
            Kind::Try => {
                self.emit(Instruction::Unsupported("it catches exceptions"), Sort::Bytes, node);
                node.children().take(1).for_each(|block| self.statement(block));
            }
            Kind::Asm => self.assembly(node),
            kind if kind.is_expression() => _ = self.expression(node),
            _ => {}
        }
    }

    fn named_label(&mut self, name: String) -> Label {
        let fresh = self.label();
        *self.named_labels.entry(name).or_insert(fresh)
    }

    fn destination(&self, label: Label) -> Option<Destination> {
        Some(Destination { label, alive: self.to_destroy.len() })
    }

    fn leave(&mut self, destination: Option<Destination>, node: Node<'u>) {
        if let Some(destination) = destination {
            self.destroy_down_to(destination.alive, node);
            self.jump(destination.label);
        }
    }

    fn destroy_down_to(&mut self, alive: usize, node: Node<'u>) {
        for index in (alive..self.to_destroy.len()).rev() {
            let (slot, destructor) = self.to_destroy[index];
            let node = self.body.slots[slot.index()].variable.map_or(node, Decl::node);
            let this = Some(self.address_of(slot, node));
            let call = Instruction::Call { callee: Callee::Direct(destructor), this, arguments: Box::default() };
            self.emit(call, Sort::Bytes, node);
        }
    }

    pub(super) fn condition(&mut self, node: Node<'u>) -> ValueId {
        let value = self.value(node);
        self.convert(value, Sort::BOOL, node)
    }

    /// Lowers the variable of `while (int x = ...)` and its kin.
    fn condition_variable(&mut self, statement: Node<'u>) {
        statement.children().filter(|child| child.kind() == Kind::Variable).for_each(|child| self.variable(child));
    }

    fn if_statement(&mut self, node: Node<'u>) {
        let Some(parts) = If::cast(node) else { return };
        node.children().take_while(|child| *child != parts.condition).for_each(|child| self.statement(child));
        let (otherwise, end) = (self.label(), self.label());
        let condition = self.condition(parts.condition);
        self.branch(condition, otherwise, node);
        self.statement(parts.then);
        self.jump(end);
        self.place(otherwise);
        parts.otherwise.into_iter().for_each(|arm| self.statement(arm));
        self.place(end);
    }

    pub(super) fn loop_body(&mut self, body: Node<'u>, next: Label, end: Label) {
        let outer = (self.on_break, self.on_continue);
        (self.on_break, self.on_continue) = (self.destination(end), self.destination(next));
        self.statement(body);
        (self.on_break, self.on_continue) = outer;
        self.place(next);
    }

    fn while_loop(&mut self, node: Node<'u>) {
        let Some(parts) = Loop::cast(node) else { return };
        let (start, next, end) = (self.label(), self.label(), self.label());
        parts.init.into_iter().for_each(|init| self.statement(init));
        self.place(start);
        self.condition_variable(node);
        if let Some(condition) = parts.condition {
            let condition = self.condition(condition);
            self.branch(condition, end, node);
        }
        self.loop_body(parts.body, next, end);
        parts.step.into_iter().for_each(|step| self.statement(step));
        self.jump(start);
        self.place(end);
    }

    fn do_loop(&mut self, node: Node<'u>) {
        let Some(parts) = Loop::cast(node) else { return };
        let (start, next, end) = (self.label(), self.label(), self.label());
        self.place(start);
        self.loop_body(parts.body, next, end);
        // `do { ... } while (0)` wraps a macro, and is no loop.
        if let Some(condition) = parts.condition.filter(|condition| condition.integer() != Some(0)) {
            let condition = self.condition(condition);
            self.branch(condition, end, node);
            self.jump(start);
        }
        self.place(end);
    }

    fn switch(&mut self, node: Node<'u>) {
        let (Some(subject), Some(body)) = (node.operands().next(), node.children().last()) else { return };
        self.condition_variable(node);
        let value = self.value(subject);
        let end = self.label();
        let mut fallback = end;
        let own = body.descendants_where(|inner| inner.kind() != Kind::Switch && !inner.kind().is_expression());
        for case in own.filter(|inner| matches!(inner.kind(), Kind::Case | Kind::Default)) {
            let label = self.label();
            self.cases.insert(case, label);
            let (Kind::Case, Some(constant)) = (case.kind(), case.children().next()) else {
                fallback = label;
                continue;
            };
            let matches = self.matches_case(value, case, constant, subject);
            let differs = self.emit(Instruction::Unary(UnaryOp::Not, matches), Sort::BOOL, subject);
            self.branch(differs, label, node);
        }
        self.jump(fallback);
        let outer = self.on_break;
        self.on_break = self.destination(end);
        self.statement(body);
        self.on_break = outer;
        self.place(end);
    }

    /// Whether a value is that of a case, or lies in the range of `case 1 ... 3`.
    fn matches_case(&mut self, value: ValueId, case: Node<'u>, first: Node<'u>, subject: Node<'u>) -> ValueId {
        let sort = self.sort_of(value);
        let least = self.constant(first.integer().unwrap_or(0), sort, case);
        let Some(last) = case.children().nth(1).filter(|_| case.children().count() == 3) else {
            return self.emit(Instruction::Binary(BinaryOp::Equal, value, least), Sort::BOOL, subject);
        };
        let greatest = self.constant(last.integer().unwrap_or(0), sort, case);
        let raised = self.emit(Instruction::Binary(BinaryOp::Max, value, least), sort, subject);
        let clamped = self.emit(Instruction::Binary(BinaryOp::Min, raised, greatest), sort, subject);
        self.emit(Instruction::Binary(BinaryOp::Equal, value, clamped), Sort::BOOL, subject)
    }

    fn assembly(&mut self, node: Node<'u>) {
        let assembly = Assembly::parse(node.spelled_onward());
        let mut operands = Vec::new();
        for (index, operand) in node.operands().enumerate() {
            let layout = self.layouts.of(operand.ty());
            let value = if index < assembly.outputs { self.place_of(operand) } else { self.value(operand) };
            operands.push(Operand { value, sort: layout.sort, bytes: layout.bytes });
        }
        self.emit(Instruction::Assembly(Box::new(assembly), operands.into()), Sort::Bytes, node);
    }
}
