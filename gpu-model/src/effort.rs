//! How hard the analysis tries.

use serde::{Deserialize, Serialize};

/// How hard the analysis tries to decide each kernel. Budgets count steps and not time, so results repeat.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    /// A quarter of the normal budgets.
    Quick,
    /// The normal budgets.
    #[default]
    Normal,
    /// Sixteen times the normal budgets.
    Deep,
}

impl Effort {
    /// A budget at this effort, from its size at the normal one.
    pub fn scale(self, normal: u64) -> u64 {
        match self {
            Self::Quick => normal.div_ceil(4),
            Self::Normal => normal,
            Self::Deep => normal * 16,
        }
    }
}
