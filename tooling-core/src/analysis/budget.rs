//! How many launches and instantiations of one kernel are examined in a unit.
//!
//! All are examined at first. After some effort only those are that have new code, unless the kernel may still be
//! decided, for which all are needed. After more effort none is.

use gpu_model::effort::Effort;
use rustc_hash::FxHashSet;

const EFFORT_FOR_ALL: u64 = 1_000_000;
const EFFORT_FOR_NEW_CODE: u64 = 4_000_000;
/// The effort counts this many times where the job can prove nothing, since a GPU has other code than it sees.
const WEIGHT_WITHOUT_PROOFS: u64 = 2;

/// What has been examined of one kernel, as it is written.
pub(super) struct Budget {
    for_all: u64,
    for_new_code: u64,
    spent: u64,
    /// The effort of its cheapest launch.
    least_spent: Option<u64>,
    /// The places in its code and the sizes of blocks that are no longer new.
    known_places: FxHashSet<u64>,
    /// A GPU has other code than the job sees, so more launches could not decide it.
    has_no_proofs: bool,
}

impl Budget {
    pub(super) fn new(effort: Effort) -> Self {
        Self {
            for_all: effort.scale(EFFORT_FOR_ALL),
            for_new_code: effort.scale(EFFORT_FOR_NEW_CODE),
            spent: 0,
            least_spent: None,
            known_places: FxHashSet::default(),
            has_no_proofs: false,
        }
    }

    pub(super) fn is_spent(&self) -> bool {
        self.spent > self.for_new_code
    }

    /// Whether that many more instantiations could all be proved.
    pub(super) fn has_room_for_proofs(&self, instantiations: usize) -> bool {
        !self.has_no_proofs && self.spent + self.least_spent.unwrap_or(0) * instantiations as u64 <= self.for_new_code
    }

    /// Whether a launch with these places is no longer worth a search for faults.
    pub(super) fn is_searched_enough(&self, places: &[u64]) -> bool {
        self.spent > self.for_all && places.iter().all(|place| self.known_places.contains(place))
    }

    pub(super) fn note_places(&mut self, places: Vec<u64>) {
        self.known_places.extend(places);
    }

    /// Counts the effort of a launch that was examined for the first time.
    pub(super) fn spend_on_launch(&mut self, effort: u64, has_proofs: bool) {
        let effort = effort * if has_proofs { 1 } else { WEIGHT_WITHOUT_PROOFS };
        self.spend(effort);
        self.least_spent = Some(self.least_spent.map_or(effort, |least| least.min(effort)));
        self.has_no_proofs |= !has_proofs;
    }

    pub(super) fn spend(&mut self, effort: u64) {
        self.spent += effort;
    }
}
