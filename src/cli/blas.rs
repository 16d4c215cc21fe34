//! Stops the threads of OpenBLAS, which dlib links but its face detector does not use.
//!
//! OpenBLAS starts one for each core as it loads, and each spins for a tenth of a second.
#![expect(
    unsafe_code,
    reason = "only a C function of OpenBLAS can stop its threads"
)]

/// Does nothing with a BLAS that has no such threads. Call it before any other thread runs.
pub fn dismiss_threads() {
    // SAFETY: the name ends in a zero byte. OpenBLAS declares the function as `int (void)`, calls it
    // itself before each fork, and starts its threads again when it needs them.
    unsafe {
        let function = libc::dlsym(libc::RTLD_DEFAULT, c"blas_thread_shutdown_".as_ptr());
        if !function.is_null() {
            std::mem::transmute::<*mut libc::c_void, extern "C" fn() -> libc::c_int>(function)();
        }
    }
}
