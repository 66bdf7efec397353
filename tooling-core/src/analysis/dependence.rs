//! Which values are computed from the thread or the block index.

use crate::analysis::{Assignments, Summary};
use crate::syntax::ast::{Call, Decl, Kind, Node, Operator};
use crate::syntax::gpu::{Builtin, Library, ThreadIndex};
use rustc_hash::FxHashMap;
use std::rc::Rc;

const THREAD: u64 = 1;
const BLOCK: u64 = 2;
const FIRST_PARAMETER: usize = 2;
/// Chains of assignments that run backwards through a function need one round each.
const MAX_ROUNDS: usize = 8;

/// What a value is computed from, through variables and calls, wherever in the function they are assigned.
///
/// A value loaded from memory depends on the thread if its address does, but no longer counts as a block index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dependence(u64);

type Variables<'u> = FxHashMap<Decl<'u>, Dependence>;

impl Dependence {
    /// The dependence of an expression.
    pub fn of(expression: Node<'_>) -> Self {
        let function = expression.ancestors().filter(|node| node.kind().is_function()).last();
        Self::within(expression, &function.map(Self::variables).unwrap_or_default())
    }

    /// Whether it may differ between the threads of a block.
    pub fn on_thread(self) -> bool {
        self.0 & THREAD != 0
    }

    /// Whether it is computed from `blockIdx`.
    pub fn on_block(self) -> bool {
        self.0 & BLOCK != 0
    }

    /// Whether it is computed from the function's parameter at `index`. Only the first 62 are followed.
    pub fn on_parameter(self, index: usize) -> bool {
        self.0 & Self::parameter(index).0 != 0
    }

    fn parameter(index: usize) -> Self {
        Self(u32::try_from(index + FIRST_PARAMETER).ok().and_then(|shift| 1u64.checked_shl(shift)).unwrap_or(0))
    }

    fn variables<'u>(function: Node<'u>) -> Rc<Variables<'u>> {
        function.unit().analyses().variables.get(function, || {
            let parameters = function.children().filter(|child| child.kind() == Kind::Parameter).filter_map(Node::decl);
            let mut variables: Variables<'u> =
                parameters.enumerate().map(|(index, parameter)| (parameter, Self::parameter(index))).collect();
            let assigned = |node: Node<'u>| match node.kind() {
                Kind::Variable => node.decl().filter(|variable| !variable.is_global()).zip(node.operands().last()),
                Kind::DeclRef if crate::syntax::ast::assignments::may_change(node) => {
                    node.variable().filter(|variable| !variable.is_global()).zip(Assignments::stored_by(node))
                }
                _ => None,
            };
            let stores: Vec<_> = function.descendants().filter_map(assigned).collect();
            for _ in 0..MAX_ROUNDS {
                let mut changed_earlier = false;
                for (variable, value) in &stores {
                    let added = Self::within(*value, &variables).0;
                    let known = variables.get(variable).copied();
                    changed_earlier |= known.is_some_and(|known| added & !known.0 != 0);
                    variables.insert(*variable, Self(known.unwrap_or_default().0 | added));
                }
                if !changed_earlier {
                    break;
                }
            }
            Rc::new(variables)
        })
    }

    fn within<'u>(node: Node<'u>, variables: &Variables<'u>) -> Self {
        let all = || Self(node.operands().fold(0, |bits, operand| bits | Self::within(operand, variables).0));
        let of_builtin = |builtin| {
            Self(match builtin {
                Builtin::ThreadIdx => THREAD,
                Builtin::BlockIdx => BLOCK,
                _ => 0,
            })
        };
        match node.kind() {
            Kind::DeclRef => node
                .decl()
                .and_then(|decl| variables.get(&decl).copied())
                .or_else(|| Builtin::cast(node).map(of_builtin))
                .unwrap_or_default(),
            Kind::SizeOf | Kind::Lambda => Self::default(),
            Kind::Subscript => Self(all().0 & THREAD),
            Kind::Unary if node.operator() == Some(Operator::Deref) => Self(all().0 & THREAD),
            Kind::Call => match (ThreadIndex::cast(node), Call::cast(node)) {
                (Some(index), _) => of_builtin(index.builtin),
                (_, Some(call)) => Self::of_call(call, variables).unwrap_or_else(all),
                _ => all(),
            },
            _ => all(),
        }
    }

    /// What a function's result depends on. All its parameters, if its body is not known.
    fn of_result(function: Decl<'_>) -> Self {
        let results = &function.unit().analyses().results;
        results.get(function, || {
            let is_grid = || function.parent().is_some_and(|group| group.name() == "grid_group");
            match function.api().filter(|api| api.library == Library::GROUPS).map(|_| function.name()) {
                Some("thread_rank") if is_grid() => return Self(THREAD | BLOCK),
                Some("thread_rank" | "thread_index" | "meta_group_rank") => return Self(THREAD),
                Some("group_index" | "block_rank" | "block_index") => return Self(BLOCK),
                _ => {}
            }
            let summary = Some(function).filter(|function| !function.result_type().is_void()).and_then(Summary::of);
            let Some(definition) = summary.map(|summary| summary.definition()) else { return Self(!(THREAD | BLOCK)) };
            // A recursive call adds nothing to what the other returns give.
            results.assume(function, Self::default());
            let returned = definition
                .descendants_where(|node| node.kind() != Kind::Lambda)
                .filter(|node| node.kind() == Kind::Return);
            Self(returned.flat_map(Node::operands).fold(0, |bits, value| bits | Self::of(value).0))
        })
    }

    fn of_call<'u>(call: Call<'u>, variables: &Variables<'u>) -> Option<Self> {
        let result = Self::of_result(call.callee()?);
        let passed = call
            .arguments()
            .into_iter()
            .enumerate()
            .filter(|(index, _)| result.on_parameter(*index))
            .map(|(_, argument)| argument);
        Some(Self(
            passed
                .chain(call.object())
                .fold(result.0 & (THREAD | BLOCK), |bits, argument| bits | Self::within(argument, variables).0),
        ))
    }
}
