use compile_db::Job;
use tooling_core::{Check, Class, Context, Meta};

pub(crate) struct SanitizerIgnored;

impl Check for SanitizerIgnored {
    fn meta(&self) -> Meta {
        Meta::new("build-sanitizer-ignored", include_str!("sanitizer_ignored.md")).class(Class::Hygiene)
    }

    fn visit_jobs(&self, jobs: &[Job], cx: &mut Context<'_>) {
        for job in jobs {
            for dropped in job.dropped_sanitizers() {
                cx.report_at(super::start_of(job), dropped.warning).targets.push(job.target());
            }
        }
    }
}
