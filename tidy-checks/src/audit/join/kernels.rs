//! Each kernel once, with what all its instantiations and jobs saw.

use crate::audit::facts::{Facts, Features, KernelName, Resources};
use serde::Serialize;
use std::collections::BTreeMap;
use tooling_core::Location;

#[derive(Serialize)]
pub(in crate::audit) struct Kernel {
    pub(in crate::audit) name: String,
    #[serde(flatten)]
    pub(in crate::audit) location: Location,
    pub(in crate::audit) last_line: u32,
    pub(in crate::audit) parameters: Vec<String>,
    pub(in crate::audit) launch_bounds_text: Option<String>,
    pub(in crate::audit) template: bool,
    pub(in crate::audit) instantiations: Vec<Instantiation>,
    #[serde(flatten)]
    pub(in crate::audit) resources: Resources,
    #[serde(flatten)]
    pub(in crate::audit) features: Features,
    pub(in crate::audit) launches: usize,
    pub(in crate::audit) address_taken: bool,
}

#[derive(Serialize)]
pub(in crate::audit) struct Instantiation {
    pub(in crate::audit) name: String,
    #[serde(flatten)]
    pub(in crate::audit) resources: Resources,
}

impl Kernel {
    pub(in crate::audit) fn is_unused(&self) -> bool {
        self.launches == 0 && !self.address_taken
    }
}

pub(super) struct Kernels<'f> {
    pub(super) list: Vec<Kernel>,
    by_usr: BTreeMap<&'f str, Vec<usize>>,
}

impl<'f> Kernels<'f> {
    pub(super) fn of(facts: &'f Facts) -> Self {
        let mut kernels = Self { list: Vec::new(), by_usr: BTreeMap::new() };
        // A macro in a parameter's type can give one definition another USR in each job.
        let mut definitions: Vec<_> = facts.definitions.iter().collect();
        definitions.sort_by_key(|definition| &definition.kernel);
        let mut previous = None;
        for definition in definitions {
            let KernelName { declared, name, usr } = &definition.kernel;
            if previous.replace((declared, name)) != Some((declared, name)) {
                kernels.list.push(Kernel {
                    name: name.clone(),
                    location: declared.clone(),
                    last_line: definition.last_line,
                    parameters: definition.parameters.clone(),
                    launch_bounds_text: definition.written_bounds.clone(),
                    template: definition.is_template,
                    instantiations: Vec::new(),
                    resources: Resources::default(),
                    features: Features::default(),
                    launches: 0,
                    address_taken: false,
                });
            }
            kernels.by_usr.entry(usr).or_default().push(kernels.list.len() - 1);
        }
        kernels.add_bodies(facts);
        for name in &facts.addresses {
            if let Some(index) = kernels.find(name) {
                kernels.list[index].address_taken = true;
            }
        }
        kernels
    }

    /// The definition that a declaration means. Of several with one USR, it is the nearest in the tree.
    pub(super) fn find(&self, name: &KernelName) -> Option<usize> {
        let nearness = |index: &usize| {
            let defined = &self.list[*index].location;
            let shared = defined.file.iter().zip(&name.declared.file).take_while(|(a, b)| a == b).count();
            (shared, *defined == name.declared)
        };
        self.by_usr.get(name.usr.as_str())?.iter().copied().max_by_key(nearness)
    }

    fn add_bodies(&mut self, facts: &Facts) {
        let mut instantiations: BTreeMap<_, Resources> = BTreeMap::new();
        for body in &facts.bodies {
            let Some(index) = self.find(&body.kernel) else { continue };
            widen(&mut self.list[index].resources, body.resources);
            add_features(&mut self.list[index].features, &body.features);
            if let Some(instantiation) = &body.instantiation {
                widen(instantiations.entry((index, instantiation)).or_default(), body.resources);
            }
        }
        for ((index, (name, _)), resources) in instantiations {
            self.list[index].instantiations.push(Instantiation { name: name.clone(), resources });
        }
    }
}

fn widen(all: &mut Resources, one: Resources) {
    all.static_shared_bytes = all.static_shared_bytes.max(one.static_shared_bytes);
    all.launch_bounds = all.launch_bounds.max(one.launch_bounds);
}

fn add_features(all: &mut Features, one: &Features) {
    all.dynamic_shared |= one.dynamic_shared;
    all.barriers = all.barriers.max(one.barriers);
    all.atomics.extend(one.atomics.iter().cloned());
    all.warp_intrinsics.extend(one.warp_intrinsics.iter().cloned());
    all.inline_assembly = all.inline_assembly.max(one.inline_assembly);
    all.uses_double |= one.uses_double;
}
