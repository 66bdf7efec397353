//! The few calls of z3's C API that the solver needs. The library is loaded at run time, as libclang is.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::sync::OnceLock;

type Handle = *mut c_void;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case, reason = "z3's names")]
        struct Library {
            $($name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
            _handle: libloading::Library,
        }

        impl Library {
            fn open(path: &Path) -> Result<Self, libloading::Error> {
                // SAFETY: z3's initialisers have no preconditions, and each symbol has the signature of `z3_api.h`.
                unsafe {
                    let handle = libloading::Library::new(path)?;
                    Ok(Self { $($name: *handle.get(stringify!($name).as_bytes())?,)* _handle: handle })
                }
            }
        }
    };
}

functions! {
    Z3_get_full_version() -> *const c_char;
    Z3_global_param_set(*const c_char, *const c_char);
    Z3_mk_config() -> Handle;
    Z3_del_config(Handle);
    Z3_mk_context(Handle) -> Handle;
    Z3_del_context(Handle);
    Z3_set_error_handler(Handle, Option<extern "C" fn(Handle, c_int)>);
    Z3_get_error_code(Handle) -> c_int;
    Z3_mk_string_symbol(Handle, *const c_char) -> Handle;
    Z3_mk_bool_sort(Handle) -> Handle;
    Z3_mk_int_sort(Handle) -> Handle;
    Z3_mk_const(Handle, Handle, Handle) -> Handle;
    Z3_mk_params(Handle) -> Handle;
    Z3_params_inc_ref(Handle, Handle);
    Z3_params_dec_ref(Handle, Handle);
    Z3_params_set_uint(Handle, Handle, Handle, c_uint);
    Z3_mk_simple_solver(Handle) -> Handle;
    Z3_solver_inc_ref(Handle, Handle);
    Z3_solver_dec_ref(Handle, Handle);
    Z3_solver_set_params(Handle, Handle, Handle);
    Z3_solver_from_string(Handle, Handle, *const c_char);
    Z3_solver_check_assumptions(Handle, Handle, c_uint, *const Handle) -> c_int;
    Z3_solver_get_unsat_core(Handle, Handle) -> Handle;
    Z3_solver_get_model(Handle, Handle) -> Handle;
    Z3_solver_get_statistics(Handle, Handle) -> Handle;
    Z3_ast_vector_inc_ref(Handle, Handle);
    Z3_ast_vector_dec_ref(Handle, Handle);
    Z3_ast_vector_size(Handle, Handle) -> c_uint;
    Z3_ast_vector_get(Handle, Handle, c_uint) -> Handle;
    Z3_model_inc_ref(Handle, Handle);
    Z3_model_dec_ref(Handle, Handle);
    Z3_model_eval(Handle, Handle, Handle, bool, *mut Handle) -> bool;
    Z3_get_numeral_string(Handle, Handle) -> *const c_char;
    Z3_stats_inc_ref(Handle, Handle);
    Z3_stats_dec_ref(Handle, Handle);
    Z3_stats_size(Handle, Handle) -> c_uint;
    Z3_stats_get_key(Handle, Handle, c_uint) -> *const c_char;
    Z3_stats_get_uint_value(Handle, Handle, c_uint) -> c_uint;
}

/// The engines for arithmetic, by z3's numbers for them.
#[derive(Clone, Copy)]
pub(super) enum Arithmetic {
    /// It decides small linear problems in half the time of the default, but gives up on most products.
    OldSimplex = 2,
    Default = 6,
}

static LIBRARY: OnceLock<Library> = OnceLock::new();

/// Loads the library, unless one is loaded already, and returns its version text.
pub fn load(path: &Path) -> Result<String, String> {
    let library = match LIBRARY.get() {
        Some(library) => library,
        None => {
            let opened = Library::open(path).map_err(|error| error.to_string())?;
            // These engines for nonlinear arithmetic count too few of their steps to keep to a limit.
            for engine in [c"smt.arith.nl.nra", c"smt.arith.nl.grobner", c"smt.arith.nl.horner"] {
                // SAFETY: both are NUL-terminated strings.
                unsafe { (opened.Z3_global_param_set)(engine.as_ptr(), c"false".as_ptr()) };
            }
            LIBRARY.get_or_init(|| opened)
        }
    };
    // SAFETY: the version is a static string.
    Ok(unsafe { CStr::from_ptr((library.Z3_get_full_version)()) }.to_string_lossy().into_owned())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Satisfiability {
    Unsatisfiable,
    Unknown,
    Satisfiable,
}

/// A context of its own with one solver, so that an answer never depends on earlier problems.
pub(super) struct Z3 {
    library: &'static Library,
    context: Handle,
    solver: Option<Handle>,
}

/// Calls a function on the context.
macro_rules! z3 {
    ($z3:ident.$name:ident($($argument:expr),*)) => {{
        #[allow(clippy::macro_metavars_in_unsafe, unused_unsafe)]
        // SAFETY: every handle belongs to this context, which keeps its expressions until it is deleted. Other objects
        // are counted for as long as they are used.
        unsafe { ($z3.library.$name)($z3.context $(, $argument)*) }
    }};
}

impl Z3 {
    pub(super) fn is_loaded() -> bool {
        LIBRARY.get().is_some()
    }

    /// `None` if the library is not loaded.
    pub(super) fn new() -> Option<Self> {
        let library = LIBRARY.get()?;
        // SAFETY: the configuration is not used after the context is made from it.
        let context = unsafe {
            let configuration = (library.Z3_mk_config)();
            let context = (library.Z3_mk_context)(configuration);
            (library.Z3_del_config)(configuration);
            context
        };
        if context.is_null() {
            return None;
        }
        let z3 = Self { library, context, solver: None };
        // The default handler ends the process.
        z3!(z3.Z3_set_error_handler(None));
        Some(z3)
    }

    fn symbol(&self, name: &str) -> Handle {
        let name = CString::new(name).unwrap_or_default();
        z3!(self.Z3_mk_string_symbol(name.as_ptr()))
    }

    /// Replaces the problem by one in SMT-LIB, and says whether z3 could read it. Each check of it may take that many
    /// steps and milliseconds.
    pub(super) fn set_problem(&mut self, text: &str, engine: Arithmetic, steps: u32, milliseconds: u32) -> bool {
        self.drop_solver();
        let Ok(text) = CString::new(text) else { return false };
        let solver = z3!(self.Z3_mk_simple_solver());
        z3!(self.Z3_solver_inc_ref(solver));
        self.solver = Some(solver);
        let parameters = z3!(self.Z3_mk_params());
        z3!(self.Z3_params_inc_ref(parameters));
        z3!(self.Z3_params_set_uint(parameters, self.symbol("arith.solver"), engine as c_uint));
        z3!(self.Z3_params_set_uint(parameters, self.symbol("rlimit"), steps));
        z3!(self.Z3_params_set_uint(parameters, self.symbol("timeout"), milliseconds));
        z3!(self.Z3_solver_set_params(solver, parameters));
        z3!(self.Z3_params_dec_ref(parameters));
        z3!(self.Z3_solver_from_string(solver, text.as_ptr()));
        z3!(self.Z3_get_error_code()) == 0
    }

    fn booleans(&self, names: &[String]) -> Vec<Handle> {
        names.iter().map(|name| z3!(self.Z3_mk_const(self.symbol(name), z3!(self.Z3_mk_bool_sort())))).collect()
    }

    /// Solves the problem, with some Boolean constants assumed to be true.
    pub(super) fn check(&mut self, assumed: &[String]) -> Satisfiability {
        let Some(solver) = self.solver else { return Satisfiability::Unknown };
        let assumed = self.booleans(assumed);
        match z3!(self.Z3_solver_check_assumptions(solver, assumed.len() as c_uint, assumed.as_ptr())) {
            -1 => Satisfiability::Unsatisfiable,
            1 => Satisfiability::Satisfiable,
            _ => Satisfiability::Unknown,
        }
    }

    /// After an unsatisfiable check, the positions of the assumptions that it needed.
    pub(super) fn conflicting(&self, assumed: &[String]) -> Vec<usize> {
        let core = self.solver.map(|solver| z3!(self.Z3_solver_get_unsat_core(solver)));
        let Some(core) = core.filter(|core| !core.is_null()) else { return Vec::new() };
        z3!(self.Z3_ast_vector_inc_ref(core));
        let count = z3!(self.Z3_ast_vector_size(core));
        let members: Vec<_> = (0..count).map(|index| z3!(self.Z3_ast_vector_get(core, index))).collect();
        let assumed = self.booleans(assumed);
        z3!(self.Z3_ast_vector_dec_ref(core));
        (0..assumed.len()).filter(|position| members.contains(&assumed[*position])).collect()
    }

    /// After a satisfiable check, the values of some integer constants.
    pub(super) fn integers(&self, names: impl Iterator<Item = String>) -> Option<Vec<i128>> {
        let model = self.solver.map(|solver| z3!(self.Z3_solver_get_model(solver))).filter(|model| !model.is_null())?;
        z3!(self.Z3_model_inc_ref(model));
        let value_of = |name: String| {
            let constant = z3!(self.Z3_mk_const(self.symbol(&name), z3!(self.Z3_mk_int_sort())));
            let mut value = std::ptr::null_mut();
            if !z3!(self.Z3_model_eval(model, constant, true, &raw mut value)) {
                return None;
            }
            text(z3!(self.Z3_get_numeral_string(value)))?.parse().ok()
        };
        let values = names.map(value_of).collect();
        z3!(self.Z3_model_dec_ref(model));
        values
    }

    /// The steps that all checks in this context have taken.
    pub(super) fn steps(&self) -> u64 {
        let statistics = self.solver.map(|solver| z3!(self.Z3_solver_get_statistics(solver)));
        let Some(statistics) = statistics.filter(|statistics| !statistics.is_null()) else { return 0 };
        z3!(self.Z3_stats_inc_ref(statistics));
        let is_steps = |index: &c_uint| {
            text(z3!(self.Z3_stats_get_key(statistics, *index))).is_some_and(|key| key == "rlimit count")
        };
        let index = (0..z3!(self.Z3_stats_size(statistics))).find(is_steps);
        let steps = index.map_or(0, |index| z3!(self.Z3_stats_get_uint_value(statistics, index)));
        z3!(self.Z3_stats_dec_ref(statistics));
        steps.into()
    }

    fn drop_solver(&mut self) {
        if let Some(solver) = self.solver.take() {
            z3!(self.Z3_solver_dec_ref(solver));
        }
    }
}

impl Drop for Z3 {
    fn drop(&mut self) {
        self.drop_solver();
        z3!(self.Z3_del_context());
    }
}

fn text(pointer: *const c_char) -> Option<String> {
    // SAFETY: z3 returns null or a NUL-terminated string that lives until its next call.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned())
}
