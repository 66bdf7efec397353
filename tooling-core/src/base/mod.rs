//! What every other floor uses: places in files, reading and writing files, and tables that compute a value once.

pub(crate) mod confidence;
pub(crate) mod files;
pub(crate) mod git;
pub(crate) mod location;
pub(crate) mod memo;
pub(crate) mod outline;
pub(crate) mod overlay;
pub(crate) mod scratch;
pub(crate) mod sources;
pub(crate) mod suggest;
pub(crate) mod tokens;
