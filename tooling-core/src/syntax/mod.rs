//! The source as libclang parsed it: the library itself, the tree, and typed views of GPU code.

#[macro_use]
pub(crate) mod sys;

pub mod ast;
pub mod gpu;
