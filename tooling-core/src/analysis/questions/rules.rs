//! Does a condition that a team's check states hold at some accesses?
//!
//! Its violation is the path condition of an access together with the condition's opposite. For `offset % 16 == 0` at
//! `v[t]`, the solver finds thread 1. That thread's address and path condition are then evaluated, to confirm the breach.

use crate::analysis::encode::{ThreadId, View};
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Action, EventId, Influence, Term};
use crate::analysis::prove::{Prover, Suspect};
use crate::analysis::search::Inputs;
use crate::analysis::verdict::{Answer, Fault, Reason};
use crate::analysis::witness::{Witness, witnessed};
use crate::base::confidence::Confidence;
use crate::syntax::ast::Node;
use gpu_model::effects::precondition::{Condition, Expression};
use gpu_model::logic::{Int, Logic};
use std::collections::BTreeMap;

const AXES: [&str; 3] = ["x", "y", "z"];

/// An access at which a required condition fails.
#[non_exhaustive]
pub struct Breach<'u> {
    /// The expression that makes the access.
    pub node: Node<'u>,
    /// The inputs under which it fails, with the names that the condition may use.
    pub values: BTreeMap<String, i64>,
    witness: Witness<'u>,
}

witnessed!(Breach, node);

impl Breach<'_> {
    pub(crate) fn confidence(&self) -> Confidence {
        self.witness.confidence
    }
}

/// The value of an expression, where a test is 1 or 0. Constants give a constant.
fn value_of(expression: &Expression, names: &BTreeMap<String, Int>, logic: &mut Logic) -> Result<Int, String> {
    let (operator, operands) = match expression {
        Expression::Number(number) => return Ok(logic.constant((*number).into())),
        Expression::Name(name) => return names.get(name).copied().ok_or(format!("the kernel has no integer '{name}'")),
        Expression::Size(_) => return Err("it cannot use size()".to_owned()),
        Expression::Binary(operator, operands) => (*operator, operands),
    };
    let (a, b) = (value_of(&operands[0], names, logic)?, value_of(&operands[1], names, logic)?);
    let holds = match operator {
        "+" => return Ok(logic.add(a, b)),
        "-" => return Ok(logic.subtract(a, b)),
        "*" => return Ok(logic.multiply(a, b)),
        "/" => return Ok(logic.divide(a, b).0),
        "%" => return Ok(logic.divide(a, b).1),
        "==" => logic.equal(a, b),
        "!=" => logic.differ([(a, b)]),
        "<" => logic.less(a, b),
        ">" => logic.less(b, a),
        "<=" => logic.at_most(a, b),
        ">=" => logic.at_most(b, a),
        _ => {
            let sides = [a, b].map(|side| logic.differ([(side, Int::ZERO)]));
            if operator == "&&" { logic.all(sides) } else { logic.any(sides) }
        }
    };
    Ok(logic.choose(holds, Int::ONE, Int::ZERO))
}

impl<'p, 'u> KernelModel<'p, 'u> {
    pub(in crate::analysis) fn breaches(
        &self,
        text: &str,
        accesses: impl Iterator<Item = EventId>,
    ) -> Answer<'u, Breach<'u>> {
        let (mut prover, mut found) = (self.prover(Fault::BrokenRule), Vec::new());
        for (_, event) in self.events().filter(|(_, event)| matches!(event.action, Action::Escape { .. })) {
            prover.leave_open(Reason::Escapes, event.site.node);
        }
        let condition = Condition::try_from(text.to_owned());
        for id in accesses {
            let node = self.program.event(id).site.node;
            if self.gives_up_at(&mut prover, node) {
                break;
            }
            match condition.clone().and_then(|condition| self.prove_at(&mut prover, id, &condition.expression)) {
                Ok(breach) => found.extend(breach),
                Err(why) => prover.leave_open(Reason::Unmodelled(format!("'{text}' is required, but {why}")), node),
            }
        }
        self.conclude(prover, found)
    }

    /// The names that are the same for all threads.
    fn settled_names(&self) -> impl Iterator<Item = (String, Term)> {
        let vectors = [("gridDim", self.launch.grid), ("blockDim", self.launch.block)].into_iter();
        let extents =
            vectors.flat_map(|(name, extents)| AXES.map(|axis| format!("{name}.{axis}")).into_iter().zip(extents));
        extents.chain(self.named_arguments().filter(|(_, argument)| self.program.terms.sort(*argument).is_integer()))
    }

    fn prove_at(
        &self,
        prover: &mut Prover<'_, 'p, 'u>,
        id: EventId,
        condition: &Expression,
    ) -> Result<Option<Breach<'u>>, String> {
        let (site, Some(access)) = (self.program.event(id).site, self.access(id)) else { return Ok(None) };
        let encoder = &mut prover.encoder;
        let mut names: BTreeMap<_, _> =
            self.settled_names().map(|(name, term)| (name, encoder.value(term, View::FIRST))).collect();
        for (axis, letter) in AXES.iter().enumerate() {
            names.insert(format!("threadIdx.{letter}"), encoder.thread_index(ThreadId::FIRST, axis));
            names.insert(format!("blockIdx.{letter}"), encoder.block_index(ThreadId::FIRST, axis));
        }
        for instance in prover.encoder.instances(site, ThreadId::FIRST) {
            let Some(targets) = prover.encoder.targets(access.address, instance.view) else {
                prover.leave_open(Reason::UnknownPointer, site.node);
                return Ok(None);
            };
            names.insert("bytes".to_owned(), prover.encoder.value(access.bytes, instance.view));
            for target in targets {
                names.insert("offset".to_owned(), target.offset);
                let logic = &mut prover.encoder.logic;
                let value = value_of(condition, &names, logic)?;
                let fails = logic.is_zero(value);
                let (violation, open_before) =
                    (logic.all([fails, target.when, instance.reached]), prover.suspects.len());
                prover.rule_out(violation, &[instance.view], self.blame(&[id]), site.node);
                if let Some(suspect) = prover.suspects.get(open_before).cloned() {
                    return Ok(self.confirm_breach(prover, &suspect, id, condition));
                }
            }
        }
        Ok(None)
    }

    fn confirm_breach(
        &self,
        prover: &mut Prover<'_, 'p, 'u>,
        suspect: &Suspect,
        id: EventId,
        condition: &Expression,
    ) -> Option<Breach<'u>> {
        let (program, site, access) = (self.program, self.program.event(id).site, self.access(id)?);
        if (self.control(site) | self.influence(access.address)).has(Influence::DATA | Influence::LOST) {
            return None;
        }
        let model = self.small_solution(prover, suspect, &[])?;
        let inputs = self.evaluation_of(prover, &model, Inputs::ordinary(), &self.launch_goals())?.inputs().clone();
        let (thread, mut evaluation) = self.thread_of_solution(prover, &model, suspect.views[0], inputs)?;
        let mut values: BTreeMap<_, _> =
            self.settled_names().map(|(name, term)| (name, evaluation.number(term))).collect();
        for (axis, letter) in AXES.iter().enumerate() {
            values.insert(format!("threadIdx.{letter}"), thread.index[axis]);
            values.insert(format!("blockIdx.{letter}"), thread.block[axis]);
        }
        let offset = evaluation.exact(access.address)? - evaluation.exact(program.root(access.address)?)?;
        values.extend([("offset".to_owned(), offset as i64), ("bytes".to_owned(), evaluation.number(access.bytes))]);
        let mut logic = Logic::default();
        let constants = values.iter().map(|(name, value)| (name.clone(), logic.constant((*value).into()))).collect();
        let fails = value_of(condition, &constants, &mut logic) == Ok(Int::ZERO);
        let witness = self.witness(&mut evaluation, &self.terms_of(id));
        values.extend(witness.values.iter().cloned());
        (fails && evaluation.holds(program.condition(site.path))).then_some(Breach { node: site.node, values, witness })
    }
}
