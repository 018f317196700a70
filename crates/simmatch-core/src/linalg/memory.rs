//! Large arrays. Touching fresh memory page by page can cost more than the arithmetic on it.

/// An empty vector with room for `capacity` values.
#[inline]
pub(crate) fn reserved<T>(capacity: usize) -> Vec<T> {
    in_huge_pages(Vec::with_capacity(capacity))
}

/// Makes room for `more` values after those in the vector.
#[inline]
pub(crate) fn make_room<T>(values: &mut Vec<T>, more: usize) {
    if values.len() + more > values.capacity() {
        values.reserve(more);
        *values = in_huge_pages(std::mem::take(values));
    }
}

/// `length` zeros of a number type.
#[inline]
pub fn zeroed<T: Clone + Default>(length: usize) -> Vec<T> {
    in_huge_pages(vec![T::default(); length])
}

#[inline]
#[allow(unsafe_code)]
fn in_huge_pages<T>(values: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 1 << 21;
        let (start, bytes) = (values.as_ptr() as usize, values.capacity() * size_of::<T>());
        if bytes >= 2 * HUGE_PAGE {
            let (first, end) =
                (start.next_multiple_of(HUGE_PAGE), (start + bytes) / HUGE_PAGE * HUGE_PAGE);
            // SAFETY: the range lies inside the vector, and this advice changes none of its contents.
            unsafe { libc::madvise(first as *mut libc::c_void, end - first, libc::MADV_HUGEPAGE) };
        }
    }
    values
}

/// Asks for a cache line, which need not belong to this program.
#[inline(always)]
#[allow(unsafe_code)]
pub fn prefetch(_address: *const f64) {
    // SAFETY: a prefetch reads nothing and never faults, and every x86-64 processor has SSE.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(_address.cast());
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn advice_keeps_the_values() {
        let values: Vec<u32> = (0..3_000_000).collect();
        assert!(super::in_huge_pages(values.clone()) == values);
        assert!(super::zeroed::<f64>(1 << 20).iter().all(|value| *value == 0.0));
    }

    #[test]
    fn a_prefetch_of_foreign_memory_changes_nothing() {
        let values = [1.0, 2.0];
        for address in [std::ptr::null(), values.as_ptr(), values.as_ptr().wrapping_add(1 << 40)] {
            super::prefetch(address);
        }
        assert_eq!(std::hint::black_box(values), [1.0, 2.0]);
    }
}
