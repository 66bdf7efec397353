//! Typed views of kernels, launches, memory spaces and thread indices, the same for CUDA and HIP.

mod api;
mod bounds;
mod builtin;
mod launch;
mod space;

pub use api::{Allocator, Api, Library, Role};
pub use builtin::{Builtin, ThreadIndex};
pub use launch::{Dim3, Kernel, Launch};
pub use space::{ExecutionSpace, MemorySpace};
