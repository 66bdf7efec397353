//! A node of libclang's AST.

use super::library::string;
use super::{File, Position, RawType};
use clang_sys::*;
use std::ffi::c_void;
use std::marker::PhantomData;

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'tu>(CXCursor, PhantomData<&'tu ()>);

/// A cursor without its last pointer, which is to the translation unit in all of them. A unit may keep millions.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub(crate) struct PackedCursor<'tu> {
    data: [*const c_void; 2],
    kind: i16,
    /// Only Objective-C uses it, for the position of a selector's part.
    xdata: i16,
    unit: PhantomData<&'tu ()>,
}

impl<'tu> PackedCursor<'tu> {
    pub(crate) fn new(Cursor(raw, unit): Cursor<'tu>) -> Self {
        Self { data: [raw.data[0], raw.data[1]], kind: raw.kind as i16, xdata: raw.xdata as i16, unit }
    }

    /// `sibling` is any cursor of the same translation unit.
    pub(crate) fn unpacked(self, sibling: Cursor<'tu>) -> Cursor<'tu> {
        let [first, second] = self.data;
        Cursor::new(CXCursor {
            kind: self.kind.into(),
            xdata: self.xdata.into(),
            data: [first, second, sibling.0.data[2]],
        })
    }
}

pub(crate) enum Walk {
    Into,
    Over,
    Stop,
}

pub(crate) enum Constant {
    Integer(i64),
    Float(f64),
}

pub(crate) enum TemplateArgument<'tu> {
    Type(RawType<'tu>),
    Integer(i64),
    Other,
}

macro_rules! related {
    ($($name:ident $function:ident,)*) => {
        $(pub(crate) fn $name(self) -> Option<Self> { Self::valid(clang!($function(self.0))) })*
    };
}

macro_rules! properties {
    ($($name:ident $function:ident,)*) => {
        $(pub(crate) fn $name(self) -> bool { clang!($function(self.0)) == 1 })*
    };
}

impl<'tu> Cursor<'tu> {
    pub(super) fn new(raw: CXCursor) -> Self {
        Self(raw, PhantomData)
    }

    pub(super) fn raw(self) -> CXCursor {
        self.0
    }

    pub(super) fn valid(raw: CXCursor) -> Option<Self> {
        (!(CXCursor_InvalidFile..=CXCursor_InvalidCode).contains(&raw.kind)).then(|| Self::new(raw))
    }

    related! {
        referenced clang_getCursorReferenced,
        definition clang_getCursorDefinition,
        canonical clang_getCanonicalCursor,
        semantic_parent clang_getCursorSemanticParent,
        template clang_getSpecializedCursorTemplate,
        initializer clang_Cursor_getVarDeclInitializer,
    }

    properties! {
        is_definition clang_isCursorDefinition,
        has_global_storage clang_Cursor_hasVarDeclGlobalStorage,
        has_attributes clang_Cursor_hasAttrs,
        is_const_method clang_CXXMethod_isConst,
        is_virtual clang_CXXMethod_isVirtual,
        is_invalid clang_isInvalidDeclaration,
        is_inlined clang_Cursor_isFunctionInlined,
        is_pure clang_CXXMethod_isPureVirtual,
        is_static_method clang_CXXMethod_isStatic,
        is_inline_namespace clang_Cursor_isInlineNamespace,
        is_variadic clang_Cursor_isVariadic,
        is_scoped_enum clang_EnumDecl_isScoped,
        is_bit_field clang_Cursor_isBitField,
        is_anonymous_record clang_Cursor_isAnonymousRecordDecl,
        is_copy_constructor clang_CXXConstructor_isCopyConstructor,
        is_move_constructor clang_CXXConstructor_isMoveConstructor,
        is_copy_assignment clang_CXXMethod_isCopyAssignmentOperator,
        is_move_assignment clang_CXXMethod_isMoveAssignmentOperator,
    }

    pub(crate) fn copies_or_moves(self) -> bool {
        self.is_copy_constructor()
            || self.is_move_constructor()
            || self.is_copy_assignment()
            || self.is_move_assignment()
    }

    pub(crate) fn holds_declarations(self) -> bool {
        let scopes = [CXCursor_Namespace, CXCursor_LinkageSpec, CXCursor_UnexposedDecl];
        let records = [CXCursor_StructDecl, CXCursor_ClassDecl, CXCursor_UnionDecl, CXCursor_ClassTemplate];
        scopes.contains(&self.0.kind) || records.contains(&self.0.kind)
    }

    pub(crate) fn kind(self) -> i32 {
        self.0.kind
    }

    /// The kind of the declaration that a template declares.
    pub(crate) fn templated_kind(self) -> i32 {
        clang!(clang_getTemplateCursorKind(self.0))
    }

    /// The address of clang's own node. `clang_equalCursors` also compares the route by which a cursor was reached.
    pub(crate) fn id(self) -> usize {
        let is_statement = (CXCursor_UnexposedExpr..CXCursor_TranslationUnit).contains(&self.0.kind);
        self.0.data[usize::from(is_statement || (400..500).contains(&self.0.kind))] as usize
    }

    /// Calls `visitor` with each descendant and its parent, in preorder and without recursion.
    pub(crate) fn walk<F: FnMut(Self, Self) -> Walk>(self, mut visitor: F) {
        extern "C" fn step<'tu, F: FnMut(Cursor<'tu>, Cursor<'tu>) -> Walk>(
            cursor: CXCursor,
            parent: CXCursor,
            data: CXClientData,
        ) -> CXChildVisitResult {
            // SAFETY: `data` is the visitor below, which outlives the call.
            match unsafe { &mut *data.cast::<F>() }(Cursor::new(cursor), Cursor::new(parent)) {
                Walk::Into => CXChildVisit_Recurse,
                Walk::Over => CXChildVisit_Continue,
                Walk::Stop => CXChildVisit_Break,
            }
        }
        clang!(clang_visitChildren(self.0, step::<F>, (&raw mut visitor).cast()));
    }

    pub(crate) fn spelling(self) -> String {
        string(clang!(clang_getCursorSpelling(self.0)))
    }

    pub(crate) fn usr(self) -> String {
        string(clang!(clang_getCursorUSR(self.0)))
    }

    /// A declaration as clang prints it, with attributes and without a body.
    pub(crate) fn printed(self) -> String {
        let policy = clang!(clang_getCursorPrintingPolicy(self.0));
        clang!(clang_PrintingPolicy_setProperty(policy, CXPrintingPolicy_TerseOutput, 1));
        let text = string(clang!(clang_getCursorPrettyPrinted(self.0, policy)));
        clang!(clang_PrintingPolicy_dispose(policy));
        text
    }

    pub(crate) fn position(self) -> Position<'tu> {
        Position(clang!(clang_getCursorLocation(self.0)), PhantomData)
    }

    pub(crate) fn extent(self) -> (Position<'tu>, Position<'tu>) {
        Position::ends(clang!(clang_getCursorExtent(self.0)))
    }

    pub(crate) fn ty(self) -> RawType<'tu> {
        RawType::new(clang!(clang_getCursorType(self.0)))
    }

    pub(crate) fn result_type(self) -> RawType<'tu> {
        RawType::new(clang!(clang_getCursorResultType(self.0)))
    }

    pub(crate) fn aliased_type(self) -> RawType<'tu> {
        RawType::new(clang!(clang_getTypedefDeclUnderlyingType(self.0)))
    }

    pub(crate) fn argument_count(self) -> usize {
        usize::try_from(clang!(clang_Cursor_getNumArguments(self.0))).unwrap_or(0)
    }

    pub(crate) fn argument(self, index: usize) -> Option<Self> {
        Self::valid(clang!(clang_Cursor_getArgument(self.0, index as _)))
    }

    pub(crate) fn overloads(self) -> impl Iterator<Item = Self> {
        (0..clang!(clang_getNumOverloadedDecls(self.0)))
            .filter_map(move |index| Self::valid(clang!(clang_getOverloadedDecl(self.0, index))))
    }

    pub(crate) fn template_arguments(self) -> impl Iterator<Item = TemplateArgument<'tu>> {
        let count = u32::try_from(clang!(clang_Cursor_getNumTemplateArguments(self.0))).unwrap_or(0);
        (0..count).map(move |index| match clang!(clang_Cursor_getTemplateArgumentKind(self.0, index)) {
            CXTemplateArgumentKind_Type => {
                TemplateArgument::Type(RawType::new(clang!(clang_Cursor_getTemplateArgumentType(self.0, index))))
            }
            CXTemplateArgumentKind_Integral => {
                TemplateArgument::Integer(clang!(clang_Cursor_getTemplateArgumentValue(self.0, index)))
            }
            _ => TemplateArgument::Other,
        })
    }

    pub(crate) fn binary_operator(self) -> i32 {
        clang!(clang_getCursorBinaryOperatorKind(self.0))
    }

    pub(crate) fn unary_operator(self) -> i32 {
        clang!(clang_getCursorUnaryOperatorKind(self.0))
    }

    pub(crate) fn is_extern(self) -> bool {
        clang!(clang_Cursor_getStorageClass(self.0)) == CX_SC_Extern
    }

    pub(crate) fn has_external_linkage(self) -> bool {
        clang!(clang_getCursorLinkage(self.0)) == CXLinkage_External
    }

    /// 1 for public, 2 for protected, 3 for private, and 0 outside a class.
    pub(crate) fn access(self) -> i32 {
        clang!(clang_getCXXAccessSpecifier(self.0))
    }

    pub(crate) fn field_offset_in_bits(self) -> Option<i64> {
        Some(clang!(clang_Cursor_getOffsetOfField(self.0))).filter(|offset| *offset >= 0)
    }

    pub(crate) fn included_file(self) -> Option<File<'tu>> {
        let file = clang!(clang_getIncludedFile(self.0));
        (!file.is_null()).then_some(File(file, PhantomData))
    }

    pub(crate) fn evaluate(self) -> Option<Constant> {
        let result = clang!(clang_Cursor_Evaluate(self.0));
        if result.is_null() {
            return None;
        }
        let constant = match clang!(clang_EvalResult_getKind(result)) {
            CXEval_Int => Some(Constant::Integer(clang!(clang_EvalResult_getAsLongLong(result)))),
            CXEval_Float => Some(Constant::Float(clang!(clang_EvalResult_getAsDouble(result)))),
            _ => None,
        };
        clang!(clang_EvalResult_dispose(result));
        constant
    }
}
