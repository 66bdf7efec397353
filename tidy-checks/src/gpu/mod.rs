//! The checks of source code.

pub(crate) mod arch_macro_on_host;
pub(crate) mod collective;
pub(crate) mod default_stream;
pub(crate) mod deprecated_api;
pub(crate) mod divergent_barrier;
pub(crate) mod double_promotion;
pub(crate) mod global_memory_race;
pub(crate) mod host_call;
pub(crate) mod host_variable;
pub(crate) mod index_overflow;
pub(crate) mod launch_limits;
pub(crate) mod mismatched_free;
pub(crate) mod narrow_index;
pub(crate) mod null_argument;
pub(crate) mod out_of_bounds;
pub(crate) mod return_before_barrier;
pub(crate) mod shared_memory_race;
pub(crate) mod shared_memory_size;
pub(crate) mod shuffle_mask;
pub(crate) mod stride_loop;
pub(crate) mod unbounded_launch;
pub(crate) mod unchecked_launch;
pub(crate) mod unchecked_status;
pub(crate) mod uninitialized_shared;
pub(crate) mod warp_size;
pub(crate) mod wrong_memory_space;
