//! What makes a kernel slow. The first warp of the first block is evaluated, with sizes that are multiples of a warp.
//!
//! Nothing is proved here. An access whose address depends on what each thread loaded is left out.

mod banks;
mod sectors;

use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Access, AccessKind, EventId, Expr, Influence, LoopId, ObjectKind, Site, Term};
use crate::analysis::search::{Evaluation, Inputs};
use crate::analysis::simulate::Thread;
use crate::analysis::witness::Witness;
use crate::ir::Sort;
use crate::syntax::ast::Decl;
pub use banks::{BankConflict, Swizzle};
pub use sectors::{Scatter, Uncoalesced};

/// Each size that the launch leaves open gets the first of these with which the host's arithmetic does not overflow.
const ROUND_SIZES: [i64; 4] = [1024, 256, 64, 32];
/// The iterations of each loop that are looked at, since strides often change with them.
const ITERATIONS: i64 = 4;
/// Trip counts are estimated as a power of two, up to this one.
const MAX_TRIP_BITS: u32 = 12;

/// One access, as the lanes of one warp make it.
#[derive(Clone)]
pub(in crate::analysis) struct Request {
    event: EventId,
    /// The address of each lane that takes part.
    lanes: Vec<(usize, i64)>,
    bytes: i64,
    /// About how often a thread makes it.
    repeats: i64,
}

/// The requests of a kernel, and the inputs that they are for.
pub(in crate::analysis) struct Traffic {
    inputs: Inputs,
    requests: Vec<Request>,
}

/// An array that cannot be kept in registers.
pub struct SpilledArray<'u> {
    pub site: Site<'u>,
    pub array: Decl<'u>,
}

pub struct Contention<'u> {
    pub site: Site<'u>,
    pub lanes: usize,
    pub repeats: i64,
    pub witness: Witness<'u>,
}

impl<'p, 'u> KernelModel<'p, 'u> {
    fn traffic(&self) -> Option<&Traffic> {
        self.traffic.get_or_init(|| self.measure()).as_ref()
    }

    fn measure(&self) -> Option<Traffic> {
        let program = self.program;
        let is_scattered = |term: Term| {
            matches!(program.terms.expr(term), Expr::Outcome(_) | Expr::Lost(_))
                && self.influence(term).has(Influence::DIVERGENT)
        };
        let is_followed = |access: &Access| {
            !self.influence(access.address).has(Influence::DATA | Influence::LOST)
                || !program.has_below(access.address, is_scattered)
        };
        let accesses: Vec<_> = self.accesses().filter(|(.., access)| self.is_entry() && is_followed(access)).collect();
        accesses.first()?;
        let goals = self.likely_launch();
        let is_small_enough =
            |inputs: &Inputs| Evaluation::starting_for(program, inputs.clone(), &goals).inputs() == inputs;
        let start = ROUND_SIZES.map(Inputs::all).into_iter().find(is_small_enough);
        let start = start.unwrap_or_else(|| Inputs::all(ROUND_SIZES[0]));
        let launched = self.solved(start.clone(), &goals).or_else(|| self.detached(start))?;
        let mut views = self.first_warp(launched.inputs());
        let trips: Vec<_> =
            self.loops().map(|id| Some((id, self.trips(id, views.first()?.clone())))).collect::<Option<_>>()?;
        let mut requests = Vec::new();
        for iteration in 0..ITERATIONS {
            for (id, count) in &trips {
                views.iter_mut().for_each(|view| view.set_iteration(*id, iteration.min(count - 1)));
            }
            for &(event, site, access) in accesses.iter().filter(|(_, site, _)| iteration == 0 || site.within.is_some())
            {
                let address = |(lane, view): (usize, &mut Evaluation<'p, 'u>)| {
                    view.refuel();
                    view.holds(program.condition(site.path))
                        .then(|| Some((lane, view.exact(access.address)? as i64)))?
                };
                let lanes: Vec<_> = views.iter_mut().enumerate().filter_map(address).collect();
                let around = program.loops_around(site).filter_map(|id| trips.iter().find(|(other, _)| *other == id));
                let repeats = around.fold(1i64, |all, (_, count)| all.saturating_mul(*count));
                requests.extend(program.terms.value(access.bytes).map(|bytes| Request {
                    event,
                    lanes,
                    bytes,
                    repeats,
                }));
            }
        }
        Some(Traffic { inputs: launched.inputs().clone(), requests })
    }

    fn first_warp(&self, inputs: &Inputs) -> Vec<Evaluation<'p, 'u>> {
        let mut launched = Evaluation::new(self.program, inputs.clone());
        let [x, y, z] = self.launch.block.map(|extent| launched.number(extent));
        let thread = |lane: i64| Thread { block: [0; 3], index: [lane % x, lane / x % y, lane / x / y] };
        let lanes = 0..(x * y * z).min(self.program.unit.limits().warp_size as i64);
        lanes.map(|lane| self.as_thread(inputs.clone(), thread(lane))).collect()
    }

    /// The least power of two that is at least the number of a loop's iterations.
    fn trips(&self, id: LoopId, mut view: Evaluation<'p, 'u>) -> i64 {
        let Some(repeats) = self.program.loop_at(id).repeats else { return 1 };
        let mut is_made = |iteration: i64| {
            view.set_iteration(id, iteration);
            view.holds(self.program.condition(repeats))
        };
        (0..MAX_TRIP_BITS).map(|bits| 1 << bits).find(|count| !is_made(*count)).unwrap_or(1 << MAX_TRIP_BITS)
    }

    fn witness_of_traffic(&self, traffic: &Traffic, event: EventId) -> Witness<'u> {
        self.witness(&mut Evaluation::new(self.program, traffic.inputs.clone()), &self.terms_of(event))
    }

    /// The threads of a block and its dynamic shared bytes, where the launch fixes them.
    pub fn fixed_block(&self) -> Option<(i64, i64)> {
        let terms = &self.program.terms;
        let threads = self.launch.block.iter().try_fold(1i64, |all, extent| all.checked_mul(terms.value(*extent)?))?;
        Some((threads, terms.value(self.launch.shared_bytes)?))
    }

    /// The arrays with an index that is no constant even after the compiler has unrolled every loop that it can.
    pub fn spilled_arrays(&self) -> Vec<SpilledArray<'u>> {
        let (program, mut found) = (self.program, Vec::<SpilledArray<'u>>::new());
        let at_run_time = Influence::THREAD | Influence::BLOCK | Influence::DATA | Influence::INPUT;
        for (_, site, access) in self.accesses() {
            let Some(ObjectKind::LocalArray(array)) =
                program.object_of(access.address).map(|object| program.object(object).kind)
            else {
                continue;
            };
            let is_never_unrolled = |term: Term| {
                let Expr::Carried(id, _) = program.terms.expr(term) else { return false };
                let repeat = program.loop_at(id);
                // A loop that has one constant bound among its tests can be unrolled up to that.
                let mut tests = repeat
                    .repeats
                    .into_iter()
                    .flat_map(|path| program.tests_below(path, repeat.site.path))
                    .flat_map(|path| program.terms.conjuncts(path.test));
                tests.all(|test| self.influence(test).has(at_run_time))
            };
            let is_dynamic =
                self.influence(access.address).has(at_run_time) || program.has_below(access.address, is_never_unrolled);
            // The compiler knows the index of an array of one element.
            let has_several = array.ty().size() > program.terms.value(access.bytes).map(|bytes| bytes as u64);
            if is_dynamic && has_several && !array.ty().is_const() && found.iter().all(|known| known.array != array) {
                found.push(SpilledArray { site, array });
            }
        }
        found
    }

    /// The atomic operations that a whole warp makes on one address. The compiler itself joins those that add integers.
    pub fn contentions(&self) -> Vec<Contention<'u>> {
        let (program, mut found) = (self.program, Vec::<Contention<'u>>::new());
        let is_suspect = |access: &Access| {
            access.kind == AccessKind::Atomic
                && !access.replaces
                && access.value.is_some_and(|value| program.terms.sort(value) == Sort::Float)
        };
        let Some(traffic) = self.accesses().any(|(.., access)| is_suspect(access)).then(|| self.traffic()).flatten()
        else {
            return found;
        };
        for request in traffic.requests.iter().filter(|request| self.access(request.event).is_some_and(is_suspect)) {
            let site = program.event(request.event).site;
            let is_one_address = request.lanes.len() == program.unit.limits().warp_size
                && request.lanes.iter().all(|(_, address)| *address == request.lanes[0].1);
            if is_one_address
                && !self.influence(program.condition(site.path)).has(Influence::DATA)
                && found.iter().all(|known| known.site.node != site.node)
            {
                found.push(Contention {
                    site,
                    lanes: request.lanes.len(),
                    repeats: request.repeats,
                    witness: self.witness_of_traffic(traffic, request.event),
                });
            }
        }
        found
    }
}
