//! Random kernels with a size that only the run knows, several blocks, loops, tiles, barrier objects and
//! asynchronous copies.

use fastrand::Rng;

pub const SHARED_LENGTH: i64 = 128;

/// What an expression may name: the thread, its index in the grid, its block, the loop's counter, the size, and the
/// block's width.
#[derive(Clone, Copy)]
pub struct Scope {
    pub t: i64,
    pub i: i64,
    pub b: i64,
    pub k: i64,
    pub n: i64,
    pub w: i64,
}

/// Text that means the same in C++ and in Rust, with its value.
#[derive(Clone, Copy)]
pub struct Expression {
    pub text: &'static str,
    pub value: fn(Scope) -> i64,
}

macro_rules! pools {
    (|$t:ident, $i:ident, $b:ident, $k:ident, $n:ident, $w:ident| $($name:ident = [$($expression:expr),*];)*) => {
        $(
            #[allow(unused_variables, reason = "an expression uses few of the names")]
            const $name: &[Expression] = &[$(Expression {
                text: stringify!($expression),
                value: |Scope { t: $t, i: $i, b: $b, k: $k, n: $n, w: $w }| i64::from($expression),
            }),*];
        )*
    };
}

pools! { |t, i, b, k, n, w|
    SHARED_INDICES = [t, t, t, t, t + w, t * 2, t * 2 + 1, t ^ 1, t ^ 4, w - 1 - t, t + k, (t + k) % w, k % 2 * w + t,
        t / 2, t & 12, t - 1, t + 65, (t + n) % w, t % 4 * 16 + t / 4, i % 128, (t + 1) % 4 + t / 4 * 4, 0];
    GLOBAL_INDICES = [i, i, i, i, i, i + 1, i - 1, n - 1 - i, i * 2, i / 2, i + n, t, b, k, k, i + k * n, t * n + b,
        (i + 1) % n, b * (w - 1) + t, i % 97, i / n * n + i % n, i % n * 2 + i / n,
        i - i / n * n, i / n % 2 * n + i % (n * 2) % n, i / 2 / n + i % (2 * n) / n * n];
    GUARDS = [true, true, true, i < n, i < n, i < n, i < n, i <= n, i + 1 < n, i > 0 && i < n, t == 0, t < 8,
        t >= 8, t % 2 == 0, t < k, n % 7 == 3, i < n && k < 2, b == 1];
    BARRIER_GUARDS = [true, true, true, true, true, true, true, true, n > 9, k < 2, b != 1, n % 5 != 2, i < n, t < w];
    LENGTHS = [n, n, n + 1, n * 2, n * 3 + 200, (n + w - 1) / w * w];
    GRIDS = [(n + w - 1) / w, (n + w - 1) / w, (n + w - 1) / w, n / w + 1, 1, 2];
    // Each loop is three of these: its counter's start, its test, and its next value.
    LOOPS = [0, k < 3, k + 1, 0, k < n / 8, k + 1, w / 2, k > 0, k / 2, 1, k < w, k * 2, i, k < n, k + 3 * w,
        n % 4, k >= 0, k - 1];
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Buffer {
    Shared,
    Output,
    Input,
}

pub enum Statement {
    Access {
        guard: Expression,
        buffer: Buffer,
        index: Expression,
        writes: bool,
    },
    /// From the input to shared memory.
    Copy {
        guard: Expression,
        from: Expression,
        to: Expression,
    },
    WaitForCopies,
    Barrier {
        guard: Expression,
    },
    TileBarrier {
        width: i64,
    },
    /// All threads arrive at a barrier object, run a statement, and then wait for the phase to end.
    ArriveAndWait {
        between: Box<Statement>,
    },
    Loop {
        start: Expression,
        test: Expression,
        next: Expression,
        body: Vec<Statement>,
    },
}

pub struct Kernel {
    pub width: i64,
    pub grid: Expression,
    /// Of the input and of the output.
    pub length: Expression,
    pub body: Vec<Statement>,
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

impl Statement {
    fn random(random: &mut Rng, may_loop: bool, is_uniform: bool) -> Self {
        let (guard, shared, global) =
            (pick(random, GUARDS), pick(random, SHARED_INDICES), pick(random, GLOBAL_INDICES));
        match random.u32(..if may_loop { 32 } else { 28 }) {
            0..=11 => Self::Access { guard, buffer: Buffer::Shared, index: shared, writes: random.bool() },
            12..=16 => Self::Access { guard, buffer: Buffer::Output, index: global, writes: random.u32(..3) > 0 },
            17 => Self::Access { guard, buffer: Buffer::Input, index: global, writes: false },
            18 => Self::Copy { guard, from: global, to: shared },
            19 => Self::WaitForCopies,
            20 if may_loop => {
                let access = Self::Access { guard, buffer: Buffer::Shared, index: shared, writes: random.bool() };
                Self::ArriveAndWait { between: access.into() }
            }
            20..=22 if is_uniform => Self::TileBarrier { width: pick(random, &[4, 16, 32]) },
            20..=27 => Self::Barrier { guard: pick(random, BARRIER_GUARDS) },
            _ => {
                let first = random.usize(..LOOPS.len() / 3) * 3;
                let [start, test, next] = [0, 1, 2].map(|part| LOOPS[first + part]);
                let body = (0..random.u32(1..=3)).map(|_| Self::random(random, false, start.text != "i")).collect();
                Self::Loop { start, test, next, body }
            }
        }
    }

    /// No two stores have the same value, and every load reaches the output.
    fn source(&self, stores: &mut u32) -> String {
        match self {
            Self::Access { guard, buffer, index, writes } => {
                let element = format!("{}[{}]", ["s", "out", "in"][*buffer as usize], index.text);
                *stores += 1;
                let access = if *writes {
                    format!("{element} = i + {stores}000 * (k + 1)")
                } else {
                    format!("sum += {element}")
                };
                format!("if ({}) {access}; ", guard.text)
            }
            Self::Copy { guard, from, to } => {
                format!(
                    "if ({}) __pipeline_memcpy_async(&s[{}], &in[{}], 4); __pipeline_commit(); ",
                    guard.text, to.text, from.text
                )
            }
            Self::WaitForCopies => "__pipeline_wait_prior(0); ".to_owned(),
            Self::Barrier { guard } => format!("if ({}) __syncthreads(); ", guard.text),
            Self::TileBarrier { width: 32 } => "__syncwarp(); ".to_owned(),
            Self::TileBarrier { width } => format!("cg::tiled_partition<{width}>(cg::this_thread_block()).sync(); "),
            Self::ArriveAndWait { between } => {
                format!("{{ auto phase = bar.arrive(); {}bar.wait(std::move(phase)); }} ", between.source(stores))
            }
            Self::Loop { start, test, next, body } => {
                let body: String = body.iter().map(|statement| statement.source(stores)).collect();
                format!("for (int k = {}; {}; k = {}) {{ {body}}} ", start.text, test.text, next.text)
            }
        }
    }
}

impl Kernel {
    pub const HEADERS: &str = "#include <cooperative_groups.h>\n#include <cuda/barrier>\n#include <cuda_pipeline.h>\nnamespace cg = cooperative_groups;\n";

    pub fn random(random: &mut Rng) -> Self {
        let mut body: Vec<_> = (0..random.u32(2..=5)).map(|_| Statement::random(random, true, true)).collect();
        if random.bool() {
            let (guard, index) = (GUARDS[0], SHARED_INDICES[0]);
            body.splice(
                ..0,
                [
                    Statement::Access { guard, buffer: Buffer::Shared, index, writes: true },
                    Statement::Barrier { guard },
                ],
            );
        }
        Self { width: pick(random, &[16, 16, 32, 64]), grid: pick(random, GRIDS), length: pick(random, LENGTHS), body }
    }

    /// The launcher refuses every larger size, so that all can be tried.
    pub fn largest_size(&self) -> i64 {
        2 * self.width + 5
    }

    /// One line, with the kernel and its launch.
    pub fn source(&self, number: usize) -> String {
        let mut stores = 0;
        let mut body: String = self.body.iter().map(|statement| statement.source(&mut stores)).collect();
        if body.contains("bar.arrive") {
            let start =
                "__shared__ cuda::barrier<cuda::thread_scope_block> bar; if (t == 0) init(&bar, w); __syncthreads(); ";
            body.insert_str(0, start);
        }
        let (width, grid, length, largest) = (self.width, self.grid.text, self.length.text, self.largest_size());
        let line = format!(
            "__global__ void k{number}(const int *in, int *out, int *sums, int n) {{ __shared__ int s[{SHARED_LENGTH}]; \
             const int t = threadIdx.x, b = blockIdx.x, w = blockDim.x, i = b * w + t, k = 1; int sum = 0; {body}sums[i] = sum; }} \
             void run{number}(int n) {{ const int w = {width}; int *in, *out, *sums; if (n < 1 || n > {largest} || \
             cudaMalloc(&in, 4 * ({length})) || cudaMalloc(&out, 4 * ({length})) || cudaMalloc(&sums, 4096)) return; \
             k{number}<<<{grid}, w>>>(in, out, sums, n); }}"
        );
        line.replace('\n', " ")
    }
}
