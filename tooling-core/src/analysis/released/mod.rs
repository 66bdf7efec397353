//! Views for custom checks, whose interfaces are promised. [`Trace`] shows the model that the built-in checks use.
//! [`Cfg`] and [`Dependence`] read the tree, because they also answer for templates as written, which have no IR.

mod cfg;
mod dependence;
mod trace;

pub use cfg::Cfg;
pub use dependence::Dependence;
pub use trace::{Access, Affine, Barrier, Condition, Race, Reason, Site, Trace};
