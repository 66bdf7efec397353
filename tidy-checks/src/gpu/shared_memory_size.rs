use crate::support::{api_call, is_dead};
use serde::{Deserialize, Serialize};
use tooling_core::analysis::{Assignments, Trace};
use tooling_core::ast::{Kind, Node, Unit};
use tooling_core::gpu::{Kernel, Launch};
use tooling_core::{Check, Context, Facts, Location, Meta};

pub(crate) struct SharedMemorySize;

/// The key of an opt-in whose kernel is not known, which may be any.
const ANY_KERNEL: &str = "";

/// Keyed by the kernel's USR, since the opt-in is often in another function or file than the launch.
#[derive(Serialize, Deserialize)]
enum Fact {
    OptedIn,
    Launched(Location, u64),
}

fn limit(unit: &Unit<'_>) -> u64 {
    if unit.is_hip() { 64 << 10 } else { 48 << 10 }
}

fn check_kernel(node: Node<'_>, cx: &mut Context<'_>) -> Option<()> {
    let kernel = node.body().and(node.decl()).and_then(Kernel::cast)?;
    let (bytes, limit) = (kernel.static_shared_bytes(), limit(node.unit()));
    let largest =
        (bytes > limit).then(|| kernel.shared_variables())?.into_iter().max_by_key(|variable| variable.ty().size())?;
    let message = format!(
        "kernel '{}' has {bytes} bytes of static shared memory, over the limit of {limit}",
        kernel.decl().name()
    );
    cx.report(node, message).note(largest, format!("'{}' takes {} of them", largest.name(), largest.ty().size()?));
    Some(())
}

fn check_launch(launch: Launch<'_>, cx: &mut Context<'_>) -> Option<()> {
    let (node, kernel) = (launch.node(), launch.block().and(launch.kernel())?);
    let bytes =
        u64::try_from(launch.shared_bytes().map_or(Some(0), Assignments::constant)?).ok().filter(|_| !is_dead(node))?;
    if bytes == 0 {
        kernel.shared_variables().iter().find(|variable| variable.ty().size().is_none())?;
        let trace = Trace::of(kernel.decl())?;
        // A use under a condition on the arguments may be off in this launch.
        let is_certain = |site| trace.conditions(site).iter().all(|condition| trace.depends_on_thread(condition.term));
        let access = trace.accesses().find(|access| access.object.ty().size().is_none() && is_certain(access.site))?;
        let message = format!(
            "this launch gives no dynamic shared memory, but the kernel uses 'extern __shared__ {}'",
            access.object.name()
        );
        cx.report(node, message).note(access.site.node, "it is used here");
    } else if bytes + kernel.static_shared_bytes() > limit(node.unit()) {
        cx.emit(
            kernel.decl().pattern().canonical().usr(),
            &Fact::Launched(node.location(), bytes + kernel.static_shared_bytes()),
        );
    }
    Some(())
}

impl Check for SharedMemorySize {
    fn meta(&self) -> Meta {
        Meta::new("gpu-shared-memory-size", include_str!("shared_memory_size.md")).on(&[Kind::Function, Kind::Call])
    }

    fn visit(&self, node: Node<'_>, cx: &mut Context<'_>) {
        if node.kind() == Kind::Function {
            check_kernel(node, cx);
        } else if let Some(launch) = Launch::cast(node) {
            check_launch(launch, cx);
        } else if let Some((call, name, _)) = api_call(node)
            && name.ends_with("FuncSetAttribute")
            && let [kernel, attribute, ..] = call.arguments()[..]
            && !attribute.bare().name().contains("Carveout")
        {
            cx.emit(
                Kernel::named_by(kernel)
                    .map_or(ANY_KERNEL.to_owned(), |kernel| kernel.decl().pattern().canonical().usr()),
                &Fact::OptedIn,
            );
        }
    }

    fn finish(&self, facts: &Facts<'_>, cx: &mut Context<'_>) {
        let kernels = facts.by_key::<Fact>();
        let not_opted_in = kernels.values().filter(|facts| {
            !kernels.contains_key(ANY_KERNEL) && !facts.iter().any(|fact| matches!(fact, Fact::OptedIn))
        });
        let mut launches: Vec<_> = not_opted_in
            .flatten()
            .filter_map(|fact| if let Fact::Launched(location, bytes) = fact { Some((location, bytes)) } else { None })
            .collect();
        launches.sort();
        launches.dedup_by_key(|(location, _)| *location);
        for (location, bytes) in launches {
            let message = format!(
                "this launch needs {bytes} bytes of shared memory, over the default limit, and nothing raises the kernel's MaxDynamicSharedMemorySize attribute"
            );
            cx.report_at(location.clone(), message);
        }
    }
}
