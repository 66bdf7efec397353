//! Loading libclang. clang-sys gives the types; its own loader is per thread and cannot be given a path.

use clang_sys::{CXClientData, CXCursor, CXFieldVisitor, CXString, CXType, Functions};
use std::ffi::{CStr, c_longlong, c_uint};
use std::path::Path;
use std::sync::{Mutex, OnceLock};

type VisitParts = unsafe extern "C" fn(CXType, CXFieldVisitor, CXClientData) -> c_uint;

pub(super) struct Library {
    pub(super) functions: Functions,
    // clang-sys does not declare these. libclang has the first from version 21 on, and the others from 20 on.
    pub(super) visit_methods: Option<VisitParts>,
    pub(super) visit_bases: Option<VisitParts>,
    pub(super) offset_of_base: Option<unsafe extern "C" fn(CXCursor, CXCursor) -> c_longlong>,
    _handle: libloading::Library,
}

pub(super) static LIBRARY: OnceLock<Library> = OnceLock::new();

/// Calls a libclang function. The wrappers' lifetimes keep each handle within the life of its translation unit.
macro_rules! clang {
    ($name:ident($($argument:expr),*)) => {{
        let function = $crate::syntax::sys::library::LIBRARY.get().and_then(|library| library.functions.$name);
        let function = function.expect(concat!(stringify!($name), " is loaded before anything is parsed"));
        #[allow(clippy::macro_metavars_in_unsafe, unused_unsafe)]
        // SAFETY: the signature is that of libclang's headers, and each wrapper passes only handles that are alive.
        unsafe { function($($argument),*) }
    }};
}

macro_rules! symbols {
    ($handle:ident: $($name:ident)*) => {{
        let mut functions = Functions::default();
        // SAFETY: each symbol is given the type that clang-sys declares for it.
        $(functions.$name = unsafe { $handle.get(stringify!($name).as_bytes()) }.ok().map(|symbol| *symbol);)*
        functions
    }};
}

/// Loads the library, unless one is loaded already, and returns its version text.
pub(crate) fn load(path: &Path) -> Result<String, String> {
    static LOADING: Mutex<()> = Mutex::new(());
    let _only_one = LOADING.lock();
    if LIBRARY.get().is_none() {
        // SAFETY: libclang's initialisers have no preconditions.
        let handle = unsafe { libloading::Library::new(path) }.map_err(|error| error.to_string())?;
        let functions = symbols!(handle:
            clang_CXXMethod_isDefaulted clang_getCursorLexicalParent clang_getEnumDeclIntegerType
            clang_CXXMethod_isExplicit clang_CXXConstructor_isDefaultConstructor clang_getFieldDeclBitWidth
            clang_getCursorTLSKind clang_getCursorExceptionSpecificationType clang_getOverriddenCursors
            clang_disposeOverriddenCursors clang_isVirtualBase clang_isRestrictQualifiedType clang_Type_getValueType
            clang_getUnqualifiedType clang_getCursor clang_Cursor_getOffsetOfField
            clang_getClangVersion clang_getCString clang_disposeString clang_createIndex clang_disposeIndex
            clang_parseTranslationUnit2 clang_disposeTranslationUnit clang_saveTranslationUnit
            clang_getTranslationUnitCursor clang_getTranslationUnitTargetInfo clang_TargetInfo_getTriple
            clang_TargetInfo_dispose clang_getInclusions clang_getFileName clang_getFileContents
            clang_getAllSkippedRanges clang_disposeSourceRangeList clang_getNumDiagnostics clang_getDiagnostic
            clang_disposeDiagnostic clang_getDiagnosticSeverity clang_getDiagnosticSpelling clang_getDiagnosticOption
            clang_getDiagnosticLocation clang_getChildDiagnostics clang_getNumDiagnosticsInSet clang_getDiagnosticInSet
            clang_getFileLocation clang_getSpellingLocation clang_getExpansionLocation clang_Location_isInSystemHeader
            clang_getLocationForOffset clang_getRangeStart clang_getRangeEnd clang_visitChildren
            clang_getCursorSpelling clang_getCursorUSR
            clang_getCursorLocation clang_getCursorExtent clang_getCursorReferenced clang_getCursorDefinition
            clang_getCanonicalCursor clang_getCursorSemanticParent clang_getSpecializedCursorTemplate
            clang_getCursorType clang_getCursorResultType clang_Cursor_getNumArguments clang_Cursor_getArgument
            clang_getCursorBinaryOperatorKind clang_getCursorUnaryOperatorKind clang_Cursor_Evaluate
            clang_EvalResult_getKind clang_EvalResult_getAsLongLong clang_EvalResult_getAsDouble
            clang_EvalResult_dispose clang_isCursorDefinition clang_Cursor_getStorageClass
            clang_Cursor_hasVarDeclGlobalStorage clang_Cursor_getVarDeclInitializer clang_Cursor_hasAttrs
            clang_getNumOverloadedDecls clang_getOverloadedDecl clang_Cursor_getNumTemplateArguments
            clang_Cursor_getTemplateArgumentKind clang_Cursor_getTemplateArgumentType
            clang_Cursor_getTemplateArgumentValue clang_getCursorPrettyPrinted
            clang_getCursorPrintingPolicy clang_PrintingPolicy_setProperty clang_PrintingPolicy_dispose
            clang_isInvalidDeclaration
            clang_CXXMethod_isConst clang_CXXMethod_isVirtual clang_CXXMethod_isStatic clang_CXXMethod_isPureVirtual clang_Cursor_isFunctionInlined
            clang_Cursor_isVariadic clang_getCXXAccessSpecifier clang_EnumDecl_isScoped
            clang_getCursorLinkage clang_getIncludedFile clang_Cursor_isInlineNamespace
            clang_getCanonicalType clang_getTypeSpelling clang_getPointeeType clang_getArrayElementType
            clang_getArraySize clang_Type_getSizeOf clang_Type_getAlignOf clang_getTypeDeclaration
            clang_isConstQualifiedType clang_isVolatileQualifiedType clang_getTypedefDeclUnderlyingType
            clang_getNumArgTypes clang_getArgType clang_getTemplateCursorKind clang_Type_getNamedType
            clang_Type_getNumTemplateArguments clang_Type_getTemplateArgumentAsType clang_Type_visitFields
            clang_getResultType clang_Cursor_isBitField clang_Cursor_isAnonymousRecordDecl
            clang_CXXConstructor_isCopyConstructor clang_CXXConstructor_isMoveConstructor
            clang_CXXMethod_isCopyAssignmentOperator clang_CXXMethod_isMoveAssignmentOperator
        );
        if functions.clang_getClangVersion.is_none() {
            return Err("it is not libclang".to_owned());
        }
        // SAFETY: the fields have the signatures of libclang's header.
        let (visit_methods, visit_bases, offset_of_base) = unsafe {
            (
                handle.get(b"clang_visitCXXMethods").ok().map(|symbol| *symbol),
                handle.get(b"clang_visitCXXBaseClasses").ok().map(|symbol| *symbol),
                handle.get(b"clang_getOffsetOfBase").ok().map(|symbol| *symbol),
            )
        };
        LIBRARY.get_or_init(|| Library { functions, visit_methods, visit_bases, offset_of_base, _handle: handle });
    }
    Ok(string(clang!(clang_getClangVersion())))
}

/// Copies and frees a string that libclang returned.
pub(super) fn string(raw: CXString) -> String {
    let pointer = clang!(clang_getCString(raw));
    // SAFETY: libclang returns null or a NUL-terminated string that lives until it is disposed of.
    let text = if pointer.is_null() {
        String::new()
    } else {
        unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned()
    };
    clang!(clang_disposeString(raw));
    text
}
