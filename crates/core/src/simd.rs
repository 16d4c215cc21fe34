//! Runs a kernel with the widest vector instructions that this processor has.
//!
//! A kernel is plain Rust, written once. It is compiled once per instruction set, provided that it
//! and all it calls are `#[inline(always)]`. Rust neither reorders nor fuses float operations, so
//! every instruction set gives the same bits.

/// Evaluates an expression with the best instruction set of this processor.
#[macro_export]
#[doc(hidden)]
macro_rules! vectorised {
    ($kernel:expr) => {
        $crate::simd::dispatch(
            #[inline(always)]
            || $kernel,
        )
    };
}
pub use crate::vectorised;

/// The `FnOnce` bound matters: any other closure is called through a shim that is not inlined.
#[inline(always)]
pub fn dispatch<T>(kernel: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(kernel)
}

/// The name of the instruction set that kernels run with.
pub fn instruction_set() -> &'static str {
    match pulp::Arch::new() {
        #[cfg(target_arch = "x86_64")]
        pulp::Arch::V4(_) => "AVX-512",
        #[cfg(target_arch = "x86_64")]
        pulp::Arch::V3(_) => "AVX2",
        #[cfg(target_arch = "aarch64")]
        pulp::Arch::Neon(_) => "NEON",
        _ => "baseline",
    }
}

/// Rounds a small number and keeps its lowest byte. Unlike `as u8`, this is one vector addition.
#[inline(always)]
pub(crate) fn low_byte(value: f32) -> u8 {
    // At 1.5 * 2^23, a float's last bit is worth exactly one.
    (value + 12_582_912.0).to_bits() as u8
}
