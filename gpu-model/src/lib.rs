//! The parts of gpu-tidy's analysis that need no parser, and so no libclang.
//!
//! [`effects`] says what the calls of GPU runtimes and libraries do, and [`assembly`] reads inline PTX. [`terms`] are the
//! symbolic values that a function computes, with the machine's [`arithmetic`]. [`logic`] decides formulas about them.
//!
//! `tooling-core` stands on this crate and has the documented API. Anything here may change in any release.
#![allow(missing_docs, reason = "only tooling-core uses these, and they carry no promise")]

pub mod arithmetic;
pub mod assembly;
pub mod effects;
pub mod effort;
mod ids;
pub mod logic;
pub mod terms;
