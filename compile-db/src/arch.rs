//! NVIDIA architectures and AMD target IDs.

use crate::CommandError;
use std::fmt;
use std::str::FromStr;

/// Who makes a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Vendor {
    /// `sm_*` architectures.
    Nvidia,
    /// `gfx*` processors, and `amdgcnspirv`.
    Amd,
}

/// A GPU architecture, such as `sm_90a`, `gfx90a:sramecc-:xnack+` or `amdgcnspirv`.
///
/// It parses from and displays as its canonical name. NVIDIA architectures order from old to new.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Arch(Kind);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Kind {
    Nvidia(u16, Variant),
    Amd { processor: u8, sramecc: Option<bool>, xnack: Option<bool> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Variant {
    Plain,
    Family,
    Specific,
}

const NVIDIA_BELOW_100: [u16; 20] = [20, 21, 30, 32, 35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 88, 89];
const SPIRV: &str = "amdgcnspirv";
#[rustfmt::skip]
const PROCESSORS: &[&str] = &[
    SPIRV, "gfx600", "gfx601", "gfx602", "gfx700", "gfx701", "gfx702", "gfx703", "gfx704", "gfx705", "gfx801", "gfx802",
    "gfx803", "gfx805", "gfx810", "gfx900", "gfx902", "gfx904", "gfx906", "gfx908", "gfx909", "gfx90a", "gfx90c",
    "gfx940", "gfx941", "gfx942", "gfx950", "gfx1010", "gfx1011", "gfx1012", "gfx1013", "gfx1030", "gfx1031", "gfx1032",
    "gfx1033", "gfx1034", "gfx1035", "gfx1036", "gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151",
    "gfx1152", "gfx1153", "gfx1200", "gfx1201", "gfx1250", "gfx1251", "gfx9-generic", "gfx9-4-generic",
    "gfx10-1-generic", "gfx10-3-generic", "gfx11-generic", "gfx12-generic",
];
const WITH_SRAMECC: [&str; 6] = ["gfx906", "gfx908", "gfx90a", "gfx94", "gfx950", "gfx9-4"];
const WITH_XNACK: [&str; 5] = ["gfx801", "gfx810", "gfx9", "gfx101", "gfx10-1"];

impl Arch {
    pub(crate) fn sm(number: u16) -> Self {
        Self(Kind::Nvidia(number, Variant::Plain))
    }

    /// What clang compiles for when a command names no architecture.
    pub(crate) fn default_for(vendor: Vendor) -> Self {
        match vendor {
            Vendor::Nvidia => Self::sm(52),
            Vendor::Amd => parse_target_id("gfx906").expect("gfx906 is in the table"),
        }
    }

    /// Who makes it.
    pub fn vendor(self) -> Vendor {
        match self.0 {
            Kind::Nvidia(..) => Vendor::Nvidia,
            Kind::Amd { .. } => Vendor::Amd,
        }
    }

    /// The number in an NVIDIA name: 90 for `sm_90a`.
    pub fn compute_capability(self) -> Option<u16> {
        match self.0 {
            Kind::Nvidia(number, _) => Some(number),
            Kind::Amd { .. } => None,
        }
    }

    /// The name without features or variant: `gfx90a` for `gfx90a:xnack+`, `sm_90` for `sm_90a`.
    pub fn processor(self) -> Self {
        match self.0 {
            Kind::Nvidia(number, _) => Self::sm(number),
            Kind::Amd { processor, .. } => Self(Kind::Amd { processor, sramecc: None, xnack: None }),
        }
    }

    /// The default number of lanes in a warp. `amdgcnspirv` may run on either width and counts as 64.
    pub fn warp_size(self) -> u32 {
        if self.amd_name().is_some_and(|name| !name.starts_with("gfx1")) { 64 } else { 32 }
    }

    /// The target triple of its device code.
    pub fn triple(self) -> &'static str {
        match self.vendor() {
            Vendor::Nvidia => "nvptx64-nvidia-cuda",
            Vendor::Amd if self.is_spirv() => "spirv64-amd-amdhsa",
            Vendor::Amd => "amdgcn-amd-amdhsa",
        }
    }

    fn amd_name(self) -> Option<&'static str> {
        match self.0 {
            Kind::Amd { processor, .. } => Some(PROCESSORS[usize::from(processor)]),
            Kind::Nvidia(..) => None,
        }
    }

    fn amd_is(self, prefixes: &[&str]) -> bool {
        self.amd_name().is_some_and(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)))
    }

    pub(crate) fn is_spirv(self) -> bool {
        self.amd_name() == Some(SPIRV)
    }

    pub(crate) fn can_have_xnack(self) -> bool {
        self.amd_is(&WITH_XNACK)
    }

    pub(crate) fn xnack_is_on(self) -> bool {
        matches!(self.0, Kind::Amd { xnack: Some(true), .. }) || self.amd_is(&["gfx125"])
    }

    /// The macros that nvcc defines for an `a` or `f` variant, with their values.
    pub fn variant_macros(self) -> Vec<(String, u32)> {
        let Kind::Nvidia(number, variant) = self.0 else { return Vec::new() };
        let mut macros = Vec::new();
        if variant == Variant::Specific {
            macros.push((format!("__CUDA_ARCH_FEAT_SM{number}_ALL"), 1));
            macros.push(("__CUDA_ARCH_SPECIFIC__".to_owned(), 10 * u32::from(number)));
        }
        if variant != Variant::Plain {
            macros.push(("__CUDA_ARCH_FAMILY_SPECIFIC__".to_owned(), 10 * u32::from(number)));
        }
        macros
    }

    /// Target IDs for one processor must all name the same features.
    pub(crate) fn check_combination(archs: &[Self]) -> Result<(), CommandError> {
        let named = |arch: &Self| match arch.0 {
            Kind::Amd { sramecc, xnack, .. } => (sramecc.is_some(), xnack.is_some()),
            Kind::Nvidia(..) => (false, false),
        };
        for (index, a) in archs.iter().enumerate() {
            if let Some(b) = archs[..index].iter().find(|b| a.processor() == b.processor() && named(a) != named(b)) {
                return Err(CommandError::ConflictingTargets(b.to_string(), a.to_string()));
            }
        }
        Ok(())
    }
}

fn parse_nvidia(digits: &str) -> Result<Arch, String> {
    let (digits, variant) = match (digits.strip_suffix('a'), digits.strip_suffix('f')) {
        (Some(digits), _) => (digits, Variant::Specific),
        (_, Some(digits)) => (digits, Variant::Family),
        _ => (digits, Variant::Plain),
    };
    match digits.parse() {
        // Numbers past the newest known one are allowed, so that a new GPU needs no new release.
        Ok(number @ (90 | 100..200)) => Ok(Arch(Kind::Nvidia(number, variant))),
        Ok(number) if variant == Variant::Plain && NVIDIA_BELOW_100.contains(&number) => Ok(Arch::sm(number)),
        _ => Err("no NVIDIA GPU has this name".to_owned()),
    }
}

fn parse_target_id(id: &str) -> Result<Arch, String> {
    let mut parts = id.split(':');
    let name = parts.next().unwrap_or(id);
    let (processor, _) = (0..).zip(PROCESSORS).find(|(_, known)| **known == name).ok_or("unknown processor")?;
    let (mut sramecc, mut xnack) = (None, None);
    let bare = Arch(Kind::Amd { processor, sramecc, xnack });
    for part in parts {
        let feature = part.strip_suffix(['+', '-']).ok_or_else(|| format!("'{part}' must end in + or -"))?;
        let slot = match feature {
            "sramecc" if bare.amd_is(&WITH_SRAMECC) => &mut sramecc,
            "xnack" if bare.can_have_xnack() => &mut xnack,
            _ => return Err(format!("{name} has no feature '{feature}'")),
        };
        if slot.replace(part.ends_with('+')).is_some() {
            return Err(format!("'{feature}' is named twice"));
        }
    }
    Ok(Arch(Kind::Amd { processor, sramecc, xnack }))
}

impl FromStr for Arch {
    type Err = CommandError;

    fn from_str(name: &str) -> Result<Self, CommandError> {
        let nvidia = ["sm_", "compute_", "lto_"].iter().find_map(|prefix| name.strip_prefix(prefix));
        nvidia
            .map_or_else(|| parse_target_id(name), parse_nvidia)
            .map_err(|why| CommandError::InvalidArch(name.into(), why))
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Kind::Nvidia(number, Variant::Plain) => write!(f, "sm_{number}"),
            Kind::Nvidia(number, Variant::Family) => write!(f, "sm_{number}f"),
            Kind::Nvidia(number, Variant::Specific) => write!(f, "sm_{number}a"),
            Kind::Amd { processor, sramecc, xnack } => {
                f.write_str(PROCESSORS[usize::from(processor)])?;
                for (name, setting) in [("sramecc", sramecc), ("xnack", xnack)] {
                    if let Some(on) = setting {
                        write!(f, ":{name}{}", if on { '+' } else { '-' })?;
                    }
                }
                Ok(())
            }
        }
    }
}
