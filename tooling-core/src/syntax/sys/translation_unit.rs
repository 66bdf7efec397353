//! A parsed file with its sources, positions and diagnostics.

use super::Cursor;
use super::library::string;
use clang_sys::*;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CString, c_char, c_uint};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::ptr;

#[derive(Clone, Copy, Default)]
pub(crate) struct ParseOptions {
    /// The file is a prefix that will be saved.
    pub(crate) prefix: bool,
    /// The templates that wait for the end of the file are not instantiated.
    pub(crate) skips_instantiation: bool,
    /// Functions have no bodies, but for those that are `constexpr` or return `auto`.
    pub(crate) skips_bodies: bool,
    pub(crate) preprocessor_record: bool,
}

pub(crate) struct TranslationUnit {
    index: CXIndex,
    raw: CXTranslationUnit,
    /// The start and the length of the files' texts. libclang finds one by going through all expansions of macros.
    buffers: RefCell<FxHashMap<CXFile, (*const c_char, usize)>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct File<'tu>(pub(super) CXFile, pub(super) PhantomData<&'tu ()>);

/// A position that may lie inside a macro expansion.
#[derive(Clone, Copy)]
pub(crate) struct Position<'tu>(pub(super) CXSourceLocation, pub(super) PhantomData<&'tu ()>);

/// A position in a file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Place<'tu> {
    pub(crate) file: File<'tu>,
    pub(crate) line: u32,
    pub(crate) column: u32,
    pub(crate) offset: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Note,
    Warning,
    Error,
}

pub(crate) struct Diagnostic<'tu> {
    pub(crate) level: Level,
    pub(crate) message: String,
    /// The `-W` flag that controls it, if any.
    pub(crate) option: String,
    pub(crate) position: Position<'tu>,
    pub(crate) notes: Vec<Diagnostic<'tu>>,
}

fn c_string(text: impl AsRef<std::ffi::OsStr>) -> Option<CString> {
    CString::new(text.as_ref().as_encoded_bytes()).ok()
}

impl TranslationUnit {
    /// Parses the file among `arguments`. `overlay` replaces the contents of files.
    pub(crate) fn parse(
        arguments: &[String],
        overlay: &BTreeMap<PathBuf, Vec<u8>>,
        options: ParseOptions,
    ) -> Option<Self> {
        let words = arguments.iter().map(c_string).collect::<Option<Vec<_>>>()?;
        let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
        let names = overlay.keys().map(c_string).collect::<Option<Vec<_>>>()?;
        let unsaved = |(name, bytes): (&CString, &Vec<u8>)| CXUnsavedFile {
            Filename: name.as_ptr(),
            Contents: bytes.as_ptr().cast(),
            Length: bytes.len() as _,
        };
        let mut unsaved: Vec<_> = names.iter().zip(overlay.values()).map(unsaved).collect();
        // Without the first, one missing include stops instantiation; without the second, lambdas lack their sides.
        let mut flags = CXTranslationUnit_KeepGoing | CXTranslationUnit_VisitImplicitAttributes;
        if options.prefix {
            flags |= CXTranslationUnit_Incomplete | CXTranslationUnit_ForSerialization;
        }
        if options.skips_bodies {
            flags |= CXTranslationUnit_SkipFunctionBodies;
        }
        if options.skips_instantiation {
            flags |= CXTranslationUnit_Incomplete;
        }
        if options.preprocessor_record {
            flags |= CXTranslationUnit_DetailedPreprocessingRecord;
        }
        // Excluding a prefix's declarations also makes instantiated functions children of the translation unit.
        let mut unit =
            Self { index: clang!(clang_createIndex(1, 0)), raw: ptr::null_mut(), buffers: RefCell::default() };
        let (count, files) = (pointers.len() as _, unsaved.len() as _);
        clang!(clang_parseTranslationUnit2(
            unit.index,
            ptr::null(),
            pointers.as_ptr(),
            count,
            unsaved.as_mut_ptr(),
            files,
            flags,
            &mut unit.raw
        ));
        (!unit.raw.is_null()).then_some(unit)
    }

    pub(crate) fn save(&self, path: &Path) -> bool {
        c_string(path)
            .is_some_and(|path| clang!(clang_saveTranslationUnit(self.raw, path.as_ptr(), 0)) == CXSaveError_None)
    }

    pub(crate) fn cursor(&self) -> Cursor<'_> {
        Cursor::new(clang!(clang_getTranslationUnitCursor(self.raw)))
    }

    pub(crate) fn cursor_at<'tu>(&'tu self, position: Position<'tu>) -> Option<Cursor<'tu>> {
        Cursor::valid(clang!(clang_getCursor(self.raw, position.0)))
    }

    pub(crate) fn triple(&self) -> String {
        let info = clang!(clang_getTranslationUnitTargetInfo(self.raw));
        let triple = string(clang!(clang_TargetInfo_getTriple(info)));
        clang!(clang_TargetInfo_dispose(info));
        triple
    }

    /// Every file that was read, without those of a prefix.
    pub(crate) fn inclusions(&self) -> Vec<File<'_>> {
        extern "C" fn add(file: CXFile, _: *mut CXSourceLocation, _: c_uint, data: CXClientData) {
            // SAFETY: `data` is the vector below, which outlives the call.
            unsafe { &mut *data.cast::<Vec<File<'_>>>() }.push(File(file, PhantomData));
        }
        let mut files: Vec<File<'_>> = Vec::new();
        clang!(clang_getInclusions(self.raw, add, (&raw mut files).cast()));
        files.retain(|file| !file.0.is_null());
        files
    }

    pub(crate) fn files(&self) -> Vec<File<'_>> {
        let mut files = self.inclusions();
        files.sort_by_key(|file| file.0);
        files.dedup();
        files
    }

    pub(crate) fn contents<'tu>(&'tu self, file: File<'tu>) -> &'tu [u8] {
        let (start, size) = *self.buffers.borrow_mut().entry(file.0).or_insert_with(|| {
            let mut size = 0;
            (clang!(clang_getFileContents(self.raw, file.0, &mut size)), size)
        });
        // SAFETY: the buffer belongs to the translation unit and has `size` bytes.
        if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start.cast(), size) } }
    }

    /// By the file's end, since `#pragma clang system_header` applies from where it stands.
    pub(crate) fn is_system_header<'tu>(&'tu self, file: File<'tu>) -> bool {
        let end = self.contents(file).len().saturating_sub(1) as c_uint;
        self.position_at(file, end).is_in_system_header()
    }

    pub(crate) fn position_at<'tu>(&'tu self, file: File<'tu>, offset: u32) -> Position<'tu> {
        Position(clang!(clang_getLocationForOffset(self.raw, file.0, offset)), PhantomData)
    }

    pub(crate) fn skipped_ranges(&self) -> Vec<(Position<'_>, Position<'_>)> {
        let list = clang!(clang_getAllSkippedRanges(self.raw));
        // SAFETY: libclang always returns a list, with `count` ranges, that lives until it is disposed of.
        let ranges =
            unsafe { (0..(*list).count as usize).map(|index| Position::ends(*(*list).ranges.add(index))).collect() };
        clang!(clang_disposeSourceRangeList(list));
        ranges
    }

    pub(crate) fn diagnostics(&self) -> Vec<Diagnostic<'_>> {
        let count = clang!(clang_getNumDiagnostics(self.raw));
        (0..count).map(|index| Diagnostic::take(clang!(clang_getDiagnostic(self.raw, index)))).collect()
    }
}

impl Drop for TranslationUnit {
    fn drop(&mut self) {
        clang!(clang_disposeTranslationUnit(self.raw));
        clang!(clang_disposeIndex(self.index));
    }
}

impl Diagnostic<'_> {
    fn take(raw: CXDiagnostic) -> Self {
        let children = clang!(clang_getChildDiagnostics(raw));
        let note = |index| Self::take(clang!(clang_getDiagnosticInSet(children, index)));
        let diagnostic = Self {
            level: match clang!(clang_getDiagnosticSeverity(raw)) {
                CXDiagnostic_Error | CXDiagnostic_Fatal => Level::Error,
                CXDiagnostic_Warning => Level::Warning,
                _ => Level::Note,
            },
            message: string(clang!(clang_getDiagnosticSpelling(raw))),
            option: string(clang!(clang_getDiagnosticOption(raw, ptr::null_mut()))),
            position: Position(clang!(clang_getDiagnosticLocation(raw)), PhantomData),
            notes: (0..clang!(clang_getNumDiagnosticsInSet(children))).map(note).collect(),
        };
        clang!(clang_disposeDiagnostic(raw));
        diagnostic
    }
}

impl File<'_> {
    pub(crate) fn name(self) -> PathBuf {
        string(clang!(clang_getFileName(self.0))).into()
    }
}

macro_rules! place {
    ($function:ident, $position:expr) => {{
        let mut place = Place { file: File(ptr::null_mut(), PhantomData), line: 0, column: 0, offset: 0 };
        clang!($function($position.0, &mut place.file.0, &mut place.line, &mut place.column, &mut place.offset));
        (!place.file.0.is_null()).then_some(place)
    }};
}

impl<'tu> Position<'tu> {
    pub(super) fn ends(range: CXSourceRange) -> (Self, Self) {
        (Self(clang!(clang_getRangeStart(range)), PhantomData), Self(clang!(clang_getRangeEnd(range)), PhantomData))
    }

    /// Where a macro's argument is written, or else where the macro is used.
    pub(crate) fn in_file(self) -> Option<Place<'tu>> {
        place!(clang_getFileLocation, self)
    }

    /// Where the characters are written, which may be a macro's body.
    pub(crate) fn spelled(self) -> Option<Place<'tu>> {
        place!(clang_getSpellingLocation, self)
    }

    /// Where the outermost macro is used.
    pub(crate) fn expanded(self) -> Option<Place<'tu>> {
        place!(clang_getExpansionLocation, self)
    }

    pub(crate) fn is_in_system_header(self) -> bool {
        clang!(clang_Location_isInSystemHeader(self.0)) != 0
    }

    /// Equal for two positions of one translation unit if they are the same token; 0 for none.
    pub(crate) fn id(self) -> u32 {
        self.0.int_data
    }
}
