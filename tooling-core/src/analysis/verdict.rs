//! Obligations, and the one place where they are joined into a verdict.
//!
//! A question about a kernel is a set of obligations, such as "this store is within its buffer". Each is either
//! discharged by a prover or left open with a [`Reason`]. [`Obligations::conclude`] says "proved" only if none is open,
//! and nothing else can make a [`Conclusion`]. A heuristic can hide a finding, but it has no way to close an obligation.
//!
//! For `if (i < n) out[i] = table[key[i]]`, the bounds of `out` and `key` are discharged under the assumption that both
//! hold `n` elements. That of `table` is open, since data decides the index, so the kernel is undecided.
#![allow(missing_docs, reason = "only the built-in checks use these, and they carry no promise")]

use crate::base::confidence::searched_in_vain;
use crate::syntax::ast::Node;
use std::collections::BTreeSet;
use std::fmt;

/// What an obligation rules out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    OutOfBounds,
    SharedRace,
    GlobalRace,
    DivergentBarrier,
    AbandonedBarrier,
    SplitWarp,
    UnwrittenRead,
    MisusedCollective,
    NullUse,
    WrongStride,
    Overflow,
    /// Also of an index that is never widened.
    NarrowIndex,
    ZeroSize,
    BrokenPrecondition,
    Deadlock,
    Misalignment,
    /// Of a condition that a team's check states.
    BrokenRule,
}

/// Why an obligation is open. The earlier ones say more about what is missing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// Some code has no model, as the text describes.
    Unmodelled(String),
    NoSolver,
    /// A pointer is handed to code that is not followed.
    Escapes,
    /// An address is not derived from a known buffer.
    UnknownPointer,
    /// What the text describes is modelled for finding faults, and not for proofs.
    PartlyModelled(&'static str),
    /// A witness shows the fault, but has low confidence.
    HiddenFinding,
    /// The proof needs barriers that all threads reach, and that is not proved.
    MayDiverge,
    /// The solver found a way to break the obligation that depends on a value which is not followed.
    UnknownValue,
    /// It found one that depends on the contents of memory.
    DependsOnData,
    /// It found one with a launch of its own choice.
    NoLaunch,
    /// It found one that the simulator did not confirm.
    Unconfirmed,
    /// No bound on an offset could be stated in terms of the arguments.
    UnknownSize,
    /// A guard lets an index equal an argument, which is likely to be the size of its buffer.
    OneMore,
    Budget,
}

/// What a proof takes for granted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assumption {
    /// A buffer holds at least an amount, such as "n elements".
    Holds {
        buffer: String,
        amount: String,
    },
    /// A buffer goes on before its pointer.
    HoldsBefore {
        buffer: String,
        amount: String,
    },
    /// A stride is at least as long as a row.
    Stride(String),
    /// The strides of these names keep the rows of their buffers apart.
    SeparateRows(BTreeSet<String>),
    /// A precondition from the settings.
    Required(String),
    /// An input that is used as a size has at least some value.
    AtLeast(String, i128),
    /// The kernel has no launch, and does not use these axes.
    UnusedAxes(Vec<String>),
    DistinctBuffers,
    NotNull,
    NoOverflow,
    NoOtherOverflow,
    ExactFloats,
    ExactReciprocals,
    NoRace,
    Lockstep,
    NoException,
    NoHiddenWrites,
    NoAliases,
    /// A variable of this name is taken for the size of a warp.
    IsWarpSize(String),
    NarrowFactors,
    AlignedBuffers,
    ProxyFences,
    WithinSurfaces,
}

/// An obligation that no prover discharged.
#[derive(Clone)]
pub struct Open<'u> {
    pub reason: Reason,
    pub place: Option<Node<'u>>,
}

/// The obligations of one question.
pub(super) struct Obligations<'u> {
    pub(super) fault: Fault,
    open: Vec<Open<'u>>,
    assumptions: BTreeSet<Assumption>,
}

/// What the obligations of one question come to.
pub struct Conclusion<'u> {
    fault: Fault,
    result: Result<BTreeSet<Assumption>, Open<'u>>,
}

/// The faults that were replayed, and the conclusion if a check reports none of them.
pub struct Answer<'u, T> {
    #[doc(hidden)]
    pub faults: Vec<T>,
    #[doc(hidden)]
    pub conclusion: Conclusion<'u>,
}

impl<'u> Obligations<'u> {
    pub(super) fn new(fault: Fault) -> Self {
        Self { fault, open: Vec::new(), assumptions: BTreeSet::new() }
    }

    pub(super) fn leave_open(&mut self, reason: Reason, place: impl Into<Option<Node<'u>>>) {
        self.open.push(Open { reason, place: place.into() });
    }

    pub(super) fn assume(&mut self, assumption: Assumption) {
        self.assumptions.insert(assumption);
    }

    pub(super) fn reasons(&self) -> impl Iterator<Item = &Reason> {
        self.open.iter().map(|open| &open.reason)
    }

    pub(super) fn open_count(&self) -> usize {
        self.open.len()
    }

    /// A replayed fault refutes its obligation, whatever a check then makes of it.
    pub(super) fn conclude<T>(mut self, faults: Vec<T>, first_place: Option<Node<'u>>) -> Answer<'u, T> {
        // What the question about overflow assumes is the arithmetic that it does not ask about.
        if matches!(self.fault, Fault::Overflow | Fault::NarrowIndex)
            && self.assumptions.remove(&Assumption::NoOverflow)
        {
            self.assume(Assumption::NoOtherOverflow);
        }
        if !faults.is_empty() {
            self.leave_open(Reason::HiddenFinding, first_place);
        }
        let result = match self.open.into_iter().min_by(|a, b| a.reason.cmp(&b.reason)) {
            Some(open) => Err(open),
            None => Ok(self.assumptions),
        };
        Answer { faults, conclusion: Conclusion { fault: self.fault, result } }
    }
}

impl<'u> Conclusion<'u> {
    /// Whether a barrier that the job does not see could turn the question's faults into none.
    pub fn depends_on_barriers(&self) -> bool {
        matches!(self.fault, Fault::SharedRace | Fault::GlobalRace | Fault::UnwrittenRead | Fault::DivergentBarrier)
    }

    pub(super) fn open(&self) -> Option<(Fault, Open<'u>)> {
        Some((self.fault, self.result.as_ref().err()?.clone()))
    }

    pub(super) fn into_assumptions(self) -> Option<BTreeSet<Assumption>> {
        self.result.ok()
    }

    /// The assumptions of the proof, or else the reason why there is none and its place.
    pub fn in_words(&self) -> Result<Vec<String>, (String, Option<Node<'u>>)> {
        match &self.result {
            Ok(assumptions) => Ok(assumptions.iter().map(Assumption::to_string).collect()),
            Err(open) => Err((open.reason.in_words(self.fault), open.place)),
        }
    }
}

impl Reason {
    /// The reason, with what would decide the matter.
    fn in_words(&self, fault: Fault) -> String {
        let why = match self {
            Self::Unmodelled(what) => return what.clone(),
            Self::NoSolver => return "the solver z3 was not found; see `gpu-tidy doctor`".to_owned(),
            Self::HiddenFinding => {
                return format!("a possible {fault} has low confidence; --min-confidence low shows it");
            }
            Self::Escapes => "a pointer is handed to code that is not followed",
            Self::UnknownPointer => "a pointer is loaded from memory, or computed in a way that is not followed",
            Self::PartlyModelled(what) => &format!("{what} is not modelled well enough for a proof"),
            Self::MayDiverge => "its barriers are not proved to be reached by all threads",
            Self::UnknownValue => "an index or a condition is not followed",
            Self::DependsOnData => {
                "that depends on the contents of memory; an assertion on the loaded value may decide it"
            }
            Self::NoLaunch => "no launch was seen; a launch, or `Requires` on blockDim and gridDim, may decide it",
            Self::Unconfirmed => {
                "some inputs may still cause one; an assertion or `Requires` on the sizes may decide it"
            }
            Self::UnknownSize => "the size that a buffer needs could not be worked out; `Requires` can state its size",
            Self::OneMore => {
                "a guard lets an index equal its limit; if the buffer has room for that, `Requires` can state its size"
            }
            Self::Budget => "the solver's budget ran out; --effort deep may decide it",
        };
        searched_in_vain(&fault.to_string(), why)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OutOfBounds => "access out of bounds",
            Self::SharedRace | Self::GlobalRace => "race",
            Self::AbandonedBarrier => "abandoned barrier",
            Self::DivergentBarrier => "divergent barrier",
            Self::SplitWarp => "split warp",
            Self::UnwrittenRead => "read of unwritten memory",
            Self::MisusedCollective => "misuse of a collective",
            Self::NullUse => "use of a null pointer",
            Self::WrongStride => "wrong stride",
            Self::Overflow | Self::NarrowIndex => "overflow",
            Self::Deadlock => "deadlock",
            Self::Misalignment => "misaligned access",
            Self::BrokenRule => "breach",
            Self::ZeroSize => "zero size",
            Self::BrokenPrecondition => "broken precondition",
        })
    }
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Holds { buffer, amount } => write!(f, "{buffer} holds at least {amount}"),
            Self::HoldsBefore { buffer, amount } => write!(f, "{buffer} has at least {amount} before it"),
            Self::Required(text) => write!(f, "{text}, as the settings require"),
            Self::Stride(condition) => f.write_str(condition),
            Self::SeparateRows(names) => {
                write!(f, "the strides {} keep rows from overlapping", Vec::from_iter(names.iter().cloned()).join(", "))
            }
            Self::AtLeast(name, least) => write!(f, "{name} >= {least}"),
            Self::UnusedAxes(names) => write!(f, "{} == 1", names.join(", ")),
            Self::DistinctBuffers => f.write_str("different pointers that it is given do not overlap"),
            Self::NotNull => f.write_str("pointers that it never tests are not null"),
            Self::NoOverflow => {
                f.write_str("sizes and loaded values are small enough that no index overflows its type")
            }
            Self::NoOtherOverflow => f.write_str("the host's arithmetic and the loops' counters do not overflow"),
            Self::ExactFloats => f.write_str("sizes are small enough to be exact as floats"),
            Self::ExactReciprocals => {
                f.write_str("its divisions by the host's reciprocals are exact, as they are for the numbers tried")
            }
            Self::NoException => f.write_str("the host catches no exception"),
            Self::NoHiddenWrites => {
                f.write_str("host functions that are not followed change only what they are passed the address of")
            }
            Self::NoAliases => f.write_str("a pointer that the host stores through shares its memory with no other"),
            Self::IsWarpSize(name) => write!(f, "{name} is the GPU's warp size"),
            Self::NarrowFactors => f.write_str("the factors of __mul24 and __umul24 fit 24 bits"),
            Self::AlignedBuffers => {
                f.write_str("each buffer starts at an address that is aligned for its widest access")
            }
            Self::ProxyFences => f.write_str("its proxy fences are made by the threads that need them"),
            Self::WithinSurfaces => f.write_str("its coordinates lie within each surface, and no two surfaces overlap"),
            Self::NoRace => f.write_str("it has no data race"),
            Self::Lockstep => f.write_str("the lanes of a wavefront run in lockstep"),
        }
    }
}
