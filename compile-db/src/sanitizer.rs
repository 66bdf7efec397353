//! Which sanitizers reach a job. HIP and OpenMP share the one rule for AMD devices.

use crate::flag::Scope;
use crate::{Arch, Vendor};

/// A sanitizer that a command asks for and that one of its AMD device jobs does not get.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DroppedSanitizer {
    /// The name given to `-fsanitize=`.
    pub name: String,
    /// The warning, which names the target and the cure if there is one.
    pub warning: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Sanitizers {
    /// Each name of an `-fsanitize=` (true) or `-fno-sanitize=` (false), in order.
    pub(crate) requests: Vec<(Scope, bool, String)>,
    /// `-fno-gpu-sanitize`.
    pub(crate) host_only: bool,
}

impl Sanitizers {
    /// The sanitizers that a job keeps, and those it drops with a warning.
    pub(crate) fn resolve(
        &self,
        arch: Option<Arch>,
        has_target_id: bool,
        host_triple: &str,
    ) -> (Vec<String>, Vec<DroppedSanitizer>) {
        let mut wanted: Vec<String> = Vec::new();
        for (_, on, name) in self.requests.iter().filter(|(scope, ..)| scope.covers(arch, host_triple)) {
            wanted.retain(|earlier| earlier != name && name != "all");
            wanted.extend(on.then(|| name.clone()));
        }
        let arch = match arch {
            Some(arch) if arch.vendor() == Vendor::Nvidia => return Default::default(),
            Some(_) if has_target_id && self.host_only => return Default::default(),
            Some(arch) if has_target_id => arch,
            _ => return (wanted, Vec::new()),
        };
        let (kept, dropped): (Vec<_>, _) = wanted.into_iter().partition(|name| name == "address" && arch.xnack_is_on());
        let explain = |name: String| {
            let cure = match name.as_str() {
                "address" if arch.can_have_xnack() => format!("build for '{}:xnack+'", arch.processor()),
                "address" => "it needs a target with 'xnack+', which this processor lacks".to_owned(),
                _ => "AMD GPUs support only 'address', with 'xnack+'".to_owned(),
            };
            DroppedSanitizer {
                warning: format!("'-fsanitize={name}' is ignored in device code for '{arch}'; {cure}"),
                name,
            }
        };
        (kept, dropped.into_iter().map(explain).collect())
    }
}
