//! Powers and trigonometry that round as Go's do on x86-64, since all seventeen digits of a result can reach the
//! output. The coefficients are those of Stephen Moshier's Cephes approximations.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, LOG2_E, PI, SQRT_2};

// Each polynomial has its highest power first.
const SINE: [f64; 6] = [
    1.5896230157654656e-10,
    -2.5050747762857807e-08,
    2.7557313621385722e-06,
    -0.0001984126982958954,
    0.008333333333322118,
    -0.1666666666666663,
];
const COSINE: [f64; 6] = [
    -1.1358536521387682e-11,
    2.087570084197473e-09,
    -2.755731417929674e-07,
    2.4801587288851704e-05,
    -0.0013888888888873056,
    0.041666666666666595,
];
const TANGENT: (&[f64], &[f64]) = (
    &[-13093.693918138379, 1153516.6483858742, -17956525.197648488],
    &[1.0, 13681.296347069296, -1320892.3444021097, 25008380.18233579, -53869575.592945464],
);
const ARCTANGENT: (&[f64], &[f64]) = (
    &[-0.8750608600031904, -16.157537187333652, -75.00855792314705, -122.88666844901361, -64.85021904942025],
    &[1.0, 24.858464901423062, 165.02700983169885, 432.88106049129027, 485.3903996359137, 194.5506571482614],
);

// Constants in parts, so that products with a small integer lose nothing.
#[allow(clippy::approx_constant)]
const QUARTER_PI_PARTS: [f64; 3] = [0.7853981256484985, 3.774894707930798e-08, 2.6951514290790595e-15];
#[allow(clippy::approx_constant)]
const LN_2_PARTS: [f64; 2] = [0.693147180559663, 2.8235290563031577e-13];
/// What `FRAC_PI_2` leaves out of a half of π.
const HALF_PI_REST: f64 = 6.123233995736766e-17;
/// Beyond this angle, the three parts of π/4 are too few.
const LARGEST_REDUCED: f64 = (1u32 << 29) as f64;

fn polynomial(coefficients: &[f64], x: f64) -> f64 {
    coefficients.iter().fold(0.0, |sum, coefficient| sum * x + coefficient)
}

/// `x` times a quotient of polynomials in `x`.
fn rational((numerator, denominator): (&[f64], &[f64]), x: f64) -> f64 {
    x * polynomial(numerator, x) / polynomial(denominator, x)
}

/// The number of right angles nearest to an angle's size, and what is left of it.
fn in_right_angles(angle: f64) -> (u32, f64) {
    let right_angles = ((angle.abs() * (4.0 / PI)) as u32).div_ceil(2);
    let eighths = f64::from(2 * right_angles);
    (right_angles, QUARTER_PI_PARTS.iter().fold(angle.abs(), |rest, part| rest - eighths * part))
}

fn sine_of_sum(right_angles: u32, rest: f64) -> f64 {
    let square = rest * rest;
    let size = match right_angles % 2 {
        0 => rest + rest * square * polynomial(&SINE, square),
        _ => 1.0 - 0.5 * square + square * square * polynomial(&COSINE, square),
    };
    if right_angles % 4 < 2 { size } else { -size }
}

pub(super) fn sin(angle: f64) -> f64 {
    if angle.abs() >= LARGEST_REDUCED {
        return libm::sin(angle);
    }
    let (right_angles, rest) = in_right_angles(angle);
    angle.signum() * sine_of_sum(right_angles, rest)
}

pub(super) fn cos(angle: f64) -> f64 {
    if angle.abs() >= LARGEST_REDUCED {
        return libm::cos(angle);
    }
    let (right_angles, rest) = in_right_angles(angle);
    sine_of_sum(right_angles + 1, rest)
}

pub(super) fn tan(angle: f64) -> f64 {
    if angle.abs() >= LARGEST_REDUCED {
        return libm::tan(angle);
    }
    let (right_angles, rest) = in_right_angles(angle);
    let slope = if rest * rest > 1e-14 { rest + rest * rational(TANGENT, rest * rest) } else { rest };
    angle.signum() * if right_angles % 2 == 0 { slope } else { -1.0 / slope }
}

pub(super) fn atan(slope: f64) -> f64 {
    let near_zero = |x: f64| x * rational(ARCTANGENT, x * x) + x;
    slope.signum()
        * match slope.abs() {
            flat @ ..=0.66 => near_zero(flat),
            steep if steep > 1.0 + SQRT_2 => FRAC_PI_2 - near_zero(1.0 / steep) + HALF_PI_REST,
            between => FRAC_PI_4 + near_zero((between - 1.0) / (between + 1.0)) + 0.5 * HALF_PI_REST,
        }
}

pub(super) fn asin(sine: f64) -> f64 {
    let (size, cosine) = (sine.abs(), (1.0 - sine * sine).sqrt());
    sine.signum() * if size > 0.7 { FRAC_PI_2 - atan(cosine / size) } else { atan(size / cosine) }
}

pub(super) fn acos(cosine: f64) -> f64 {
    FRAC_PI_2 - asin(cosine)
}

pub(super) fn atan2(y: f64, x: f64) -> f64 {
    match atan(y / x) {
        _ if x == 0.0 || y == 0.0 => libm::atan2(y, x),
        angle if x > 0.0 => angle,
        angle => angle + if angle <= 0.0 { PI } else { -PI },
    }
}

/// Takes out the powers of two, sums the series for a sixteenth of the rest, and squares that four times.
pub(super) fn exp(x: f64) -> f64 {
    const FACTORIALS: [f64; 8] = [40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0];
    if x.abs() > 1000.0 {
        return libm::exp(x);
    }
    let twos = (x * LOG2_E).round_ties_even();
    let small = LN_2_PARTS.iter().fold(x, |rest, part| (-twos).mul_add(*part, rest)) / 16.0;
    let above_one = small * FACTORIALS.iter().fold(0.0, |sum: f64, factorial| sum.mul_add(small, 1.0 / factorial));
    let above_one = (0..3).fold(above_one, |above, _| above * (above + 2.0));
    libm::ldexp(above_one.mul_add(above_one + 2.0, 1.0), twos as i32)
}

/// A quotient of natural logarithms, with the rounding that brings: that of 1000 to base 10 is just under 3.
pub(super) fn logarithm(x: f64, base: f64) -> f64 {
    libm::log(x) / libm::log(base)
}

/// Scales by the longer side, which rounds as go-jsonnet does.
pub(super) fn hypotenuse(x: f64, y: f64) -> f64 {
    let (longer, shorter) = (x.abs().max(y.abs()), x.abs().min(y.abs()));
    if longer == 0.0 { 0.0 } else { longer * (1.0 + (shorter / longer).powi(2)).sqrt() }
}

/// A fraction times a power of two, so that a long product cannot overflow on the way.
#[derive(Clone, Copy)]
struct Scaled(f64, i64);

impl Scaled {
    fn of(number: f64) -> Self {
        let (fraction, exponent) = libm::frexp(number);
        Self(fraction, exponent.into())
    }

    fn times(self, other: Self) -> Self {
        let product = Self::of(self.0 * other.0);
        Self(product.0, self.1 + other.1 + product.1)
    }
}

/// By repeated squaring. A correctly rounded power would differ from go-jsonnet's in its last digits.
pub(super) fn power(base: f64, exponent: f64) -> f64 {
    let size = exponent.abs();
    if base == 0.0 || size > f64::from(i32::MAX) {
        return libm::pow(base, exponent);
    }
    // The nearest whole exponent, where a half rounds down, and what is left over.
    let whole = if size.fract() > 0.5 { size.ceil() } else { size.floor() };
    let mut product = Scaled::of(match size - whole {
        0.0 => 1.0,
        _ if size == 0.5 => base.sqrt(),
        rest => exp(rest * libm::log(base)),
    });
    let (mut square, mut bits) = (Scaled::of(base), whole as u32);
    while bits > 0 {
        if bits & 1 == 1 {
            product = product.times(square);
        }
        (square, bits) = (square.times(square), bits >> 1);
    }
    let Scaled(fraction, scale) = if exponent < 0.0 { Scaled(1.0 / product.0, -product.1) } else { product };
    libm::ldexp(fraction, scale.clamp(-5000, 5000) as i32)
}
