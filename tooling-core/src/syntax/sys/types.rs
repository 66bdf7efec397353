//! A type of libclang's AST.

use super::Cursor;
use super::library::string;
use clang_sys::*;
use std::marker::PhantomData;

#[derive(Clone, Copy)]
pub(crate) struct RawType<'tu>(pub(super) CXType, PhantomData<&'tu ()>);

macro_rules! related {
    ($($name:ident $function:ident,)*) => {
        $(pub(crate) fn $name(self) -> Self { Self::new(clang!($function(self.0))) })*
    };
}

impl<'tu> RawType<'tu> {
    pub(super) fn new(raw: CXType) -> Self {
        Self(raw, PhantomData)
    }

    related! {
        canonical clang_getCanonicalType,
        pointee clang_getPointeeType,
        element clang_getArrayElementType,
        named clang_Type_getNamedType,
        result clang_getResultType,
        unqualified clang_getUnqualifiedType,
    }

    pub(crate) fn kind(self) -> i32 {
        self.0.kind
    }

    pub(crate) fn id(self) -> usize {
        self.0.data[0] as usize
    }

    pub(crate) fn spelling(self) -> String {
        string(clang!(clang_getTypeSpelling(self.0)))
    }

    pub(crate) fn declaration(self) -> Option<Cursor<'tu>> {
        Cursor::valid(clang!(clang_getTypeDeclaration(self.0)))
    }

    pub(crate) fn is_const(self) -> bool {
        clang!(clang_isConstQualifiedType(self.0)) != 0
    }

    pub(crate) fn is_volatile(self) -> bool {
        clang!(clang_isVolatileQualifiedType(self.0)) != 0
    }

    pub(crate) fn array_length(self) -> Option<u64> {
        u64::try_from(clang!(clang_getArraySize(self.0))).ok()
    }

    /// libclang crashes on the size of a placeholder type, such as that of a built-in function.
    fn has_layout(self) -> bool {
        let kind = self.canonical().kind();
        (CXType_Bool..=CXType_NullPtr).contains(&kind)
            || matches!(
                kind,
                CXType_Float128 | CXType_Half | CXType_Float16 | CXType_BFloat16 | CXType_Complex | CXType_Pointer
            )
            || matches!(kind, CXType_Record | CXType_Enum | CXType_ConstantArray | CXType_Vector | CXType_ExtVector)
    }

    pub(crate) fn size(self) -> Option<u64> {
        self.has_layout().then(|| u64::try_from(clang!(clang_Type_getSizeOf(self.0))).ok())?
    }

    pub(crate) fn alignment(self) -> Option<u64> {
        self.has_layout().then(|| u64::try_from(clang!(clang_Type_getAlignOf(self.0))).ok())?
    }

    pub(crate) fn parameter(self, index: usize) -> Self {
        Self::new(clang!(clang_getArgType(self.0, index as _)))
    }

    pub(crate) fn fields(self) -> Vec<Cursor<'tu>> {
        let mut fields = Vec::new();
        if self.kind() == CXType_Record {
            clang!(clang_Type_visitFields(self.0, add_to_list, (&raw mut fields).cast()));
        }
        fields
    }

    /// The member functions of a class that are no templates. `None` if this libclang cannot tell.
    pub(crate) fn methods(self) -> Option<Vec<Cursor<'tu>>> {
        let visit_methods = super::library::LIBRARY.get()?.visit_methods?;
        let mut methods = Vec::new();
        // SAFETY: the type is alive, and the list outlives the call.
        unsafe { visit_methods(self.0, add_to_list, (&raw mut methods).cast()) };
        Some(methods)
    }

    /// The direct bases of a class, each with its offset in bytes. `None` if this libclang cannot tell.
    pub(crate) fn bases(self) -> Option<Vec<(Self, u64)>> {
        let library = super::library::LIBRARY.get()?;
        let (visit_bases, offset_of_base) = library.visit_bases.zip(library.offset_of_base)?;
        let class = clang!(clang_getCursorDefinition(clang!(clang_getTypeDeclaration(self.0))));
        let mut bases: Vec<Cursor<'tu>> = Vec::new();
        // SAFETY: the type is alive, and the list outlives the call.
        unsafe { visit_bases(self.0, add_to_list, (&raw mut bases).cast()) };
        let placed = bases.into_iter().map(|base| {
            // SAFETY: both cursors are of the type's unit.
            let bits = unsafe { offset_of_base(class, base.raw()) };
            Some((base.ty(), u64::try_from(bits).ok().filter(|_| !base.is_virtual_base())? / 8))
        });
        placed.collect()
    }
}

extern "C" fn add_to_list(cursor: CXCursor, list: CXClientData) -> CXVisitorResult {
    // SAFETY: each caller passes a vector of cursors that outlives the visit.
    unsafe { &mut *list.cast::<Vec<Cursor<'_>>>() }.push(Cursor::new(cursor));
    CXVisit_Continue
}
