use super::unchecked_status::is_discarded;
use crate::support::api_call;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use tooling_core::analysis::{Cfg, Summary};
use tooling_core::ast::{Call, Kind, Node};
use tooling_core::gpu::{ExecutionSpace, Launch, Role};
use tooling_core::{Check, Context, Facts, Location, Meta};

pub(crate) struct UncheckedLaunch;

/// Keyed by the USR of a function.
#[derive(Serialize, Deserialize)]
enum Fact {
    /// It has a launch with no query after it.
    Launches(Location),
    /// It is called, with a query after the call.
    CheckedByCaller,
    /// It is called by this function, with none.
    CalledBy(String),
}

fn queries_error(call: Node<'_>) -> bool {
    api_call(call)
        .is_some_and(|(_, _, api)| matches!(api.role, Role::QueryError | Role::Synchronize) && !is_discarded(call))
}

fn is_followed_by_query(node: Node<'_>) -> bool {
    let reaches_query = |call: Call<'_>| {
        let reached = call.callee().map(Summary::reachable_from).unwrap_or_default();
        queries_error(call.node())
            || reached.iter().any(|(_, summary)| summary.calls().iter().any(|inner| queries_error(inner.node())))
    };
    Cfg::around(node).is_some_and(|graph| {
        graph.after(node).into_iter().flat_map(Node::descendants).filter_map(Call::cast).any(reaches_query)
    })
}

impl Check for UncheckedLaunch {
    fn meta(&self) -> Meta {
        Meta::new("gpu-unchecked-launch", include_str!("unchecked_launch.md")).on(Kind::FUNCTIONS).opt_in()
    }

    fn visit(&self, node: Node<'_>, cx: &mut Context<'_>) {
        let function = node
            .body()
            .and(node.decl())
            .filter(|function| function.execution_space() == ExecutionSpace::Host && !node.is_in_template());
        let (Some(function), Some(summary)) = (function, function.and_then(Summary::of)) else { return };
        let own = function.pattern().usr();
        let may_query = Summary::reachable_from(function)
            .iter()
            .any(|(_, summary)| summary.calls().iter().any(|call| queries_error(call.node())));
        for call in summary.calls() {
            let is_checked = || may_query && is_followed_by_query(call.node());
            match (Launch::cast(call.node()), call.callee()) {
                (Some(launch), _) if launch.has_chevrons() && !is_checked() => {
                    cx.emit(&own, &Fact::Launches(call.node().location()))
                }
                (None, Some(callee)) if !callee.is_system() && callee.execution_space() == ExecutionSpace::Host => {
                    cx.emit(
                        callee.pattern().usr(),
                        &if is_checked() { Fact::CheckedByCaller } else { Fact::CalledBy(own.clone()) },
                    );
                }
                _ => {}
            }
        }
    }

    fn finish(&self, facts: &Facts<'_>, cx: &mut Context<'_>) {
        let functions = facts.by_key::<Fact>();
        let is_checked_above = |function: &str| {
            let (mut open, mut seen) = (vec![function], BTreeSet::new());
            while let Some(function) = open.pop() {
                for fact in functions.get(function).filter(|_| seen.insert(function)).into_iter().flatten() {
                    match fact {
                        Fact::CheckedByCaller => return true,
                        Fact::CalledBy(caller) => open.push(caller),
                        Fact::Launches(_) => {}
                    }
                }
            }
            false
        };
        for (function, fact) in
            functions.iter().flat_map(|(function, facts)| facts.iter().map(move |fact| (function, fact)))
        {
            if let Fact::Launches(location) = fact
                && !is_checked_above(function)
            {
                cx.report_at(
                    location.clone(),
                    "nothing queries the error of this launch, here or in a caller, so a failed launch goes unnoticed",
                );
            }
        }
    }
}
