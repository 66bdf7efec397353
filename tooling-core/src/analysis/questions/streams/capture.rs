//! Is a call made that is not allowed while a stream is captured into a graph?

use super::order::Stream;
use crate::analysis::host::HostModel;
use crate::analysis::program::{HostCall, Site};
use gpu_model::effects::{Arg, Effect};

/// `cudaStreamCaptureModeRelaxed`, which allows calls that do not concern the stream.
const RELAXED: i64 = 2;

pub struct CaptureBreach<'u> {
    pub site: Site<'u>,
    pub name: &'u str,
    pub begun: Site<'u>,
}

impl<'u> HostModel<'_, 'u> {
    pub fn capture_breaches(&self) -> Vec<CaptureBreach<'u>> {
        let (program, mut capture, mut found) = (self.program, None, Vec::new());
        for (site, call) in self.calls() {
            match (call.effect(), capture) {
                (Some(Effect::BeginCapture), _) => capture = Some((site, call)),
                (Some(Effect::EndCapture), _) => capture = None,
                // A function that is not followed may end it.
                (None, _)
                    if call.callee.is_none_or(|callee| {
                        callee.api().is_none() && callee.parameters().any(|parameter| parameter.ty().is_stream())
                    }) =>
                {
                    capture = None
                }
                (_, Some((begun, begin)))
                    if program.common_ancestor(begun.path, site.path) == begun.path
                        && self.is_forbidden(call, begin) =>
                {
                    found.push(CaptureBreach { site, name: call.name(), begun });
                }
                _ => {}
            }
        }
        found
    }

    fn is_forbidden(&self, call: &HostCall<'u>, begin: &HostCall<'u>) -> bool {
        let (program, captured) = (self.program, begin.argument(Arg::Stream));
        let is_strict =
            begin.argument(Arg::Flags).and_then(|mode| program.terms.value(mode)).is_some_and(|mode| mode != RELAXED);
        let is_blocking = matches!(Stream::of(program, captured), Stream::Created { is_blocking: true, .. });
        match (call.effect(), call.argument(Arg::Stream)) {
            (Some(Effect::Synchronize | Effect::Poll), named @ Some(_)) => named == captured,
            (Some(Effect::Synchronize), None) => call.name().ends_with("DeviceSynchronize"),
            (Some(Effect::Allocate(allocator) | Effect::Free(allocator)), None) => is_strict && allocator.is_gpus(),
            // The legacy stream would wait for the captured one.
            (Some(Effect::Copy | Effect::Fill), None) => {
                is_blocking && !call.name().contains("Async") && Stream::of(program, None) == Stream::Default
            }
            _ => false,
        }
    }
}
