//! Which of a file's jobs run.

use crate::{Arch, Job, Vendor};

/// Which jobs of each translation unit to analyse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selection {
    /// The host job, or one device job if the command has no host job.
    #[default]
    Host,
    /// One device job: that of the given architecture, or else the newest NVIDIA or the first AMD one named.
    Device(Option<Arch>),
    /// The host job and every device job.
    All,
}

impl Selection {
    /// The selected ones among the jobs of one file, or the reason why none is.
    pub fn pick(self, jobs: &[Job]) -> Result<Vec<Job>, String> {
        let hosts = || jobs.iter().filter(|job| job.arch().is_none());
        let devices = || jobs.iter().filter_map(|job| Some((job.arch()?, job)));
        let usual_device = || {
            let place = |(arch, job): &(Arch, &Job)| job.all_archs().iter().position(|named| named == arch);
            let newest = devices().filter(|(arch, _)| arch.vendor() == Vendor::Nvidia).max_by_key(|(arch, _)| *arch);
            newest.or_else(|| devices().min_by_key(place)).map(|(_, job)| job)
        };
        let picked = match self {
            Self::All if !jobs.is_empty() => {
                return Ok(hosts().chain(devices().map(|(_, job)| job)).cloned().collect());
            }
            Self::All | Self::Host => hosts().next().or_else(usual_device),
            Self::Device(None) => usual_device(),
            Self::Device(Some(wanted)) => {
                let exact = devices().find(|(arch, _)| *arch == wanted);
                exact.or_else(|| devices().find(|(arch, _)| arch.processor() == wanted)).map(|(_, job)| job)
            }
        };
        picked.map(|job| vec![job.clone()]).ok_or_else(|| {
            let named: Vec<_> = devices().map(|(arch, _)| arch.to_string()).collect();
            match self {
                Self::Device(Some(wanted)) if !named.is_empty() => {
                    format!("it is not built for {wanted}, only for {}", named.join(", "))
                }
                Self::Device(_) => "it has no device job".to_owned(),
                _ => "its command compiles nothing".to_owned(),
            }
        })
    }
}
