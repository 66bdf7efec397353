//! Integers in the words of a kernel's source, for the assumptions of its proofs.

use super::Prover;
use crate::analysis::encode::{Scaling, View};
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Expr, Term};
use crate::ir::BinaryOp;
use gpu_model::logic::{Atom, Definition, Function, Int, Logic};
use rustc_hash::FxHashMap;

/// The atoms that a reader knows by a name: arguments, sizes of the launch, and inputs of the host.
#[derive(Default)]
pub(super) struct Names {
    atoms: FxHashMap<Atom, String>,
    named_inputs: usize,
    /// What follows the index in the text of each function that scales one, such as `/ scale`.
    scalings: FxHashMap<Function, String>,
}

impl Names {
    pub(super) fn learn<'p, 'u>(&mut self, prover: &mut Prover<'_, 'p, 'u>, kernel: &KernelModel<'p, 'u>) {
        let encoder = &mut prover.encoder;
        let mut named: Vec<(Int, String)> = Vec::new();
        if self.named_inputs == 0 {
            for (name, argument) in kernel.named_arguments() {
                if kernel.program.terms.sort(argument).is_integer() {
                    named.push((encoder.value(argument, View::FIRST), name));
                }
            }
            named.extend(
                fields_passed(kernel).into_iter().map(|(name, field)| (encoder.value(field, View::FIRST), name)),
            );
            for (vector, extents) in [("gridDim", kernel.launch.grid), ("blockDim", kernel.launch.block)] {
                let axes = extents.into_iter().zip(["x", "y", "z"]);
                named.extend(axes.map(|(extent, axis)| (encoder.extent(extent), format!("{vector}.{axis}"))));
            }
        }
        let inputs = &encoder.inputs[self.named_inputs..];
        named.extend(inputs.iter().filter_map(|(input, variable)| Some((*variable, kernel.name_of(*input)?))));
        self.named_inputs = encoder.inputs.len();
        for (integer, name) in named {
            if let Some(atom) = encoder.logic.as_atom(integer) {
                self.atoms.entry(atom).or_insert(name);
            }
        }
    }

    /// Learns the scaled indices in an integer.
    pub(super) fn learn_scalings(&mut self, logic: &Logic, kernel: &KernelModel<'_, '_>, integer: Int) {
        let program = kernel.program;
        for atom in logic.polynomial(integer).atoms() {
            if let Definition::Application(function @ Function::Rising(term), _) = *logic.definition(atom)
                && let Some(Scaling { op, scale, .. }) = Scaling::of(&program.terms, Term::new(term as usize))
                && let Some(name) =
                    kernel.name_of(scale).or_else(|| program.terms.value(scale).map(|_| program.show(scale)))
            {
                self.scalings.insert(function, format!("{} {name}", if op == BinaryOp::Div { '/' } else { '*' }));
            }
        }
    }

    pub(super) fn text_of_atom(&self, logic: &Logic, atom: Atom) -> Option<String> {
        let bracketed = |operand| {
            Some(self.text_of(logic, operand)?).map(|text| if text.contains(' ') { format!("({text})") } else { text })
        };
        let operation = |symbol, a, b| Some(format!("({} {symbol} {})", bracketed(a)?, bracketed(b)?));
        match *logic.definition(atom) {
            _ if let Some(name) = self.atoms.get(&atom) => Some(name.clone()),
            Definition::Quotient(dividend, divisor) => operation("/", dividend, divisor),
            Definition::Remainder(dividend, divisor) => operation("%", dividend, divisor),
            Definition::Application(function, ref arguments) if let Some(scaling) = self.scalings.get(&function) => {
                Some(format!("int({} {scaling})", bracketed(arguments[0])?))
            }
            _ => {
                let [a, b] = logic.as_maximum(atom)?;
                Some(format!("max({}, {})", self.text_of(logic, a)?, self.text_of(logic, b)?))
            }
        }
    }

    pub(super) fn text_of(&self, logic: &Logic, integer: Int) -> Option<String> {
        let mut terms = logic.polynomial(integer).terms().to_vec();
        terms.sort_by_key(|(atoms, coefficient)| (*coefficient < 0, std::cmp::Reverse(atoms.len())));
        let mut text = String::new();
        for (atoms, coefficient) in terms {
            let number = (coefficient.abs() != 1 || atoms.is_empty()).then(|| Some(coefficient.abs().to_string()));
            let factors = number.into_iter().chain(atoms.iter().map(|atom| self.text_of_atom(logic, *atom)));
            text += match (coefficient < 0, text.is_empty()) {
                (false, true) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (true, false) => " - ",
            };
            text += &factors.collect::<Option<Vec<_>>>()?.join(" * ");
        }
        Some(if text.is_empty() { "0".to_owned() } else { text })
    }
}

/// The integers that the host has chosen among others and put into the structs that it passes, as `shape.width`.
fn fields_passed(kernel: &KernelModel<'_, '_>) -> Vec<(String, Term)> {
    let (terms, layouts) = (&kernel.program.terms, kernel.program.unit.layouts());
    let mut passed = Vec::new();
    for (parameter, argument) in kernel.parameters().zip(kernel.arguments) {
        let (mut record, mut fields) = (*argument, None);
        while let Expr::With { whole, offset, value, .. } = terms.expr(record) {
            let fields = fields.get_or_insert_with(|| parameter.ty().canonical().fields());
            // A later store hides an earlier one, so each field is taken once.
            let position = fields.iter().position(|field| layouts.offset(*field) == Some(offset.into()));
            if let Some(field) = position.map(|position| fields.remove(position))
                && field.ty().size() == Some(u64::from(terms.sort(value).bits()) / 8)
                && terms.sort(value).is_integer()
                && matches!(terms.expr(terms.bare(value)), Expr::Select(..))
            {
                passed.push((format!("{}.{}", parameter.name(), field.name()), value));
            }
            record = whole;
        }
    }
    passed
}
