//! How many different words of one bank of shared memory does a warp ask for at once?
//!
//! The lanes are served in groups that ask for one word of each bank at most: 32 for words, 16 for 8 bytes and 8 for 16
//! bytes. So the eight rows of a matrix that `ldmatrix` loads are one group. Lanes that want the same word share it.

use super::Request;
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{ObjectId, Site};
use crate::analysis::search::Evaluation;
use crate::analysis::witness::Witness;
use gpu_model::effects::hardware::{BANK_BYTES, BANKS};
use std::collections::{BTreeMap, BTreeSet};

const WIDEST_ACCESS: i64 = 16;

pub struct BankConflict<'u> {
    pub site: Site<'u>,
    pub name: String,
    pub is_write: bool,
    /// The bank of each lane.
    pub lanes: Vec<(usize, i64)>,
    pub ways: usize,
    pub repeats: i64,
    /// The elements to add after each row, and the elements of a row, with which no access of the array has a conflict.
    pub padding: Option<(i64, i64)>,
    /// A swizzle that does the same, and needs no more memory.
    pub swizzle: Option<Swizzle>,
    pub witness: Witness<'u>,
}

/// The piece of a row at position `p` moves to `p ^ (row % rows)`.
pub struct Swizzle {
    pub piece_elements: i64,
    pub row_elements: i64,
    pub rows: i64,
}

/// A request with offsets into its array, and the bytes that one instruction moves for a lane.
struct Offsets<'r> {
    request: &'r Request,
    start: i64,
    width: i64,
}

impl Offsets<'_> {
    /// `moved` gives each offset its place in another layout.
    fn ways(&self, moved: impl Fn(i64) -> i64) -> usize {
        let group = (BANKS * BANK_BYTES / self.width.max(BANK_BYTES)) as usize;
        let mut words: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (lane, address) in &self.request.lanes {
            let word = moved(address.wrapping_sub(self.start)).div_euclid(BANK_BYTES);
            words.entry((lane / group, word.rem_euclid(BANKS))).or_default().insert(word);
        }
        words.values().map(BTreeSet::len).max().unwrap_or(0)
    }
}

impl<'u> KernelModel<'_, 'u> {
    pub fn bank_conflicts(&self) -> Vec<BankConflict<'u>> {
        self.shared_objects().filter_map(|object| self.worst_conflict_in(object)).collect()
    }

    fn worst_conflict_in(&self, object: ObjectId) -> Option<BankConflict<'u>> {
        let (program, traffic) = (self.program, self.traffic()?);
        let mut evaluation = Evaluation::new(program, traffic.inputs.clone());
        let offsets = traffic.requests.iter().filter_map(|request| {
            let access =
                self.access(request.event).filter(|access| program.object_of(access.address) == Some(object))?;
            let widest = if access.alignment > 1 { access.alignment as i64 } else { WIDEST_ACCESS };
            let width = widest.min(1 << request.bytes.max(1).trailing_zeros()).min(WIDEST_ACCESS);
            Some(Offsets { request, start: evaluation.number(program.root(access.address)?), width })
        });
        let all: Vec<_> = offsets.collect();
        let variable = program.object(object).kind.variable()?;
        let levels: Vec<_> = std::iter::successors(Some(variable.ty()), |ty| ty.element())
            .map(|ty| ty.size().unwrap_or(0) as i64)
            .collect();
        let element = *levels.last().filter(|bytes| **bytes > 0)?;
        let row = if levels.len() > 2 { levels[levels.len() - 2].max(1) } else { (BANKS * BANK_BYTES).max(element) };
        // A padding must keep every access aligned.
        let unit = all.iter().map(|offsets| offsets.width).max()?.max(element);
        let removes_all = |bytes: &i64| {
            all.iter().all(|offsets| {
                offsets.ways(|offset| offset.wrapping_add(offset.div_euclid(row).wrapping_mul(*bytes))) <= 1
            })
        };
        let padding = || {
            (1..=BANKS / 2).map(|units| units * unit).find(removes_all).map(|bytes| (bytes / element, row / element))
        };

        let swizzle = || {
            // Only a power of two that divides the pieces of a row keeps each piece within its row.
            let rows = (1 << (row / unit).trailing_zeros().min(30)).min(BANKS * BANK_BYTES / unit);
            let moved = |offset: i64| offset ^ (offset.div_euclid(row) % rows.max(1) * unit);
            let removes_all =
                row % unit == 0 && unit.count_ones() == 1 && all.iter().all(|offsets| offsets.ways(moved) <= 1);
            removes_all.then(|| Swizzle { piece_elements: unit / element, row_elements: row / element, rows })
        };

        let mut worst: Vec<_> =
            all.iter().map(|offsets| (offsets.ways(|offset| offset), offsets)).filter(|(ways, _)| *ways > 1).collect();
        worst.sort_by_key(|(ways, offsets)| std::cmp::Reverse((*ways as i64).saturating_mul(offsets.request.repeats)));
        let &(ways, offsets) = worst.first()?;
        let request = offsets.request;
        Some(BankConflict {
            site: program.event(request.event).site,
            name: variable.name().to_owned(),
            is_write: self.access(request.event)?.kind.writes(),
            lanes: request
                .lanes
                .iter()
                .map(|(lane, address)| {
                    (*lane, address.wrapping_sub(offsets.start).div_euclid(BANK_BYTES).rem_euclid(BANKS))
                })
                .collect(),
            ways,
            repeats: request.repeats,
            padding: padding(),
            swizzle: swizzle(),
            // Two ways outside all loops cost one cycle.
            witness: self
                .witness_of_traffic(traffic, request.event)
                .low_confidence_if(ways == 2 && request.repeats == 1),
        })
    }
}
