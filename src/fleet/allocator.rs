//! The allocator keeps freed memory for a second, which suits a short run. A server frees so much in that time that it
//! would hold half as much again as it needs.

#![allow(unsafe_code)]

use std::ffi::c_long;

use libmimalloc_sys::{mi_option_set_default, mi_option_t};

/// `mi_option_purge_delay`, which the bindings do not name.
const PURGE_DELAY: mi_option_t = 15;
const MILLISECONDS: c_long = 10;

/// Call it before any thread is started. `MIMALLOC_PURGE_DELAY` still overrides it.
pub fn return_memory_promptly() {
    // SAFETY: options are not thread-safe to set, and there is only one thread.
    unsafe { mi_option_set_default(PURGE_DELAY, MILLISECONDS) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_option_is_the_one_that_defaults_to_a_second() {
        // SAFETY: no test sets an option.
        assert_eq!(unsafe { libmimalloc_sys::mi_option_get(super::PURGE_DELAY) }, 1000);
    }
}
