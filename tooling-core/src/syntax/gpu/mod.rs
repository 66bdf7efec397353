//! Typed views of kernels, launches, memory spaces and thread indices, the same for CUDA and HIP.

mod bounds;
mod builtin;
mod calls;
mod launch;
mod space;

pub use crate::effects::api::{Allocator, Api, Library, Role};
pub use builtin::{Builtin, ThreadIndex};
pub use launch::{Dim3, Kernel, Launch};
pub use space::{ExecutionSpace, MemorySpace};
