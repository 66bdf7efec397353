//! Source languages, and how file names and `-x` select them.

use std::path::Path;

/// The language that a job's file is compiled as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// C.
    C,
    /// C++.
    Cxx,
    /// CUDA C++.
    Cuda,
    /// HIP.
    Hip,
}

fn extension(path: &Path) -> Option<&str> {
    path.extension()?.to_str()
}

impl Language {
    /// The language that a source file's extension stands for. Headers have none.
    pub fn of_source(path: &Path) -> Option<Self> {
        match extension(path)? {
            "c" => Some(Self::C),
            "cpp" | "cc" | "cxx" | "c++" | "cp" | "C" | "CPP" | "CC" | "CXX" => Some(Self::Cxx),
            "cu" => Some(Self::Cuda),
            "hip" => Some(Self::Hip),
            _ => None,
        }
    }

    /// The name that clang's `-x` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::C => "c",
            Self::Cxx => "c++",
            Self::Cuda => "cuda",
            Self::Hip => "hip",
        }
    }

    /// Whether this is CUDA or HIP.
    pub fn is_gpu(self) -> bool {
        matches!(self, Self::Cuda | Self::Hip)
    }

    /// The language that a header's extension implies; `.h` implies none.
    pub(crate) fn of_header(path: &Path) -> Option<Self> {
        match extension(path)? {
            "cuh" => Some(Self::Cuda),
            "hpp" | "hh" | "hxx" | "h++" | "H" | "ipp" | "tpp" | "tcc" => Some(Self::Cxx),
            _ => None,
        }
    }

    #[doc(hidden)]
    pub fn is_header(path: &Path) -> bool {
        Self::of_header(path).is_some() || matches!(extension(path), Some("h" | "inl" | "inc"))
    }

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        match name.trim_end_matches("-header") {
            "c" => Some(Self::C),
            "c++" => Some(Self::Cxx),
            "cu" | "cuda" => Some(Self::Cuda),
            "hip" => Some(Self::Hip),
            _ => None,
        }
    }
}
