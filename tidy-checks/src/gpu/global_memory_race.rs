use crate::support::races::report_races;
use tooling_core::analysis::model::{KernelModel, Memory};
use tooling_core::{Check, Class, Context, Meta};

pub(crate) struct GlobalMemoryRace;

impl Check for GlobalMemoryRace {
    fn meta(&self) -> Meta {
        Meta::new("gpu-global-memory-race", include_str!("global_memory_race.md"))
            .class(Class::WrongResult)
            .with_verdicts()
    }

    fn visit_kernel(&self, kernel: &KernelModel<'_, '_>, cx: &mut Context<'_>) {
        report_races(kernel, Memory::Global, cx);
    }
}
