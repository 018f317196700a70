//! Finding the few active neurons among many silent ones.

/// The positions of the values for which `wanted` holds, in order.
///
/// Values are tested 64 at a time into a bit mask, which vectorises and spares the mispredicted
/// branch that a plain filter pays for each hit.
#[inline(always)]
pub(crate) fn select<F: Fn(f64) -> bool>(values: &[f64], wanted: F) -> Select<'_, F> {
    Select { values, wanted, base: 0, tested: 0, mask: 0 }
}

pub(crate) struct Select<'a, F> {
    values: &'a [f64],
    wanted: F,
    base: usize,
    tested: usize,
    mask: u64,
}

impl<F: Fn(f64) -> bool> Iterator for Select<'_, F> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.mask == 0 {
            let rest = &self.values[self.tested..];
            if let Some(group) = rest.first_chunk::<64>() {
                for (at, value) in group.iter().enumerate() {
                    self.mask |= u64::from((self.wanted)(*value)) << at;
                }
            } else if rest.is_empty() {
                return None;
            } else {
                for (at, value) in rest.iter().enumerate() {
                    self.mask |= u64::from((self.wanted)(*value)) << at;
                }
            }
            (self.base, self.tested) = (self.tested, self.tested + rest.len().min(64));
        }
        let position = self.base + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        Some(position)
    }
}
