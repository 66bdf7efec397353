//! Cooperative groups. A group's type says what it is, and where the type is `thread_group`, its value does.

use super::Builder;
use super::calls::Invocation;
use super::device::template_numbers;
use crate::analysis::program::{Influence, Reach, Term};
use crate::ir::{BinaryOp, Sort};
use crate::syntax::ast::{Node, Type};
use crate::syntax::gpu::{Builtin, ThreadIndex};
use gpu_model::effects::{Arg, Effect, GroupQuery, Row, Scope};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Group {
    Tile(u32),
    /// Some lanes of a warp.
    Coalesced,
    Block,
    Cluster,
    Grid,
    Unknown,
}

/// The groups that are no tile. As a value, each is its position here, negated; a tile is its size.
const NAMED_GROUPS: [(Group, &str); 5] = [
    (Group::Unknown, "thread_group"),
    (Group::Coalesced, "coalesced_group"),
    (Group::Block, "thread_block"),
    (Group::Cluster, "cluster_group"),
    (Group::Grid, "grid_group"),
];

impl Group {
    fn of_type(ty: Type<'_>) -> Self {
        let name = ty.decl().map_or("", |class| class.name());
        // A tile's rank and size are static members of a base class.
        if name.contains("thread_block_tile") || name.ends_with("tile_base") {
            return template_numbers(ty).first().map_or(Self::Unknown, |size| Self::Tile(*size as u32));
        }
        NAMED_GROUPS.iter().find(|(_, class)| *class == name).map_or(Self::Unknown, |(group, _)| *group)
    }

    fn from_tag(tag: i64) -> Self {
        match usize::try_from(tag.saturating_neg()) {
            Ok(position) => NAMED_GROUPS.get(position).map_or(Self::Unknown, |(group, _)| *group),
            Err(_) => Self::Tile(tag as u32),
        }
    }

    fn tag(self) -> i64 {
        match self {
            Self::Tile(size) => size.into(),
            _ => NAMED_GROUPS.iter().position(|(group, _)| *group == self).map_or(0, |position| -(position as i64)),
        }
    }

    pub(super) fn reach(self, warp: Reach) -> Reach {
        match self {
            Self::Tile(size) => Reach::Tile(size.max(1)),
            Self::Coalesced => warp,
            Self::Block => Reach::Block,
            Self::Cluster => Reach::Cluster,
            Self::Grid => Reach::Grid,
            Self::Unknown => Reach::Partial,
        }
    }
}

/// The size of the tile that a tile was cut from. `None` if it was cut from the block.
fn parent_tile(call: &Invocation<'_>) -> Option<i64> {
    let spelling = call.object_type().or_else(|| Some(call.callee?.parent()?.ty()))?.canonical().to_string();
    let (_, parent) = spelling.split_once('<')?.1.split_once("thread_block_tile<")?;
    parent.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

impl<'u> Builder<'_, 'u> {
    /// The group that a call is about.
    pub(super) fn group(&mut self, row: &Row, call: &Invocation<'u>) -> Group {
        let (ty, value) = match (row.position(Arg::Group), call.this) {
            (Some(index), _) => {
                (call.argument_node(index).map(|node| node.bare().ty()), self.argument_value(call, index))
            }
            (None, Some(this)) => (call.object_type(), self.peek(this, 1, Sort::Bytes)),
            // Some members are static.
            (None, None) => (call.callee.and_then(|callee| callee.parent()).map(|class| class.ty()), None),
        };
        match ty.map_or(Group::Unknown, Group::of_type) {
            Group::Unknown => {
                let tag = value.map(|value| self.program.terms.part(value, 0, 1, Sort::LONG));
                tag.and_then(|tag| self.program.terms.value(tag)).map_or(Group::Unknown, Group::from_tag)
            }
            known => known,
        }
    }

    pub(super) fn group_effect(&mut self, row: &Row, call: &Invocation<'u>) -> Option<Term> {
        let group = match row.effect {
            Effect::Query(query) => {
                let group = self.group(row, call);
                let answer = self
                    .group_query(query, group, parent_tile(call), call.node)
                    .unwrap_or_else(|| self.unknown(call.sort, call.node));
                return Some(self.program.terms.convert(answer, call.sort));
            }
            Effect::MakeGroup(Scope::Thread) => Group::Tile(1),
            Effect::MakeGroup(Scope::Warp) => Group::Coalesced,
            Effect::MakeGroup(Scope::Block) => Group::Block,
            Effect::MakeGroup(Scope::Cluster) => Group::Cluster,
            Effect::MakeGroup(_) => Group::Grid,
            _ => match call.role(row, Arg::Count) {
                Some(size) => self.program.terms.value(size).map_or(Group::Unknown, Group::from_tag),
                None => Group::of_type(call.node.ty()),
            },
        };
        let tag = self.number(group.tag());
        Some(self.tagged(tag))
    }

    pub(super) fn is_first_of_group(&mut self, row: &Row, call: &Invocation<'u>) -> Term {
        let group = self.group(row, call);
        let rank = self
            .group_query(GroupQuery::Rank, group, None, call.node)
            .unwrap_or_else(|| self.unknown(Sort::UNSIGNED, call.node));
        let zero = self.program.terms.constant(0, self.program.terms.sort(rank));
        self.program.terms.binary(BinaryOp::Equal, rank, zero)
    }

    fn vector(&mut self, builtin: Builtin, node: Node<'u>) -> [Term; 3] {
        [0, 1, 2].map(|axis| self.index(ThreadIndex { builtin, axis }, node))
    }

    fn count(&mut self, extents: Builtin, node: Node<'u>) -> Term {
        let [x, y, z] = self.vector(extents, node);
        let plane = self.program.terms.binary(BinaryOp::Mul, x, y);
        self.program.terms.binary(BinaryOp::Mul, plane, z)
    }

    /// An index of three axes as one number.
    fn rank(&mut self, position: Builtin, extents: Builtin, node: Node<'u>) -> Term {
        let (position, extents) = (self.vector(position, node), self.vector(extents, node));
        let terms = &mut self.program.terms;
        [1, 0].into_iter().fold(position[2], |outer, axis| {
            let scaled = terms.binary(BinaryOp::Mul, outer, extents[axis]);
            terms.binary(BinaryOp::Add, scaled, position[axis])
        })
    }

    pub(super) fn rank_in_cluster(&mut self, node: Node<'u>) -> Option<Term> {
        let (sizes, position) = (self.program.cluster?, self.vector(Builtin::BlockIdx, node));
        let terms = &mut self.program.terms;
        let rank = (0..3).rev().fold(terms.constant(0, Sort::UNSIGNED), |outer, axis| {
            let size = terms.constant(sizes[axis], Sort::UNSIGNED);
            let (scaled, own) =
                (terms.binary(BinaryOp::Mul, outer, size), terms.binary(BinaryOp::Rem, position[axis], size));
            terms.binary(BinaryOp::Add, scaled, own)
        });
        self.program.ranks_in_cluster.insert(rank);
        Some(rank)
    }

    pub(super) fn lane_id(&mut self, node: Node<'u>) -> Term {
        let rank = self.rank(Builtin::ThreadIdx, Builtin::BlockDim, node);
        let size = self.program.terms.constant(self.program.unit.limits().warp_size as i64, Sort::UNSIGNED);
        self.program.terms.binary(BinaryOp::Rem, rank, size)
    }

    pub(super) fn group_query(
        &mut self,
        query: GroupQuery,
        group: Group,
        parent: Option<i64>,
        node: Node<'u>,
    ) -> Option<Term> {
        match query {
            GroupQuery::RankInCluster => return self.rank_in_cluster(node),
            GroupQuery::ClusterSize => return self.program.cluster.map(|[x, y, z]| self.number(x * y * z)),
            _ => {}
        }
        let (thread, threads) =
            (self.rank(Builtin::ThreadIdx, Builtin::BlockDim, node), self.count(Builtin::BlockDim, node));
        let (block, blocks) =
            (self.rank(Builtin::BlockIdx, Builtin::GridDim, node), self.count(Builtin::GridDim, node));
        let mut record = |builtin| {
            self.named_axes = Influence::THREAD | Influence::BLOCK;
            let components = self.vector(builtin, node).into_iter().zip([0, 4, 8]);
            components
                .fold(Term::UNSET, |record, (component, offset)| self.program.terms.with(record, offset, 4, component))
        };
        match query {
            GroupQuery::ThreadIdx => return Some(record(Builtin::ThreadIdx)),
            GroupQuery::BlockIdx => return Some(record(Builtin::BlockIdx)),
            GroupQuery::BlockDim => return Some(record(Builtin::BlockDim)),
            _ => {}
        }
        let terms = &mut self.program.terms;
        Some(match (query, group) {
            (GroupQuery::BlockRank, _) => block,
            (GroupQuery::BlockCount, _) => blocks,
            (GroupQuery::Rank, Group::Block) => thread,
            (GroupQuery::Size, Group::Block) => threads,
            (GroupQuery::Rank | GroupQuery::Size, Group::Grid) => {
                let [thread, threads, block, blocks] =
                    [thread, threads, block, blocks].map(|term| terms.convert(term, Sort::SIZE));
                let before =
                    terms.binary(BinaryOp::Mul, if query == GroupQuery::Rank { block } else { blocks }, threads);
                if query == GroupQuery::Rank { terms.binary(BinaryOp::Add, before, thread) } else { before }
            }
            (_, Group::Tile(size)) => {
                let size = terms.constant(size.into(), Sort::UNSIGNED);
                match query {
                    GroupQuery::Rank => terms.binary(BinaryOp::Rem, thread, size),
                    GroupQuery::TileRank => {
                        let parent = parent.map(|threads| terms.constant(threads, Sort::UNSIGNED));
                        let in_parent = parent.map_or(thread, |parent| terms.binary(BinaryOp::Rem, thread, parent));
                        terms.binary(BinaryOp::Div, in_parent, size)
                    }
                    GroupQuery::TileCount => {
                        let (threads, one) = (
                            parent.map_or(threads, |threads| terms.constant(threads, Sort::UNSIGNED)),
                            terms.constant(1, Sort::UNSIGNED),
                        );
                        let spare = terms.binary(BinaryOp::Sub, size, one);
                        let padded = terms.binary(BinaryOp::Add, threads, spare);
                        terms.binary(BinaryOp::Div, padded, size)
                    }
                    _ => size,
                }
            }
            _ => return None,
        })
    }
}
