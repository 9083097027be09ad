//! Where two arrays differ, in words.

#[derive(Debug)]
pub(crate) struct Mismatch {
    pub(crate) first: usize,
    pub(crate) allowed: f64,
    pub(crate) count: usize,
}

impl Mismatch {
    /// `values` are the first wrong element and what it should be. `remark` follows them.
    pub(crate) fn describe(
        &self,
        place: &str,
        values: [String; 2],
        remark: &str,
        length: usize,
    ) -> String {
        let [actual, expected] = values;
        let mut text = format!("{place} is {actual}, expected {expected}");
        if self.allowed > 0.0 && self.allowed.is_finite() {
            text += &format!(" ± {:.1e}", self.allowed);
        }
        format!("{text}{remark} ({} of {length} elements wrong)", self.count)
    }
}

/// In row-major order.
pub(crate) fn position_in(shape: &[usize], mut element: usize) -> Vec<usize> {
    let mut position = shape.to_vec();
    for extent in position.iter_mut().rev() {
        (*extent, element) = (element % *extent, element / *extent);
    }
    position
}
