use crate::support::zeros::report_zero;
use tooling_core::analysis::model::HostModel;
use tooling_core::{Check, Class, Context, Meta};

pub(crate) struct ZeroSize;

impl Check for ZeroSize {
    fn meta(&self) -> Meta {
        Meta::new("gpu-zero-size", include_str!("zero_size.md")).class(Class::WrongResult).on_hosts()
    }

    fn visit_host(&self, host: &HostModel<'_, '_>, cx: &mut Context<'_>) {
        // A tensor's sizes are left to `torch-size`.
        for zero in cx.faults(host.zeros(false)) {
            report_zero(host.program, &zero, cx);
        }
    }
}
