//! Typed views of kernels, launches, memory spaces and thread indices, the same for CUDA and HIP.

mod bounds;
mod builtin;
mod calls;
mod launch;
mod space;

pub use builtin::{Builtin, ThreadIndex};
pub use gpu_model::effects::api::{Allocator, Api, Library, Role};
pub use launch::{Dim3, Kernel, Launch};
pub use space::{ExecutionSpace, MemorySpace};
