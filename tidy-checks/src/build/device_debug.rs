use compile_db::{Flag, Job};
use tooling_core::{Check, Class, Context, Meta};

pub(crate) struct DeviceDebug;

impl Check for DeviceDebug {
    fn meta(&self) -> Meta {
        Meta::new("build-device-debug", include_str!("device_debug.md")).class(Class::Hygiene)
    }

    fn visit_jobs(&self, jobs: &[Job], cx: &mut Context<'_>) {
        for job in jobs.iter().filter(|job| job.has_device_debug() && job.arch().is_some()) {
            let (mut level, mut no_debug) = (None, None);
            for flag in job.flags() {
                match flag {
                    Flag::Other(word) if word.starts_with("-O") => {
                        level = Some(word).filter(|word| !matches!(*word, "-O0" | "-Og"))
                    }
                    Flag::Define(text) if text.split('=').next() == Some("NDEBUG") => no_debug = Some("-DNDEBUG"),
                    Flag::Undefine("NDEBUG") => no_debug = None,
                    _ => {}
                }
            }
            if let Some(release) = level.or(no_debug) {
                let message = format!(
                    "-G turns off all optimisation of device code, though {release} suggests a release build; use -lineinfo to keep line numbers"
                );
                cx.report_at(super::start_of(job), message).targets.push(job.target());
            }
        }
    }
}
