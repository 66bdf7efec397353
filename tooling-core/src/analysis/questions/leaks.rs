//! Is memory, a stream or an event made and then forgotten?
//!
//! It is if no path releases it and it is never handed over, so that nothing can release it later.

use crate::analysis::host::HostModel;
use crate::analysis::program::{Action, HostCall, ObjectId, Site};
use gpu_model::effects::api::Allocator;
use gpu_model::effects::{Arg, Effect};

impl<'p, 'u> HostModel<'p, 'u> {
    /// The calls whose result is forgotten.
    pub fn leaks(&self) -> Vec<(Site<'u>, &'p HostCall<'u>)> {
        let program = self.program;
        let ends_process = |event: &crate::analysis::program::Event<'u>| match &event.action {
            Action::Call(call) => call.name().ends_with("DeviceReset") || call.name().ends_with("CtxDestroy"),
            _ => false,
        };
        if self.gap().is_some() || self.events().iter().any(ends_process) {
            return Vec::new();
        }
        let is_released = |object: ObjectId| {
            self.calls().filter(|(_, call)| matches!(call.effect(), Some(Effect::Free(_) | Effect::DestroyStream))).any(
                |(_, call)| {
                    let handle = call.argument(Arg::Target).or(call.argument(Arg::Stream));
                    handle.is_none_or(|handle| {
                        program.roots(handle).into_iter().any(|root| program.object_at(root) == Some(object))
                    })
                },
            )
        };
        let is_launched_with = |object: ObjectId| {
            self.launches()
                .any(|(_, launch)| launch.kernel.is_none() && program.object_of(launch.stream) != Some(object))
        };
        let leaks = |(site, call): &(Site<'u>, &HostCall<'u>)| {
            let is_resource = matches!(
                call.effect(),
                Some(
                    Effect::Allocate(Allocator::Device | Allocator::Managed | Allocator::Pinned)
                        | Effect::CreateStream
                        | Effect::CreateEvent
                )
            );
            // What a program makes once goes when it ends.
            let is_made_once = self.function.name() == "main" && site.within.is_none();
            let object = program.object_at(call.result).filter(|_| is_resource && !is_made_once);
            object.is_some_and(|object| {
                !program.handed_over.contains_key(&object) && !is_released(object) && !is_launched_with(object)
            })
        };
        self.calls().filter(leaks).collect()
    }
}
