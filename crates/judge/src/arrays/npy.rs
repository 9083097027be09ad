//! Writes an array in NumPy's file format.

/// `kind` is NumPy's letter for the type, and `width` an element's bytes.
pub(crate) fn npy(kind: char, width: usize, shape: &[usize], bytes: &[u8]) -> Vec<u8> {
    const START: &[u8] = b"\x93NUMPY\x01\x00";
    let extents = String::from_iter(shape.iter().map(|extent| format!("{extent},")));
    let header =
        format!("{{'descr': '<{kind}{width}', 'fortran_order': False, 'shape': ({extents})}}");
    // The data starts at a multiple of 64 bytes.
    let before = START.len() + size_of::<u16>();
    let length = (before + header.len() + 1).next_multiple_of(64) - before;
    let header = format!("{header:0$}\n", length - 1);
    [START, &(length as u16).to_le_bytes(), header.as_bytes(), bytes].concat()
}
