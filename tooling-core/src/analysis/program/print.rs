//! A program as text, for `gpu-tidy dump`.

use super::{Action, Expr, ObjectKind, Program, Term};
use crate::ir::{BinaryOp, Sort, UnaryOp, arithmetic};
use std::fmt::Write;
use std::ops::Range;

/// Terms share their parts, so in full they can be exponentially long.
const MAX_DEPTH: usize = 9;

impl Program<'_> {
    pub fn show(&self, term: Term) -> String {
        self.show_within(term, MAX_DEPTH)
    }

    fn show_within(&self, term: Term, depth: usize) -> String {
        let show = |operand| if depth == 0 { "...".to_owned() } else { self.show_within(operand, depth - 1) };
        let sort = self.terms.sort(term);
        if let Some(name) = self.name_of(term) {
            return name;
        }
        match self.terms.expr(term) {
            Expr::Constant(bits) if sort == Sort::Float => arithmetic::to_float(bits).to_string(),
            Expr::Constant(value) => sort.exact(value).to_string(),
            Expr::Undefined => "undefined".to_owned(),
            Expr::Parameter(_) | Expr::Unknown(_) => "unknown".to_owned(),
            Expr::Lost(_) => "lost".to_owned(),
            Expr::Thread(axis) => format!("threadIdx.{}", ["x", "y", "z"][usize::from(axis)]),
            Expr::Block(axis) => format!("blockIdx.{}", ["x", "y", "z"][usize::from(axis)]),
            Expr::Address(object) => match self.object(object).kind {
                ObjectKind::Allocation(_, site) => format!("allocation at line {}", site.node.location().line),
                ObjectKind::Function(function) => function.name().to_owned(),
                kind => format!("&{}", kind.variable().map_or("object", |variable| variable.name())),
            },
            Expr::Unary(UnaryOp::Not, operand) => format!("!{}", show(operand)),
            Expr::Unary(op, operand) => format!("{}({})", format!("{op:?}").to_lowercase(), show(operand)),
            Expr::Binary(op, a, b) => match symbol(op) {
                Some(symbol) => format!("({} {symbol} {})", show(a), show(b)),
                None => format!("{}({}, {})", format!("{op:?}").to_lowercase(), show(a), show(b)),
            },
            Expr::Convert(operand) => format!("{sort}({})", self.show_within(operand, depth)),
            Expr::Select(test, a, b) => format!("({} ? {} : {})", show(test), show(a), show(b)),
            Expr::With { .. } => "record".to_owned(),
            Expr::Part { whole, offset, .. } => format!("{}@{offset}", show(whole)),
            Expr::Pointee(pointer) => format!("*{}", show(pointer)),
            Expr::Opaque(_, Term::FALSE, only) => format!("f({})", show(only)),
            Expr::Opaque(_, a, b) => format!("f({}, {})", show(a), show(b)),
            Expr::Property(property, of, _) => format!("{property:?}({})", show(of)),
            Expr::Carried(id, index) => format!("loop{}.{index}", id.index()),
            Expr::Final(_, value) => format!("final({})", show(value)),
            Expr::Outcome(event) => format!("#{}", event.index()),
        }
    }

    fn show_all(&self, terms: &[Term]) -> String {
        terms.iter().map(|term| self.show(*term)).collect::<Vec<_>>().join(", ")
    }

    fn show_action(&self, action: &Action<'_>) -> String {
        match action {
            Action::Access(access) => {
                format!("{:?} {} bytes at {}", access.kind, self.show(access.bytes), self.show(access.address))
            }
            Action::Escape { address, .. } => format!("Escape {}", self.show(*address)),
            Action::Barrier { reach, .. } => format!("Barrier {reach:?}"),
            Action::Exchange(exchange) => format!("Exchange {:?}", exchange.kind),
            Action::Collective(_) => "Collective".to_owned(),
            Action::WholeWarp => "Whole warp".to_owned(),
            Action::Signal(signal) => {
                format!("{:?} {}", signal.kind, self.show_all(&[signal.barrier, signal.count, signal.bytes]))
            }
            Action::ProxyFence => "Proxy fence".to_owned(),
            Action::CommitCopies(_) => "Commit copies".to_owned(),
            Action::WaitForCopies(_, batches) => format!("Wait for copies {batches:?}"),
            Action::Exit => "Exit".to_owned(),
            Action::Loop(id) => {
                let variables =
                    self.loop_at(*id).carried.iter().filter(|carried| self.terms.sort(carried.term) != Sort::Float);
                let moves = variables.map(|carried| {
                    format!(
                        ", {} from {} to {}",
                        self.show(carried.term),
                        self.show(carried.initial),
                        self.show(carried.next)
                    )
                });
                format!("Loop {}{}", id.index(), moves.collect::<String>())
            }
            Action::Call(call) => format!("Call {}({})", call.name(), self.show_all(&call.arguments)),
            Action::Launch(launch) => format!(
                "Launch {}<<<({}), ({}), {}>>>({})",
                launch.kernel.map_or_else(|| "unknown".to_owned(), |kernel| kernel.display_name()),
                self.show_all(&launch.grid),
                self.show_all(&launch.block),
                self.show_all(&[launch.shared_bytes, launch.stream]),
                self.show_all(&launch.arguments)
            ),
        }
    }

    pub(in crate::analysis) fn show_events(&self, events: Range<usize>) -> String {
        let mut text = String::new();
        for index in events {
            let event = &self.events[index];
            let indent = "  ".repeat(self.loops_around(event.site).count() + 1);
            let _ = write!(
                text,
                "{indent}#{index} line {}: {}",
                event.site.node.location().line,
                self.show_action(&event.action)
            );
            let mut tests: Vec<_> = self.tests(event.site.path).map(|path| self.show(path.test)).collect();
            tests.reverse();
            let _ = if tests.is_empty() { writeln!(text) } else { writeln!(text, " if {}", tests.join(" and ")) };
        }
        text
    }
}

fn symbol(op: BinaryOp) -> Option<&'static str> {
    Some(match op {
        BinaryOp::Add | BinaryOp::Offset => "+",
        BinaryOp::Sub => "-",
        BinaryOp::Mul => "*",
        BinaryOp::Div => "/",
        BinaryOp::Rem => "%",
        BinaryOp::Shl => "<<",
        BinaryOp::Shr => ">>",
        BinaryOp::And => "&",
        BinaryOp::Or => "|",
        BinaryOp::Xor => "^",
        BinaryOp::Less => "<",
        BinaryOp::Equal => "==",
        _ => return None,
    })
}
