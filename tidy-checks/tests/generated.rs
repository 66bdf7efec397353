//! Compares the checks on generated kernels with a run of all their threads.

mod support;

use std::collections::BTreeSet;
use support::check;
use tooling_core::testing::Fixture;

const KERNELS: usize = 150;
const THREADS: usize = 64;
const LENGTH: usize = 128;

/// An access of element `(thread * scale + shift) % modulus` by the threads below a bound.
struct Step {
    is_write: bool,
    follows_barrier: bool,
    below: usize,
    scale: usize,
    shift: usize,
    modulus: usize,
}

impl Step {
    fn random(random: &mut fastrand::Rng) -> Self {
        let mut pick = |choices: &[usize]| choices[random.usize(..choices.len())];
        Self {
            is_write: pick(&[0, 1]) == 1,
            follows_barrier: pick(&[0, 1]) == 1,
            below: pick(&[1, 17, 32, THREADS, THREADS]),
            scale: pick(&[1, 1, 1, 2]),
            shift: pick(&[0, 0, 1, 32, 64, 65]),
            modulus: pick(&[64, LENGTH, 1000]),
        }
    }

    /// Every write stores a value of its own.
    fn source(&self, number: usize) -> String {
        let element = format!("s[(t * {} + {}) % {}]", self.scale, self.shift, self.modulus);
        let access =
            if self.is_write { format!("{element} = t + {number}000") } else { format!("out[t] += {element}") };
        format!("{}if (t < {}) {access}; ", if self.follows_barrier { "__syncthreads(); " } else { "" }, self.below)
    }

    fn elements(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.below).map(|thread| (thread, (thread * self.scale + self.shift) % self.modulus))
    }
}

fn has_race(steps: &[Step]) -> bool {
    let mut unordered: Vec<(usize, usize, bool)> = Vec::new();
    for step in steps {
        if step.follows_barrier {
            unordered.clear();
        }
        for (thread, element) in step.elements().filter(|(_, element)| *element < LENGTH) {
            if unordered
                .iter()
                .any(|&(other, same, wrote)| other != thread && same == element && (wrote || step.is_write))
            {
                return true;
            }
            unordered.push((thread, element, step.is_write));
        }
    }
    false
}

fn overruns(steps: &[Step]) -> bool {
    steps.iter().flat_map(Step::elements).any(|(_, element)| element >= LENGTH)
}

#[test]
fn races_and_overruns_are_those_of_an_exhaustive_run() {
    let mut random = fastrand::Rng::with_seed(7);
    let kernels: Vec<Vec<Step>> = (0..KERNELS).map(|_| (0..3).map(|_| Step::random(&mut random)).collect()).collect();
    // Each kernel is one line, with its launch.
    let line = |(index, steps): (usize, &Vec<Step>)| {
        let body: String = (1..).zip(steps).map(|(number, step)| step.source(number)).collect();
        format!(
            "__global__ void k{index}(int *out) {{ __shared__ int s[{LENGTH}]; const int t = threadIdx.x; {body}}} \
             void run{index}(int *out) {{ k{index}<<<1, {THREADS}>>>(out); }}\n"
        )
    };
    let fixture = Fixture::new("a.cu", &kernels.iter().enumerate().map(line).collect::<String>());
    for (name, is_faulty) in
        [("gpu-shared-memory-race", has_race as fn(&[Step]) -> bool), ("gpu-out-of-bounds", overruns)]
    {
        let faulty: BTreeSet<u32> =
            (1..).zip(&kernels).filter(|(_, steps)| is_faulty(steps)).map(|(line, _)| line).collect();
        let reported: BTreeSet<u32> =
            fixture.findings(check(name)).iter().map(|finding| finding.location.line).collect();
        assert!((10..KERNELS - 10).contains(&faulty.len()), "{name}: the draw is one-sided");
        let differing: Vec<_> =
            faulty.symmetric_difference(&reported).map(|at| line((0, &kernels[*at as usize - 1]))).collect();
        assert!(differing.is_empty(), "{name}: {differing:#?}");
    }
}
