//! Rows that a project's settings add for its own wrappers, and the preconditions that they state.

use super::api::{Allocator, Library};
use super::precondition::{Condition, Precondition};
use super::{Arg, Effect, Known, Row, Scope};
use serde::{Deserialize, Serialize};

/// One entry of `Functions`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct Declared {
    /// With or without its namespaces and its class.
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    role: Option<Role>,
    #[serde(default)]
    arguments: Vec<Argument>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    requires: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Role {
    AllocateDevice,
    AllocateManaged,
    AllocatePinned,
    FreeDevice,
    FreePinned,
    Copy,
    Fill,
    Launch,
    ParallelFor,
    Synchronize,
    QueryError,
    CheckStatus,
    SetDevice,
    BlockBarrier,
    WarpBarrier,
    Exit,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Argument {
    Other,
    Out,
    Target,
    Source,
    Bytes,
    Count,
    Stream,
    Event,
    Device,
    Kernel,
    Functor,
    Grid,
    Block,
    SharedBytes,
}

impl Role {
    fn effect(self) -> Effect {
        match self {
            Self::AllocateDevice => Effect::Allocate(Allocator::Device),
            Self::AllocateManaged => Effect::Allocate(Allocator::Managed),
            Self::AllocatePinned => Effect::Allocate(Allocator::Pinned),
            Self::FreeDevice => Effect::Free(Allocator::Device),
            Self::FreePinned => Effect::Free(Allocator::Pinned),
            Self::Copy => Effect::Copy,
            Self::Fill => Effect::Fill,
            Self::Launch => Effect::Launch,
            Self::ParallelFor => Effect::ForEachIndex,
            Self::Synchronize => Effect::Synchronize,
            Self::QueryError => Effect::QueryError,
            Self::CheckStatus => Effect::Other,
            Self::SetDevice => Effect::SetDevice,
            Self::BlockBarrier => Effect::Barrier(Scope::Block),
            Self::WarpBarrier => Effect::Barrier(Scope::Warp),
            Self::Exit => Effect::Exit,
        }
    }
}

impl Argument {
    fn role(self) -> Arg {
        match self {
            Self::Other => Arg::Any,
            Self::Out => Arg::Out,
            Self::Target => Arg::Target,
            Self::Source => Arg::Source,
            Self::Bytes => Arg::Bytes,
            Self::Count => Arg::Count,
            Self::Stream => Arg::Stream,
            Self::Event => Arg::Event,
            Self::Device => Arg::Device,
            Self::Kernel => Arg::Kernel,
            Self::Functor => Arg::Functor,
            Self::Grid => Arg::Grid,
            Self::Block => Arg::Block,
            Self::SharedBytes => Arg::SharedBytes,
        }
    }
}

impl Declared {
    pub fn says_nothing(&self) -> bool {
        self.role.is_none() && self.requires.is_empty()
    }

    pub fn preconditions(&self) -> impl Iterator<Item = Precondition> {
        self.requires.iter().map(|condition| Precondition { function: self.name.clone(), condition: condition.clone() })
    }

    /// The row lives as long as the built-in ones. A worker makes a few bytes of them for each job.
    pub fn known(&self) -> Option<Known> {
        let effect = self.role?.effect();
        let arguments: Vec<_> = match effect {
            Effect::Free(_) if self.arguments.is_empty() => vec![Arg::Target],
            _ => self.arguments.iter().map(|argument| argument.role()).collect(),
        };
        let library = if matches!(effect, Effect::Barrier(_)) { Library::INTRINSIC } else { Library::CUDA };
        let row = Box::leak(Box::new(Row { names: "", effect, arguments: arguments.leak() }));
        Some(Known { library: Some(library), row: Some(row) })
    }
}
