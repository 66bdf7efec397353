//! The settings' `Requires`, as terms over the arguments of one call.
//!
//! Each condition is noted as an obligation of the caller, and then assumed, as an assertion at the top of the function
//! would be. `size(out) >= n` on a buffer whose size is unknown states that size.

use super::Builder;
use crate::analysis::program::{Expr, Requirement, StatedSize, Term};
use crate::ir::{BinaryOp, Sort};
use crate::syntax::ast::{Decl, Node, Type};
use gpu_model::effects::precondition::{Condition, Expression};

/// One call of a function that has preconditions.
#[derive(Clone, Copy)]
struct Entry<'a, 'u> {
    function: Decl<'u>,
    arguments: &'a [Term],
}

impl<'u> Builder<'_, 'u> {
    /// `node` is the call, or the function's name where it has none.
    pub(super) fn require(&mut self, function: Decl<'u>, arguments: &[Term], node: Node<'u>) {
        let all = self.program.unit.analyses().preconditions.borrow();
        let name = function.name();
        let is_named =
            |declared: &str| declared == name || declared.ends_with(name) && declared == function.qualified_name();
        let function = function.definition().and_then(Node::decl).unwrap_or(function);
        for precondition in all.iter().filter(|precondition| is_named(&precondition.function)) {
            if let Err(why) = self.require_one(Entry { function, arguments }, &precondition.condition, node) {
                self.gap(
                    format!("the settings require '{}' of '{name}', but {why}", precondition.condition.text),
                    node,
                );
            }
        }
    }

    fn require_one(&mut self, entry: Entry<'_, 'u>, condition: &Condition, node: Node<'u>) -> Result<(), String> {
        let site = self.site(node);
        let mut requirement = Requirement {
            site,
            function: entry.function,
            text: condition.text.clone(),
            holds: None,
            is_of_library: false,
        };
        if let Expression::Binary(operator @ (">=" | "==" | "<="), operands) = &condition.expression
            && let ([Expression::Size(name), count], ">=" | "==") | ([count, Expression::Size(name)], "<=" | "==") =
                (&**operands, *operator)
            && let (pointer, element) = self.pointer_named(entry, name, node)?
            && self.bytes_left(pointer).is_none()
        {
            let (count, element) = (self.evaluate(entry, count, node)?, self.number(element));
            let bytes = self.program.terms.binary(BinaryOp::Mul, count, element);
            self.program.stated_sizes.push(StatedSize { pointer, bytes, path: site.path });
            self.program.requirements.push(requirement);
            return Ok(());
        }
        let value = self.evaluate(entry, &condition.expression, node)?;
        let holds = self.program.terms.convert(value, Sort::BOOL);
        requirement.holds = Some(holds);
        self.program.requirements.push(requirement);
        // Assuming what is false would prove anything.
        if holds == Term::FALSE {
            return Err("a call breaks that".to_owned());
        }
        self.assume(holds, node);
        Ok(())
    }

    /// A parameter, or a field of one, with its type.
    fn value_named(&mut self, entry: Entry<'_, 'u>, name: &str, node: Node<'u>) -> Result<(Term, Type<'u>), String> {
        let missing = || format!("it has no parameter '{name}'");
        let mut parts = name.split('.');
        let first = parts.next();
        let mut parameters = entry.function.parameters().zip(entry.arguments);
        let (parameter, &argument) =
            parameters.find(|(parameter, _)| Some(parameter.name()) == first).ok_or_else(missing)?;
        let layouts = self.program.unit.layouts();
        let (mut value, mut ty) = (argument, parameter.ty());
        if let Some(referenced) = ty.pointee().filter(|_| ty.is_reference()) {
            let layout = layouts.of(referenced);
            (value, ty) = (self.load(value, layout.bytes, layout.sort, false, node), referenced);
        }
        for part in parts {
            let field = ty.fields().into_iter().find(|field| field.name() == part).ok_or_else(missing)?;
            let (offset, layout) =
                (field.cursor().field_offset_in_bits().ok_or_else(missing)? / 8, layouts.of(field.ty()));
            (value, ty) = (self.program.terms.part(value, offset as u32, layout.bytes as u32, layout.sort), field.ty());
        }
        Ok((value, ty))
    }

    /// A pointer, and the size of its elements.
    fn pointer_named(&mut self, entry: Entry<'_, 'u>, name: &str, node: Node<'u>) -> Result<(Term, i64), String> {
        let (pointer, ty) = self.value_named(entry, name, node)?;
        let element = ty.pointee().or_else(|| ty.element()).ok_or_else(|| format!("'{name}' is no pointer"))?;
        Ok((pointer, element.size().unwrap_or(1).max(1) as i64))
    }

    /// The bytes from a pointer to the end of its buffer, if that is known or was stated for a caller.
    fn bytes_left(&mut self, pointer: Term) -> Option<Term> {
        let root = self.program.root(pointer)?;
        let allocated = self.program.object_at(root).and_then(|object| self.program.object(object).bytes);
        let (start, bytes) =
            allocated.map(|bytes| (root, bytes)).or_else(|| self.program.stated_size(root, self.path?))?;
        let terms = &mut self.program.terms;
        let (mut left, mut moved) = (terms.convert(bytes, Sort::LONG), pointer);
        while moved != start {
            let Expr::Binary(BinaryOp::Offset, base, offset) = terms.expr(moved) else { return None };
            (left, moved) = (terms.binary(BinaryOp::Sub, left, offset), base);
        }
        Some(left)
    }

    /// All arithmetic has 64 bits and a sign.
    fn evaluate(&mut self, entry: Entry<'_, 'u>, expression: &Expression, node: Node<'u>) -> Result<Term, String> {
        let value = match expression {
            Expression::Number(value) => self.number(*value),
            Expression::Name(name) if let Some((vector @ ("gridDim" | "blockDim"), axis)) = name.split_once('.') => {
                let (grid, block) = self.extents.ok_or_else(|| format!("only device code has {vector}"))?;
                let axis = ["x", "y", "z"]
                    .iter()
                    .position(|known| *known == axis)
                    .ok_or_else(|| format!("there is no {name}"))?;
                if vector == "gridDim" { grid[axis] } else { block[axis] }
            }
            Expression::Name(name) => match self.value_named(entry, name, node)?.0 {
                value if matches!(self.program.terms.sort(value), Sort::Float | Sort::Bytes) => {
                    return Err(format!("'{name}' is no integer"));
                }
                value => value,
            },
            Expression::Size(name) => {
                let (pointer, element) = self.pointer_named(entry, name, node)?;
                let bytes = self
                    .bytes_left(pointer)
                    .ok_or_else(|| format!("an unknown size can only be stated as size({name}) >= COUNT"))?;
                let element = self.number(element);
                self.program.terms.binary(BinaryOp::Div, bytes, element)
            }
            Expression::Binary(operator, operands) => {
                let (left, right) =
                    (self.evaluate(entry, &operands[0], node)?, self.evaluate(entry, &operands[1], node)?);
                self.apply_operator(operator, left, right)
            }
        };
        Ok(self.program.terms.convert(value, Sort::LONG))
    }

    fn apply_operator(&mut self, operator: &str, left: Term, right: Term) -> Term {
        let terms = &mut self.program.terms;
        let (op, operands, is_negated) = match operator {
            "+" => (BinaryOp::Add, [left, right], false),
            "-" => (BinaryOp::Sub, [left, right], false),
            "*" => (BinaryOp::Mul, [left, right], false),
            "/" => (BinaryOp::Div, [left, right], false),
            "%" => (BinaryOp::Rem, [left, right], false),
            "==" | "!=" => (BinaryOp::Equal, [left, right], operator == "!="),
            "<" | ">=" => (BinaryOp::Less, [left, right], operator == ">="),
            ">" | "<=" => (BinaryOp::Less, [right, left], operator == "<="),
            "&&" => (BinaryOp::And, [left, right].map(|operand| terms.convert(operand, Sort::BOOL)), false),
            _ => {
                let [left, right] = [left, right].map(|operand| terms.convert(operand, Sort::BOOL));
                (BinaryOp::And, [left, right].map(|operand| terms.not(operand)), true)
            }
        };
        let result = terms.binary(op, operands[0], operands[1]);
        if is_negated { terms.not(result) } else { result }
    }
}
