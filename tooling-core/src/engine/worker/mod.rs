//! Parsing and checking one unit, in a process of its own so that a crash or a hang costs one job.

mod analyse;
mod answers;
mod diagnostics;
mod dialect;
mod embedded;
mod mend;
mod models;
mod overlay;
mod process;
mod together;
mod variants;

pub(crate) use analyse::analyse;
pub(crate) use dialect::is_harmless;
pub(crate) use process::{Cancellation, Limits, Lost, Workers, is_worker, serve, tune_allocator, watch};

use crate::engine::cache::Part;
use crate::engine::scan::SidedMacro;
use crate::matcher::Query;
use crate::syntax::ast::Target;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

/// The failure of a request whose prefix holds a header of the project that must be mended, or a function to link.
pub(crate) const NEEDS_LIBRARY_PREFIX: &str = "a header of the project must be read outside the prefix";

/// What to look for. Units that were parsed alike give the same result for equal values of this.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Analysis {
    pub(crate) checks: Vec<String>,
    pub(crate) queries: Vec<Query>,
    pub(crate) options: BTreeMap<String, String>,
    pub(crate) functions: Vec<gpu_model::effects::declared::Declared>,
    pub(crate) effort: gpu_model::effort::Effort,
    pub(crate) warnings: bool,
    pub(crate) preprocessor: bool,
    /// The checks look only at what is written, so no template need be instantiated.
    pub(crate) only_as_written: bool,
    /// The unit's symbols are wanted, for linking.
    pub(crate) symbols: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Request {
    pub(crate) file: PathBuf,
    /// The texts that stand in for files, by their real paths.
    pub(crate) overlay: Vec<(PathBuf, Vec<u8>)>,
    /// The folders of libraries, whose code is followed but not checked.
    pub(crate) libraries: Vec<PathBuf>,
    pub(crate) arguments: Vec<String>,
    pub(crate) folders: Vec<PathBuf>,
    pub(crate) target: Target,
    pub(crate) sided_macros: Vec<SidedMacro>,
    pub(crate) analysis: Analysis,
    /// The `#include` lines of the file that the prefix has run already, and that must not run twice.
    pub(crate) blanked: Vec<(Range<usize>, String)>,
    /// The files in whose tables of device functions only the chosen rows need to be instantiated.
    pub(crate) files_with_tables: Vec<PathBuf>,
    /// Functions that the prefix was analysed without. A unit that defines one must be parsed as a whole.
    pub(crate) missing_bodies: Vec<String>,
    /// The project's files that the prefix holds.
    pub(crate) prefix_files: Vec<PathBuf>,
    pub(crate) prefix_has_library_errors: bool,
    /// Where to save the unit as a prefix.
    pub(crate) save_as: Option<PathBuf>,
    /// It is a prefix of headers whose function bodies nothing needs.
    pub(crate) skips_bodies: bool,
    /// The library of z3, if there is one.
    pub(crate) solver: Option<PathBuf>,
    pub(crate) profile: bool,
    pub(crate) link: Option<Link>,
}

/// The units that a request's own is linked with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Link {
    pub(crate) others: Vec<Request>,
    /// The keys of the functions of the request's own unit that are analysed.
    pub(crate) starts: Vec<String>,
    /// The id of each linked symbol, and the unit that defines it. The request's own has the number 0.
    pub(crate) symbols: Vec<(String, usize)>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Response {
    pub(crate) part: Part,
    /// Seconds by phase and by check.
    pub(crate) times: Vec<(String, f64)>,
}
