//! What the provers say of random formulas about two small numbers, compared with plain arithmetic. z3 is not loaded.

use fastrand::Rng;
use gpu_model::effort::Effort;
use gpu_model::logic::{Atom, Bounds, Definition, Function, Int, Interval, Logic, Outcome, Solver};
use std::cell::Cell;

const VALUES: i128 = 48;

/// An integer, with its value for each value of its variable.
#[derive(Clone)]
struct Computed {
    integer: Int,
    values: Vec<i128>,
}

fn variable(logic: &mut Logic, number: u32) -> Computed {
    let integer = logic.apply(Function::Numbered(number), Vec::new(), Bounds::fixed(Interval::new(0, VALUES - 1)));
    Computed { integer, values: (0..VALUES).collect() }
}

fn random_integer(logic: &mut Logic, random: &mut Rng, variable: &Computed, depth: u32) -> Computed {
    if depth == 0 {
        return variable.clone();
    }
    let left = random_integer(logic, random, variable, depth - 1);
    let number = random.choice([1, 2, 3, 4, 6, 8, 12, 16, 31]).unwrap();
    let constant = Computed { integer: logic.constant(number), values: vec![number; VALUES as usize] };
    let operation = random.u32(..9);
    let right =
        if operation < 3 || random.bool() { constant } else { random_integer(logic, random, variable, depth - 1) };
    let (a, b) = (left.integer, right.integer);
    let (integer, compute): (Int, fn(i128, i128) -> i128) = match operation {
        0 => (logic.divide(a, b).0, |a, b| a / b),
        1 => (logic.divide(a, b).1, |a, b| a % b),
        2 => (logic.multiply(a, b), |a, b| a * b),
        3 => (logic.add(a, b), |a, b| a + b),
        4 => (logic.subtract(a, b), |a, b| a - b),
        5 => (logic.bit_and(a, b), |a, b| a & b),
        6 => (logic.bit_xor(a, b), |a, b| a ^ b),
        7 => (logic.minimum(a, b), i128::min),
        _ => (logic.maximum(a, b), i128::max),
    };
    Computed { integer, values: left.values.into_iter().zip(right.values).map(|(a, b)| compute(a, b)).collect() }
}

#[test]
fn an_interval_holds_every_value() {
    for seed in 0..2000 {
        let (mut logic, mut random) = (Logic::default(), Rng::with_seed(seed));
        let thread = variable(&mut logic, 0);
        let Computed { integer, values } = random_integer(&mut logic, &mut random, &thread, 4);
        assert!(values.iter().all(|value| logic.interval(integer).contains(*value)), "seed {seed}");
    }
}

#[test]
fn two_threads_are_proved_apart_only_if_they_are_and_nearly_always_then() {
    let (mut apart, mut proved) = (0, 0);
    for seed in 0..1500 {
        let mut logic = Logic::default();
        let threads = [variable(&mut logic, 0), variable(&mut logic, 1)];
        logic.mark_as_of_second(threads[1].integer);
        let [first, second] =
            threads.each_ref().map(|thread| random_integer(&mut logic, &mut Rng::with_seed(seed), thread, 3));
        let parts =
            [logic.equal(first.integer, second.integer), logic.differ([(threads[0].integer, threads[1].integer)])];
        let goal = logic.all(parts);
        let outcome = Solver::new(&Cell::default(), Effort::Normal, u64::MAX).solve(&mut logic, goal, &[], &[]);
        let meet = (0..first.values.len()).any(|one| first.values[..one].contains(&second.values[one]));
        assert!(!(meet && matches!(outcome, Outcome::Impossible)), "seed {seed}");
        apart += usize::from(!meet);
        proved += usize::from(matches!(outcome, Outcome::Impossible));
    }
    assert!(apart > 100 && proved * 10 >= apart * 9, "{proved} of {apart}");
}

/// The value of an integer whose variables have some values, by the definitions of its atoms.
fn evaluate(logic: &Logic, integer: Int, variables: &[i128]) -> i128 {
    let of = |inner: &Int| evaluate(logic, *inner, variables);
    let of_atom = |atom: &Atom| match logic.definition(*atom) {
        Definition::Application(Function::Numbered(number), _) => variables[*number as usize],
        Definition::Quotient(dividend, divisor) => of(dividend).div_euclid(of(divisor)),
        Definition::Remainder(dividend, divisor) => of(dividend).rem_euclid(of(divisor)),
        other => panic!("digits have no {other:?}"),
    };
    logic
        .polynomial(integer)
        .terms()
        .iter()
        .map(|(atoms, factor)| factor * atoms.iter().map(of_atom).product::<i128>())
        .sum()
}

#[test]
fn digits_keep_their_values_however_they_are_taken_and_put_together() {
    let mut simplified = 0;
    for seed in 0..3000 {
        let (mut logic, mut random) = (Logic::default(), Rng::with_seed(seed));
        let values = [random.i128(0..VALUES), random.i128(1..5), random.i128(1..5)];
        let [index, width, height] =
            [0, 1, 2].map(|number| (variable(&mut logic, number).integer, values[number as usize]));
        let area = (logic.multiply(width.0, height.0), width.1 * height.1);
        let sizes = [width, height, area, (logic.constant(2), 2)];
        let (mut digits, mut sum) = (vec![index], (Int::ZERO, 0));
        for _ in 0..random.u32(1..4) {
            let (whole, size) = (digits[random.usize(..digits.len())], sizes[random.usize(..sizes.len())]);
            let (quotient, remainder) = logic.floor_divide(whole.0, size.0);
            digits.extend([(quotient, whole.1 / size.1), (remainder, whole.1 % size.1)]);
            let stride = if random.bool() { size } else { sizes[random.usize(..sizes.len())] };
            let row = logic.multiply(quotient, stride.0);
            let offset = logic.add(row, remainder);
            sum = (logic.add(sum.0, offset), sum.1 + whole.1 / size.1 * stride.1 + whole.1 % size.1);
        }
        let recombined = logic.recombined(sum.0);
        simplified += usize::from(recombined != sum.0);
        for (integer, value) in digits.into_iter().chain([sum, (recombined, sum.1)]) {
            assert!(
                evaluate(&logic, integer, &values) == value && logic.interval(integer).contains(value),
                "seed {seed}"
            );
        }
    }
    assert!(simplified > 1000, "{simplified}");
}
