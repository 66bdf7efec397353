//! A host function with all that it calls: its launches, and its calls of the runtime.
#![allow(missing_docs, reason = "only the built-in checks use these, and they carry no promise")]

use super::program::{Action, Event, HostCall, Launch, PathId, Program, Ranges, Site, Term};
use super::search::{Evaluation, Goal, Inputs};
use super::witness::Witness;
use crate::syntax::ast::Decl;

pub struct HostModel<'p, 'u> {
    pub program: &'p Program<'u>,
    /// The function that it starts in.
    pub function: Decl<'u>,
}

impl<'p, 'u> HostModel<'p, 'u> {
    pub(super) fn new(program: &'p Program<'u>, function: Decl<'u>) -> Self {
        Self { program, function }
    }

    pub fn events(&self) -> &'p [Event<'u>] {
        &self.program.events
    }

    pub fn uses(&self) -> &'p [super::program::Use<'u>] {
        &self.program.uses
    }

    pub fn launches(&self) -> impl Iterator<Item = (Site<'u>, &'p Launch<'u>)> + use<'p, 'u> {
        self.events().iter().filter_map(|event| {
            if let Action::Launch(launch) = &event.action { Some((event.site, launch)) } else { None }
        })
    }

    pub fn calls(&self) -> impl Iterator<Item = (Site<'u>, &'p HostCall<'u>)> + use<'p, 'u> {
        self.events()
            .iter()
            .filter_map(|event| if let Action::Call(call) = &event.action { Some((event.site, call)) } else { None })
    }

    /// Why some of the function was not followed, if it was not.
    pub fn gap(&self) -> Option<&'p str> {
        self.program.gaps.first().map(|(what, _)| what.as_str())
    }

    pub fn ranges(&self, path: PathId) -> Ranges<'p, 'u> {
        Ranges::new(self.program, &[path])
    }

    /// Inputs that take a path and meet some goals.
    pub fn reach(&self, path: PathId, goals: &[Goal]) -> Option<Evaluation<'p, 'u>> {
        let goals = [goals, &Goal::of_path(self.program, path)].concat();
        let mut evaluation = Evaluation::starting_for(self.program, Inputs::ordinary(), &goals);
        evaluation.solve(&goals, &|_| true).then_some(evaluation)
    }

    /// The inputs that some terms at a site depend on, as a reader is shown them.
    pub fn witness(&self, evaluation: &mut Evaluation<'p, 'u>, site: Site<'u>, terms: &[Term]) -> Witness<'u> {
        Witness::of_inputs(evaluation, terms, &[self.program.condition(site.path)])
    }

    pub fn show(&self) -> String {
        self.program.show_events(0..self.program.events.len())
    }
}
