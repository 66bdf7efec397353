//! From jobs to a report: settings, toolchains, workers, prefixes and caches.

pub(crate) mod cache;
pub(crate) mod change;
pub(crate) mod cover;
pub(crate) mod dump;
pub(crate) mod finish;
pub(crate) mod guess;
pub(crate) mod moved;
pub(crate) mod options;
pub(crate) mod prefix;
pub(crate) mod project;
pub(crate) mod run;
pub(crate) mod scan;
pub(crate) mod selection;
pub(crate) mod session;
pub(crate) mod settings;
pub mod testing;
pub(crate) mod tool;
pub(crate) mod toolchain;
pub(crate) mod trial;
pub(crate) mod verdicts;
pub(crate) mod watcher;
pub(crate) mod worker;
