//! clang's matchers for C++ that libclang gives no means to answer, each with the nearest one that works.

/// A reason, and pairs of a matcher and its stand-in.
pub(in crate::matcher) const REFUSED: [(&str, &str); 7] = [
    (
        "parentheses, implicit nodes and instantiations are always skipped",
        "arrayInitIndexExpr:expr arrayInitLoopExpr:expr constantExpr:expr cxxBindTemporaryExpr:expr cxxDefaultArgExpr:hasDefaultArgument \
        cxxRewrittenBinaryOperator:binaryOperation cxxStdInitializerListExpr:initListExpr exprWithCleanups:expr \
        hasImplicitDestinationType:hasType hasSyntacticForm:initListExpr implicitCastExpr:expr implicitValueInitExpr:initListExpr \
        indirectFieldDecl:fieldDecl isImplicit:anything isInTemplateInstantiation:isTemplateInstantiation \
        isInstantiated:isTemplateInstantiation materializeTemporaryExpr:expr opaqueValueExpr:expr parenExpr:expr parenListExpr:expr \
        predefinedExpr:stringLiteral substNonTypeTemplateParmExpr:declRefExpr traverse:allOf",
    ),
    (
        "libclang does not show where a type is written",
        "arrayTypeLoc:arrayType hasAnyTemplateArgumentLoc:hasAnyTemplateArgument hasPointeeLoc:pointee hasReferentLoc:references \
        hasReturnTypeLoc:returns hasTemplateArgumentLoc:hasTemplateArgument hasTypeLoc:hasWrittenType hasUnqualifiedLoc:hasUnqualifiedDesugaredType \
        loc:writtenType pointerTypeLoc:pointerType qualifiedTypeLoc:hasLocalQualifiers referenceTypeLoc:referenceType \
        templateArgumentLoc:templateArgument templateSpecializationTypeLoc:templateSpecializationType typeLoc:writtenType",
    ),
    (
        "libclang does not show a name's qualifier as a node",
        "hasPrefix:hasName hasQualifier:hasName nestedNameSpecifier:hasName nestedNameSpecifierLoc:hasName specifiesNamespace:hasDeclContext \
        specifiesType:hasDeclContext specifiesTypeLoc:hasDeclContext",
    ),
    (
        "libclang does not tell this kind of type from the one that it stands for",
        "decayedType:pointerType deducedTemplateSpecializationType:autoType dependentSizedExtVectorType:type hasDecayedType:pointerType \
        hasReplacementType:hasCanonicalType hasSizeExpr:variableArrayType injectedClassNameType:hasDeclaration innerType:qualType \
        macroQualifiedType:qualType parenType:qualType substTemplateTypeParmType:hasCanonicalType unaryTransformType:hasCanonicalType \
        usingType:hasDeclaration",
    ),
    (
        "libclang does not show this node",
        "attr:hasAttributeMatching cxxDeductionGuideDecl:decl isLambda:lambdaExpr coawaitExpr:expr coreturnStmt:stmt coroutineBodyStmt:stmt coyieldExpr:expr dependentCoawaitExpr:expr \
        exportDecl:decl fixedPointLiteral:floatLiteral hasAnyUsingShadowDecl:usingDecl hasConditionVariableStatement:hasCondition \
        hasExplicitSpecifier:isExplicit hasTargetDecl:usingDecl hasUnderlyingDecl:hasAnyDeclaration labelDecl:labelStmt \
        templateName:hasSpecializedTemplate throughUsingDecl:to usingEnumDecl:usingDecl usingShadowDecl:usingDecl",
    ),
    (
        "libclang does not tell this property",
        "hasCastKind:hasDestinationType isExpr:isIntegral isInitCapture:capturesVar isInstantiationDependent:templateTypeParmType \
        isTypeDependent:templateTypeParmType isValueDependent:nonTypeTemplateParmDecl refersToDeclaration:templateArgument \
        refersToIntegralType:isIntegral refersToTemplate:templateArgument requiresZeroInitialization:cxxConstructExpr usesADL:callee",
    ),
    (
        "it has a form of its own that queries here do not take",
        "mapAnyOf:anyOf memberHasSameNameAsBoundNode:hasMemberName",
    ),
];

/// Each matcher with its stand-in.
pub(in crate::matcher) fn pairs(list: &str) -> impl Iterator<Item = (&str, &str)> {
    list.split_whitespace().filter_map(|pair| pair.split_once(':'))
}

pub(super) fn explain(name: &str) -> Option<String> {
    REFUSED.iter().find_map(|(reason, list)| {
        let (_, nearest) = pairs(list).find(|(refused, _)| *refused == name)?;
        Some(format!("'{name}' is not supported: {reason}; the nearest that works is '{nearest}'"))
    })
}
