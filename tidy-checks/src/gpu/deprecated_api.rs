use super::removals::{Change, OLDEST_IN_CUDA_13, SIGNATURES, Successor, TEMPLATES, rule_about};
use crate::support::conditionals::{Open, directives};
use compile_db::Job;
use tooling_core::analysis::model::plain_name;
use tooling_core::ast::{Call, Decl, Kind, Node};
use tooling_core::{Check, Class, Context, Edit, Fix, Meta};

pub(crate) struct DeprecatedApi;

/// The macros that fixes define. Each gives the arguments that the SDK in use wants.
const LOCATION: &str = "CUDA13_LOCATION";
const ADDED: &str = "CUDA13_NULL_AND";
const DEFINITIONS: &str = "#include <cuda_runtime_api.h>
#ifndef CUDA13_LOCATION
#if CUDART_VERSION >= 13000
#define CUDA13_LOCATION(device) cudaMemLocation{(device) == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, (device)}
#define CUDA13_LOCATION_AND_FLAGS(device) CUDA13_LOCATION(device), 0
#define CUDA13_NULL_AND(next) nullptr, next
#else
#define CUDA13_LOCATION(device) device
#define CUDA13_LOCATION_AND_FLAGS(device) device
#define CUDA13_NULL_AND(next) next
#endif
#endif
";

/// Whether a condition only asks for a least version that is older than CUDA 13.
fn is_met_by_13(condition: &str) -> bool {
    let Some((name, least)) = condition.split_once(">=").or_else(|| condition.split_once('>')) else { return false };
    let [name, least] = [name, least].map(|side| side.trim_matches([' ', '\t', '(', ')']));
    matches!(name, "CUDA_VERSION" | "CUDART_VERSION") && least.parse().is_ok_and(|least: u32| least < 13_000)
}

/// Whether the code is built only for some versions of the SDK, so that its author has seen to the others.
fn is_under_version_test(node: Node<'_>) -> bool {
    let Some((text, lines)) = node.file_text() else { return false };
    let versions = ["CUDA_VERSION", "CUDART_VERSION", "__CUDACC_VER", "CUB_VERSION", "THRUST_VERSION", "CCCL_"];
    Open::at(&directives(text), *lines.start())
        .conditions()
        .any(|condition| versions.iter().any(|name| condition.text.contains(name)) && !is_met_by_13(&condition.text))
}

/// The successors' constructors are explicit, so a function that returns one as `{...}` must name the type.
fn explicit_results(named: Node<'_>, successor: &str) -> Vec<Edit> {
    let Some(function) = named.parent().filter(|parent| parent.kind().is_function()) else { return Vec::new() };
    let result = function.decl().map(|function| function.result_type().to_string()).unwrap_or_default();
    let arguments = result.find('<').map_or("", |start| &result[start..]);
    let values = function
        .descendants()
        .filter(|node| node.kind() == Kind::Return && node.function() == Some(function))
        .filter_map(|exit| exit.operands().next());
    values
        .filter(|value| value.text().starts_with('{'))
        .filter_map(|value| Some(value.start()?.replace(format!("{successor}{arguments}"))))
        .collect()
}

fn replaced(node: Node<'_>, successor: Successor) -> Option<Vec<Edit>> {
    match successor {
        Successor::Explicit(name, header) => {
            let renamed = [node.qualified_name_span()?.replace(name)];
            Some(renamed.into_iter().chain(node.include(header)).chain(explicit_results(node, name)).collect())
        }
        Successor::NoBase => Some(vec![node.parent()?.only_base_span()?.replace("")]),
    }
}

fn check_template(node: Node<'_>, named: Decl<'_>, cx: &mut Context<'_>) -> Option<()> {
    let (library, name, successor) = TEMPLATES.into_iter().find(|(_, name, _)| *name == named.name())?;
    let is_in_namespace = named.parent().is_some_and(|parent| parent.kind() == Kind::Namespace);
    if !is_in_namespace || named.qualified_name().split("::").next() != Some(library) || is_under_version_test(node) {
        return None;
    }
    let instead = if let Successor::Explicit(instead, _) = successor { instead } else { "no base class" };
    cx.report(node, format!("'{library}::{name}' is gone in CUDA 13; use {instead}"))
        .fix(replaced(node, successor).map(Fix::needs_review));
    Some(())
}

fn check_name(node: Node<'_>, cx: &mut Context<'_>) -> Option<()> {
    let named = node.decl().or_else(|| node.overloads().first().copied())?;
    if let Some(rule) = rule_about(named.name()).filter(|rule| rule.matches(node) && !is_under_version_test(node)) {
        rule.report(node, cx);
    }
    check_template(node, named, cx)
}

fn adapted(call: Call<'_>, change: Change) -> Option<Vec<Edit>> {
    let (position, adapter) = match change {
        Change::Location { position, has_flags: true } => (position, format!("{LOCATION}_AND_FLAGS")),
        Change::Location { position, .. } => (position, LOCATION.to_owned()),
        Change::Added(position) => (position, ADDED.to_owned()),
        Change::Other => return None,
    };
    let argument = call.arguments().get(position)?.span()?;
    Some(vec![
        call.node().preamble(DEFINITIONS)?,
        argument.clone().insert_before(format!("{adapter}(")),
        argument.insert_after(")"),
    ])
}

fn check_call(call: Call<'_>, cx: &mut Context<'_>) -> Option<()> {
    let (callee, node) = (call.callee().filter(|callee| callee.api().is_some())?, call.node());
    // The new form has a name of its own in CUDA 12, and more or other parameters.
    let is_old = |(name, count, _): &(&str, usize, Change)| {
        *name == plain_name(callee.name()) && *count == callee.parameters().count()
    };
    let (name, _, change) = SIGNATURES.into_iter().find(is_old)?;
    let takes_location = callee.parameters().any(|parameter| parameter.ty().to_string().contains("Location"));
    let is_left_out = |position: usize| call.arguments().get(position).is_some_and(|next| next.is_default_argument());
    if takes_location
        || matches!(change, Change::Added(position) if is_left_out(position))
        || [LOCATION, ADDED].iter().any(|adapter| node.text().contains(adapter))
        || is_under_version_test(node)
    {
        return None;
    }
    let what = match change {
        Change::Location { .. } => "takes a cudaMemLocation in place of a device",
        Change::Added(_) => "takes one more pointer, which may be null,",
        Change::Other => "takes other parameters",
    };
    cx.report(node, format!("'{name}' {what} in CUDA 13")).fix(adapted(call, change).map(Fix::needs_review));
    Some(())
}

impl Check for DeprecatedApi {
    fn meta(&self) -> Meta {
        let kinds = [Kind::DeclRef, Kind::TypeRef, Kind::TemplateRef, Kind::Member, Kind::Call];
        Meta::new("gpu-deprecated-api", include_str!("deprecated_api.md"))
            .class(Class::Portability)
            .on(&kinds)
            .only_as_written()
    }

    fn visit(&self, node: Node<'_>, cx: &mut Context<'_>) {
        match node.kind() {
            // HIP keeps all of these.
            _ if node.unit().is_hip() => None,
            Kind::Call => Call::cast(node).and_then(|call| check_call(call, cx)),
            _ => check_name(node, cx),
        };
    }

    /// The architectures are one choice of the build, and so one finding.
    fn visit_jobs(&self, jobs: &[Job], cx: &mut Context<'_>) {
        let dropped = |job: &Job| {
            let old = job
                .named_archs()
                .into_iter()
                .filter(|arch| arch.compute_capability().is_some_and(|number| number < OLDEST_IN_CUDA_13));
            old.map(|arch| arch.to_string()).collect::<Vec<_>>().join(", ")
        };
        if let Some(job) = jobs.iter().filter(|job| !dropped(job).is_empty()).min_by_key(|job| job.file()) {
            let message = format!(
                "this is built for {}, but CUDA 13 builds only for sm_{OLDEST_IN_CUDA_13} and later",
                dropped(job)
            );
            cx.report_at(crate::build::start_of(job), message);
        }
    }
}
