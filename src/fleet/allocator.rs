//! The allocator keeps freed memory for a second, which suits a short run. A server frees so much in that time that it
//! would hold half as much again as it needs.

#![allow(unsafe_code)]

use std::ffi::c_long;

use libmimalloc_sys::{mi_option_purge_delay, mi_option_set_default};

const MILLISECONDS: c_long = 10;

/// Call it before any thread is started. `MIMALLOC_PURGE_DELAY` still overrides it.
pub fn return_memory_promptly() {
    // SAFETY: options are not thread-safe to set, and there is only one thread.
    unsafe { mi_option_set_default(mi_option_purge_delay, MILLISECONDS) }
}
