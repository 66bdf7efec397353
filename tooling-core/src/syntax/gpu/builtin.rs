//! `threadIdx.x` and its kin, in each of their spellings.

use crate::syntax::ast::{Call, Kind, Node};

/// One of the four built-in vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    /// `threadIdx`.
    ThreadIdx,
    /// `blockIdx`.
    BlockIdx,
    /// `blockDim`.
    BlockDim,
    /// `gridDim`.
    GridDim,
}

/// One component of a built-in vector, such as `blockIdx.y`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadIndex {
    /// The vector.
    pub builtin: Builtin,
    /// 0 for x, 1 for y and 2 for z.
    pub axis: usize,
}

impl Builtin {
    /// The vector that an expression names as a whole.
    pub fn cast(node: Node<'_>) -> Option<Self> {
        let variable = node.variable()?;
        let builtin = match variable.name() {
            "threadIdx" => Self::ThreadIdx,
            "blockIdx" => Self::BlockIdx,
            "blockDim" => Self::BlockDim,
            "gridDim" => Self::GridDim,
            _ => return None,
        };
        variable.is_system().then_some(builtin)
    }
}

impl ThreadIndex {
    /// The view of `threadIdx.x`, of `hipThreadIdx_x`, or of the call that HIP's headers make of either.
    pub fn cast(node: Node<'_>) -> Option<Self> {
        match node.kind() {
            Kind::Member => {
                let builtin = Builtin::cast(node.operands().next()?)?;
                Some(Self { builtin, axis: ["x", "y", "z"].iter().position(|axis| *axis == node.name())? })
            }
            // ROCm 6 reads the components as properties, which libclang does not name.
            Kind::Implicit if node.unit().is_hip() && node.inner().is_none() => {
                node.operands().find_map(|part| Self::cast(part.bare()))
            }
            Kind::Call if node.unit().is_hip() => {
                let call = Call::cast(node)?;
                let callee = call.callee().filter(|callee| callee.is_system())?;
                let builtin = match callee.name() {
                    _ if callee.kind() == Kind::Conversion => {
                        let member = call.callee_expression()?.bare();
                        return Self::cast(member.operands().next()?.bare());
                    }
                    "__get_x" | "__get_y" | "__get_z" => {
                        let builtin = node.descendants().find_map(Builtin::cast)?;
                        return Some(Self { builtin, axis: "xyz".find(callee.name().chars().last()?)? });
                    }
                    "__ockl_get_local_id" => Builtin::ThreadIdx,
                    "__ockl_get_group_id" => Builtin::BlockIdx,
                    "__ockl_get_local_size" => Builtin::BlockDim,
                    "__ockl_get_num_groups" => Builtin::GridDim,
                    _ => return None,
                };
                Some(Self {
                    builtin,
                    axis: usize::try_from(call.arguments().first()?.integer()?).ok().filter(|axis| *axis < 3)?,
                })
            }
            _ => None,
        }
    }
}
