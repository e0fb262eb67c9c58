//! Advice to the allocator, the system and the cache, which makes training on the CPU faster and changes no result.

use std::ffi::c_void;
use std::sync::Once;

const HUGE_PAGE: usize = 2 << 20;
/// The allocator maps a block of this size or more by itself.
const LARGE_BLOCK: i32 = 32 << 20;

/// Has the allocator reuse freed memory, and keep the next 256 MB of the main thread's heap in huge pages. An update on
/// the CPU frees and takes back some hundred megabytes, which the system would otherwise map and clear afresh each time;
/// and a tick reads more small pages than the CPU remembers the addresses of.
pub(crate) fn tune() {
    static TUNED: Once = Once::new();
    // SAFETY: these settings may be changed at any time, and the block is not used.
    TUNED.call_once(|| unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE_BLOCK);
        libc::mallopt(libc::M_TOP_PAD, 256 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 512 << 20);
        // Each large allocation would otherwise begin by merging the small blocks that were freed before it.
        libc::mallopt(libc::M_MXFAST, 0);
        // A block that does not fit in the heap makes it grow by the padding above.
        let end = libc::sbrk(0);
        libc::free(std::hint::black_box(libc::malloc(LARGE_BLOCK as usize / 2)));
        advise_huge_pages(end, libc::sbrk(0).addr().saturating_sub(end.addr()));
    });
}

/// Asks the system to keep a large array in huge pages, which are faster to fill and to read at random.
pub(crate) fn prefer_huge_pages<T>(values: &[T]) {
    advise_huge_pages(values.as_ptr().cast_mut().cast(), size_of_val(values));
}

/// Asks the CPU to fetch what lies at any address into its cache.
#[inline(always)]
pub(crate) fn prefetch<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast())
    }
}

fn advise_huge_pages(start: *mut c_void, bytes: usize) {
    let skipped = start.align_offset(HUGE_PAGE);
    let whole_pages = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    // SAFETY: this advice changes no value.
    unsafe { libc::madvise(start.wrapping_byte_add(skipped), whole_pages, libc::MADV_HUGEPAGE) };
}
