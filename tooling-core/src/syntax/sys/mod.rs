//! This crate's only module with `unsafe`: thin wrappers of libclang and of a few process calls.
#![allow(unsafe_code)]
#![allow(non_upper_case_globals, reason = "libclang's names")]

#[macro_use]
mod library;
mod cursor;
mod inspect;
pub(crate) mod process;
mod translation_unit;
mod types;

pub(crate) use cursor::{Constant, Cursor, PackedCursor, TemplateArgument, Walk};
pub(crate) use library::load;
pub(crate) use translation_unit::{Diagnostic, File, Level, ParseOptions, Place, Position, TranslationUnit};
pub(crate) use types::RawType;
