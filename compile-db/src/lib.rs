//! Reads a compilation database and works out the compile jobs inside each command.
//!
//! A [`Database`] holds [`Entry`] values. An [`Interpreter`] reads an entry's nvcc, hipcc, clang, gcc or cl command
//! into an [`Invocation`], whose action graph gives one host [`Job`] and one device job per architecture. A
//! [`Selection`] picks among them. Nothing is ever executed.
//!
//! ```
//! use compile_db::{Adjustments, Entry, Interpreter, Selection};
//!
//! let entry = Entry::from_command(".", "a.cu", "ccache nvcc -DN=4,FAST -arch=sm_80 -c a.cu");
//! let jobs = Interpreter::new().interpret(&entry, &Adjustments::default())?.jobs();
//! let device = Selection::Device(None).pick(&jobs).unwrap();
//! assert_eq!(device[0].target(), "sm_80");
//! assert!(device[0].arguments().contains(&"-DFAST".to_owned()));
//! # Ok::<(), compile_db::CommandError>(())
//! ```

mod arch;
mod argument;
mod borrow;
mod compiler;
mod database;
mod entry;
mod error;
mod expand;
mod flag;
mod interpreter;
mod job;
mod language;
mod launcher;
mod ninja;
mod options;
mod paths;
mod plan;
mod sanitizer;
mod select;
mod split;
mod triple;

pub use arch::{Arch, Vendor};
pub use argument::{Adjustments, Argument, Fate};
pub use compiler::Compiler;
pub use database::Database;
pub use entry::Entry;
pub use error::{CommandError, LoadError};
pub use flag::{Flag, Search};
pub use interpreter::{Interpreter, Invocation, Outcome, Planned};
pub use job::{Emits, Job};
pub use language::Language;
pub use sanitizer::DroppedSanitizer;
pub use select::Selection;
// Shared with gpu-tidy's other crates, and no part of the promised API.
#[doc(hidden)]
pub use {
    expand::expand_options_files,
    paths::{absolute, read_text},
    split::posix as split_shell_line,
};
