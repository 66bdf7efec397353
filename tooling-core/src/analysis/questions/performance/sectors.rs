//! How many sectors of global memory does a warp's request touch, and how few would hold the same bytes?

use super::{Request, Traffic};
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Access, Expr, Linear, Site};
use crate::analysis::questions::{buffer_name, integer_inputs};
use crate::analysis::witness::Witness;
use crate::ir::Sort;
use gpu_model::effects::hardware::sector_bytes;
use std::collections::BTreeSet;

/// A request is reported if it takes at least twice the sectors that it needs, and this many more.
const LEAST_EXCESS: i64 = 4;
/// One that makes up less than this part of the kernel's sectors has low confidence.
const LEAST_SHARE: i64 = 20;

pub enum Scatter {
    /// `threadIdx.y` steps through neighbouring elements, and `threadIdx.x` does not.
    SwappedAxes,
    /// One field of a struct of this many bytes.
    Field(i64),
    Stride(i64),
}

pub struct Uncoalesced<'u> {
    pub site: Site<'u>,
    pub name: String,
    pub is_write: bool,
    /// The sector of each lane, counted from the first that is touched.
    pub lanes: Vec<(usize, i64)>,
    pub sectors: i64,
    pub ideal: i64,
    pub repeats: i64,
    pub cause: Scatter,
    pub witness: Witness<'u>,
}

impl Request {
    fn sectors(&self, size: i64) -> i64 {
        let touched = self.lanes.iter().flat_map(|(_, address)| {
            address.div_euclid(size)..=address.saturating_add(self.bytes.clamp(1, 1024) - 1).div_euclid(size)
        });
        touched.collect::<BTreeSet<_>>().len() as i64
    }

    fn is_wasteful(&self, size: i64) -> bool {
        let ideal = self.ideal_sectors(size);
        self.sectors(size) >= (2 * ideal).max(ideal + LEAST_EXCESS)
    }

    fn ideal_sectors(&self, size: i64) -> i64 {
        let addresses: BTreeSet<_> = self.lanes.iter().map(|(_, address)| address).collect();
        (addresses.len() as i64 * self.bytes.clamp(1, 1024) + size - 1) / size
    }
}

impl<'u> KernelModel<'_, 'u> {
    pub fn uncoalesced(&self) -> Vec<Uncoalesced<'u>> {
        let (program, size, mut found) =
            (self.program, sector_bytes(self.program.unit.is_hip()), Vec::<Uncoalesced<'u>>::new());
        let Some(traffic) = self.traffic() else { return found };
        let is_global =
            |access: &&Access| program.roots(access.address).into_iter().all(|root| program.is_global_memory(root));
        let mut seen = BTreeSet::new();
        let requests =
            traffic.requests.iter().filter(|request| !request.lanes.is_empty() && seen.insert(request.event));
        let mut requests: Vec<_> =
            requests.filter_map(|request| Some((request, self.access(request.event).filter(is_global)?))).collect();
        let cost = |request: &Request| request.sectors(size).saturating_mul(request.repeats);
        let total = requests.iter().fold(0i64, |sum, (request, _)| sum.saturating_add(cost(request)));
        requests.sort_by_cached_key(|(request, _)| std::cmp::Reverse(cost(request)));
        for (request, access) in requests {
            let (site, sectors, ideal) =
                (program.event(request.event).site, request.sectors(size), request.ideal_sectors(size));
            let (name, is_write) = (buffer_name(site.node).unwrap_or_else(|| site.node.text()), access.kind.writes());
            if !request.is_wasteful(size)
                || found.iter().any(|known| (&known.name, known.is_write) == (&name, is_write))
            {
                continue;
            }
            let first = request.lanes.iter().map(|(_, address)| address.div_euclid(size)).min().unwrap_or(0);
            found.push(Uncoalesced {
                lanes: request.lanes.iter().map(|(lane, address)| (*lane, address.div_euclid(size) - first)).collect(),
                cause: self.scatter(site, access, request),
                witness: self.witness_of_traffic(traffic, request.event).low_confidence_if(
                    cost(request) < total / LEAST_SHARE || self.may_be_dense(traffic, request, size),
                ),
                repeats: request.repeats,
                site,
                name,
                is_write,
                sectors,
                ideal,
            });
        }
        found
    }

    /// Whether a request is scattered only by strides that the caller gives apart from all sizes, and may well set to 1.
    fn may_be_dense(&self, traffic: &Traffic, request: &Request, size: i64) -> bool {
        let (program, Some(access)) = (self.program, self.access(request.event)) else { return false };
        let repeats = self.loops().filter_map(|id| program.loop_at(id).repeats);
        let tests = self.events().map(|(_, event)| event.site.path).chain(repeats).map(|path| program.condition(path));
        let sizes = integer_inputs(program, tests.chain(self.launch.grid).chain(self.launch.block));
        let strides = integer_inputs(program, [access.address]).into_iter().filter(|input| !sizes.contains(input));
        let mut inputs = traffic.inputs.clone();
        inputs.values.extend(strides.map(|stride| (stride, 1)));
        let mut views = self.first_warp(&inputs);
        let address = |(lane, _): &(usize, i64)| Some((*lane, views.get_mut(*lane)?.exact(access.address)? as i64));
        let lanes: Option<Vec<_>> = request.lanes.iter().map(address).collect();
        inputs != traffic.inputs && lanes.is_none_or(|lanes| !Request { lanes, ..request.clone() }.is_wasteful(size))
    }

    fn scatter(&self, site: Site<'u>, access: &Access, request: &Request) -> Scatter {
        let mut steps = request.lanes.windows(2).map(|pair| pair[1].1.wrapping_sub(pair[0].1).saturating_abs());
        let stride = steps.find(|step| *step > request.bytes).unwrap_or(0);
        let by_row = self
            .program
            .terms
            .find(Expr::Thread(1), Sort::UNSIGNED)
            .map(|row| Linear::of(self.program, access.address).coefficient(row));
        let is_struct =
            |node: crate::syntax::ast::Node<'u>| node.ty().is_record() && node.ty().size() == Some(stride as u64);
        match by_row.and_then(|step| step.as_constant()) {
            Some(step) if step == request.bytes => Scatter::SwappedAxes,
            _ if site.node.descendants().any(is_struct) => Scatter::Field(stride),
            _ => Scatter::Stride(stride),
        }
    }
}
