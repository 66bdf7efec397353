//! What an encoder has done so far, from which others go on. All questions about a launch start with the same premises.

use super::{Encoder, Load, Reliance, Unknown, View, loops, views};
use crate::analysis::program::{PathId, Term};
use gpu_model::logic::{Formula, Int, Logic};
use rustc_hash::FxHashMap;

#[derive(Clone)]
pub struct Snapshot {
    logic: Logic,
    inputs: Vec<(Term, Int)>,
    loads: Vec<Load>,
    unchecked: Vec<(Term, Int)>,
    reliance: Reliance,
    views: views::Views,
    loops: loops::Loops,
    functions: FxHashMap<Unknown, u32>,
    integers: FxHashMap<(Term, View), Int>,
    truths: FxHashMap<(Term, View), Formula>,
    paths: FxHashMap<(PathId, View), Formula>,
}

impl Encoder<'_, '_, '_> {
    /// Whether nothing has been encoded.
    pub fn is_blank(&self) -> bool {
        self.logic.work() == Logic::default().work() && self.views.is_blank()
    }

    pub fn into_snapshot(self) -> Snapshot {
        let Self {
            logic, inputs, loads, unchecked, reliance, views, loops, functions, integers, truths, paths, ..
        } = self;
        Snapshot { logic, inputs, loads, unchecked, reliance, views, loops, functions, integers, truths, paths }
    }

    /// Goes on from a snapshot that was made with the same program and setting.
    pub fn restore(&mut self, snapshot: &Snapshot) {
        let Snapshot { logic, inputs, loads, unchecked, reliance, views, loops, functions, integers, truths, paths } =
            snapshot.clone();
        let Self { program, setting, .. } = *self;
        *self = Self {
            program,
            setting,
            pins: None,
            depth: 0,
            logic,
            inputs,
            loads,
            unchecked,
            reliance,
            views,
            loops,
            functions,
            integers,
            truths,
            paths,
        };
    }
}
