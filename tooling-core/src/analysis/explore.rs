//! Chooses where models start, and builds them one at a time.
//!
//! A host function is looked at from its callers, and a kernel from its launches. Only what has neither in the unit is
//! a start of its own. Another unit may have them, so its findings are provisional until the run ends.

use super::budget::Budget;
use super::host::HostModel;
use super::kernel::{Appended, KernelModel, SolverUse};
use super::program::{Action, Launch, Program, Site};
use super::symbols::Symbol;
use super::{Standing, Summary};
use crate::base::files::{digest, is_python};
use crate::syntax::ast::{Decl, Kind, Node};
use crate::syntax::gpu::ExecutionSpace;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

const LEFT_OUT: &str = "it has more launches and instantiations than are examined; --effort deep examines more";

#[derive(Clone, Copy)]
pub(crate) enum Model<'m, 'u> {
    Host(&'m HostModel<'m, 'u>),
    Kernel(&'m KernelModel<'m, 'u>),
}

/// A name for a function's definition that is the same in every unit. All instantiations of a kernel have one.
pub(crate) fn key_of(function: Decl<'_>) -> String {
    let is_kernel = function.execution_space() == ExecutionSpace::Kernel;
    let named = if is_kernel { function.pattern() } else { function };
    // Two programs of one database may each define a name in their own way.
    let file = named.definition().map_or_else(|| named.location(), Node::location).file;
    // So may two strings or cells of one Python file, which have texts of their own.
    let own_text =
        named.cursor().position().in_file().filter(|_| is_python(&file)).map(|place| named.unit().contents(place.file));
    format!("{} {}", digest([named.usr().as_bytes(), own_text.unwrap_or_default()].concat()), file.display())
}

/// The functions that have a body and are no template. Lambdas count as part of the function around them.
pub(super) fn functions<'u>(roots: &[Node<'u>]) -> Vec<Decl<'u>> {
    let declarations = roots.iter().flat_map(|root| {
        root.descendants_where(|node| node.kind().is_declaration() && !node.kind().is_function())
            .take_while(move |node| !root.kind().is_function() || node == root)
    });
    let defined = declarations
        .filter(|node| Kind::FUNCTIONS.contains(&node.kind()) && node.body().is_some())
        .filter_map(Node::decl);
    let mut seen = FxHashSet::default();
    defined.filter(|function| !function.is_templated() && !function.is_library() && seen.insert(*function)).collect()
}

/// The functions that others call, and that are followed from there.
fn called<'u>(functions: &[Decl<'u>]) -> FxHashSet<Decl<'u>> {
    let mut called = FxHashSet::default();
    for &function in functions {
        let Some(summary) = Summary::of(function) else { continue };
        for callee in summary.calls().iter().filter_map(|call| call.callee()).map(Decl::canonical) {
            let is_candidate = match callee.execution_space() {
                _ if called.contains(&callee) || callee.is_library() || callee.cursor().is_virtual() => false,
                ExecutionSpace::Kernel => false,
                ExecutionSpace::Device => !callee.is_instantiation(),
                _ => callee.unit().reaches_gpu(callee),
            };
            // Functions that call each other would otherwise have no start.
            let calls_back = || {
                Summary::reachable_from(callee).iter().any(|(_, reached)| reached.definition() == summary.definition())
            };
            if is_candidate && Summary::of(callee).is_some() && !calls_back() {
                called.insert(callee);
            }
        }
    }
    called
}

/// What a unit tells the others, by the keys of functions.
pub(crate) struct Explored {
    /// Those that were seen from a caller or a launch, and that another unit may therefore not start in.
    pub(crate) covered: BTreeSet<String>,
    /// Those of other units that were linked and followed, each with the id of its symbol.
    pub(crate) followed: BTreeSet<(String, String)>,
}

/// Runs one step of the analysis. A panic in it costs only that step, and its functions are listed as not analysed.
fn isolated<'u, T>(functions: impl IntoIterator<Item = Decl<'u>>, step: impl FnOnce() -> T) -> Option<T> {
    let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(step)).ok();
    if result.is_none() {
        for function in functions {
            function
                .unit()
                .give_up_on(function, "the analysis failed on it, which is a bug in gpu-tidy; please report it");
        }
    }
    result
}

/// The kernels that a host function names, itself or through its calls.
fn kernels_named_by(function: Decl<'_>) -> Vec<Decl<'_>> {
    let reached = Summary::reachable_from(function).iter().map(|(_, summary)| summary.definition()).collect::<Vec<_>>();
    let nodes = reached.into_iter().chain(function.definition()).flat_map(Node::descendants);
    nodes
        .filter_map(Node::decl)
        .filter(|named| named.kind().is_function() && named.execution_space() == ExecutionSpace::Kernel)
        .collect()
}

/// Calls `visit` with each model and the key of the function that it starts in.
pub(crate) fn explore<'u>(
    roots: &[Node<'u>],
    with_kernels: bool,
    visit: &mut dyn FnMut(Model<'_, 'u>, &str),
) -> Explored {
    let functions = functions(roots);
    let called = called(&functions);
    for function in &functions {
        let kernels = Summary::of(*function).into_iter().flat_map(|summary| summary.kernels_handed_out().to_vec());
        function.unit().analyses().handed_out.borrow_mut().extend(kernels.map(Decl::pattern));
    }
    let is_start = |function: &Decl<'u>| {
        !called.contains(&function.canonical()) && !function.parent().is_some_and(Decl::is_lambda)
    };
    let mut explored = explore_from(&functions.into_iter().filter(is_start).collect::<Vec<_>>(), with_kernels, visit);
    explored.covered.extend(called.into_iter().map(key_of));
    explored
}

/// As [`explore`], from some functions that nothing calls directly.
pub(crate) fn explore_from<'u>(
    starts: &[Decl<'u>],
    with_kernels: bool,
    visit: &mut dyn FnMut(Model<'_, 'u>, &str),
) -> Explored {
    let (mut covered, mut entered) = (BTreeSet::new(), FxHashSet::default());
    let by_declaration: FxHashMap<_, _> = starts.iter().map(|start| (start.canonical(), *start)).collect();
    let mut budgets = FxHashMap::default();
    for &function in starts {
        let is_on_host = !function.execution_space().is_device_only();
        if is_on_host && function.unit().reaches_gpu(function) && !covered.contains(&key_of(function)) {
            isolated(
                std::iter::once(function).chain(std::iter::once_with(|| kernels_named_by(function)).flatten()),
                || {
                    let mut program = Program::of_host(function);
                    // Some functions are only called through a pointer, which shows here and not in the call graph.
                    let callees =
                        program.frames.iter().map(|frame| frame.function.canonical()).collect::<FxHashSet<_>>();
                    let others = callees
                        .iter()
                        .filter_map(|callee| by_declaration.get(callee))
                        .filter(|other| **other != function);
                    covered.extend(others.map(|other| key_of(*other)));
                    entered.extend(callees);
                    let key = key_of(function);
                    visit(Model::Host(&HostModel::new(&program, function)), &key);
                    if with_kernels {
                        let run_on_device = explore_launches(&mut program, &mut budgets, &mut |model| {
                            visit(Model::Kernel(model), &key)
                        });
                        let may_be_start = |other: &Decl<'u>| !other.is_instantiation() && !other.is_system();
                        covered.extend(run_on_device.iter().copied().filter(may_be_start).map(key_of));
                        entered.extend(run_on_device);
                    }
                },
            );
        }
    }
    covered.extend(budgets.into_keys().map(key_of));
    for &function in starts.iter().filter(|function| with_kernels && function.unit().is_gpu()) {
        let is_start = match function.execution_space() {
            ExecutionSpace::Kernel => true,
            ExecutionSpace::Device => !function.is_instantiation(),
            _ => false,
        };
        if is_start && !covered.contains(&key_of(function)) {
            isolated([function], || {
                let mut program = Program::new(function.unit());
                let launch = program.unknown_launch(function);
                let appended = Appended::new(&mut program, function, launch, None);
                entered.extend(appended.functions.iter().map(|callee| callee.canonical()));
                visit(Model::Kernel(&KernelModel::new(&program, &appended)), &key_of(function));
            });
            function.unit().trim_bodies();
        }
    }
    let targets = entered.into_iter().filter(|function| function.unit().is_link_target(*function));
    let followed: BTreeSet<_> = targets.map(|function| (key_of(function), Symbol::of(function).id)).collect();
    covered.retain(|key| followed.iter().all(|(linked, _)| linked != key));
    Explored { covered, followed }
}

/// What became of one launch.
enum Examined {
    /// The checks were asked, and could prove something unless a GPU has other code.
    Asked {
        has_proofs: bool,
    },
    /// An earlier launch has the same model.
    Alike,
    LeftOut,
}

/// The launches of a host program that are to be checked, in the order in which they are examined.
fn launches_to_check<'u>(program: &Program<'u>) -> Vec<(Decl<'u>, Launch<'u>, Site<'u>)> {
    let mut launches = Vec::new();
    for event in &program.events {
        let Action::Launch(launch) = &event.action else { continue };
        let Some(kernel) = launch.kernel.filter(|kernel| !kernel.is_library()) else { continue };
        // A library's kernel is the library's to check, unless it runs a functor of the user's.
        let is_users = |parameter: Decl<'u>| parameter.ty().canonical().decl().is_some_and(|class| !class.is_system());
        if kernel.is_system() && !kernel.parameters().any(is_users) {
            if !event.site.node.is_system() {
                let reason =
                    "it launches a kernel in a library's header, which is not checked; `ProjectFolders` has it checked";
                program.unit.give_up_on(program.frame(event.site.frame).function, reason);
            }
        } else if kernel.definition().is_some() {
            launches.push((kernel, launch.clone(), event.site));
        }
    }
    // A block of one warp shows the least, so it is the first to be left out.
    launches
        .sort_by_key(|(_, launch, _)| launch.block.map(|extent| program.terms.value(extent)) == [32, 1, 1].map(Some));
    launches
}

/// Examines the launches of a host program, and returns the functions that their kernels run.
fn explore_launches<'u>(
    program: &mut Program<'u>,
    budgets: &mut FxHashMap<Decl<'u>, Budget>,
    visit: &mut dyn FnMut(&KernelModel<'_, 'u>),
) -> FxHashSet<Decl<'u>> {
    let (launches, host, unit) = (launches_to_check(program), program.mark(), program.unit);
    let (mut run_on_device, mut asked, mut written) =
        (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
    let mut unseen: FxHashMap<_, FxHashSet<_>> = FxHashMap::default();
    launches.iter().for_each(|(kernel, ..)| _ = unseen.entry(kernel.pattern()).or_default().insert(*kernel));
    for (kernel, launch, site) in launches {
        let budget = budgets.entry(kernel.pattern()).or_insert_with(|| Budget::new(unit.effort()));
        let (standing, unseen) = (unit.standing_of(kernel.pattern()), unseen.entry(kernel.pattern()).or_default());
        let may_be_decided = standing != Standing::Undecided && budget.has_room_for_proofs(unseen.len());
        unseen.remove(&kernel);
        // A launch that is repeated, as after a warm-up, is likely to need no effort of its own.
        let is_repeated =
            !written.insert((kernel, launch.grid, launch.block, launch.shared_bytes, launch.arguments.clone()));
        let effort_before = program.effort();
        let examine = || {
            if budget.is_spent() && !is_repeated {
                return Examined::LeftOut;
            }
            let appended = Appended::new(program, kernel, launch, Some(site));
            run_on_device.extend(appended.functions.iter().map(|function| function.canonical()));
            let places = appended.places(program);
            let is_searched_enough = budget.is_searched_enough(&places);
            let is_needless = is_searched_enough && !may_be_decided;
            if is_needless && !is_repeated {
                return Examined::LeftOut;
            }
            let mut model = KernelModel::new(program, &appended);
            model.is_for_proofs_only = is_searched_enough && standing == Standing::Found;
            let key = (appended.fingerprint(program), model.assumed_tests().to_vec());
            if asked.contains(&key) {
                return Examined::Alike;
            }
            if budget.is_spent() || is_needless {
                return Examined::LeftOut;
            }
            visit(&model);
            // The same model may yet be reached by another path.
            if !model.was_out_of_reach() {
                asked.insert(key);
                budget.note_places(places);
            }
            Examined::Asked { has_proofs: model.solver_use.get() == SolverUse::Proofs }
        };
        let (examined, effort) = (isolated([kernel], examine), program.effort() - effort_before);
        match examined {
            Some(Examined::Asked { has_proofs }) if !is_repeated => budget.spend_on_launch(effort, has_proofs),
            Some(Examined::Alike) if !is_repeated => budget.spend_on_launch(effort, true),
            Some(Examined::LeftOut) => {
                budget.spend(effort);
                unit.give_up_on(kernel, LEFT_OUT);
            }
            _ => budget.spend(effort),
        }
        program.reset(host);
        unit.trim_bodies();
    }
    run_on_device
}
