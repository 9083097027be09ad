//! One array or scalar.

use std::sync::{Arc, OnceLock};

use fairlap_engine::Rng;
use fairlap_sandbox::{PIECE_BYTES, all_pieces, each_piece, filled_words};
use fairlap_task::{DType, Number};
use half::{bf16, f16};
use rand::{Rng as _, RngExt, SeedableRng};

use super::mismatch::position_in;

/// Runs `$body` with `$T` as the Rust type of the elements, or of a complex number's parts. Floats
/// of 16 bits are seen as their bits.
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_element!(
            $dtype, $T => $body;
            F32 | C64: f32, F64 | C128: f64, I8: i8, I16: i16, I32: i32, I64: i64,
            U8 | Bool: u8, U16 | F16 | BF16: u16, U32: u32, U64: u64
        )
    };
    ($dtype:expr, $T:ident => $body:expr; $($($name:ident)|+: $type:ty),+) => {
        match $dtype {
            $($(DType::$name)|+ => {
                type $T = $type;
                $body
            })+
        }
    };
}

/// An array, or a scalar where it has no shape. Clones share their bytes until one is changed.
#[derive(Clone, Debug)]
pub(crate) struct Value {
    pub(crate) dtype: DType,
    pub(crate) shape: Option<Vec<usize>>,
    /// What Python is given, where an initializer made another type than the ABI's.
    pub(crate) python_type: Option<DType>,
    storage: Arc<Storage>,
}

#[derive(Debug)]
struct Storage {
    /// Words, so that the bytes are aligned for every type. A pattern's are made on first use.
    words: OnceLock<Vec<u64>>,
    pattern: Option<Vec<u8>>,
}

impl Value {
    pub(crate) fn zeroed(dtype: DType, shape: Option<Vec<usize>>) -> Self {
        let words = vec![0; byte_count(dtype, &shape).div_ceil(8)];
        Self::of_words(dtype, shape, words)
    }

    /// `fill` gets each piece of its bytes with that piece's offset, on any thread.
    pub(crate) fn by_pieces(
        dtype: DType,
        shape: Option<Vec<usize>>,
        fill: impl Fn(usize, &mut [u8]) + Sync,
    ) -> Self {
        let words = filled_words(byte_count(dtype, &shape), fill);
        Self::of_words(dtype, shape, words)
    }

    /// One piece over and over. It takes no more memory than that until its elements are read.
    pub(crate) fn repeating(
        dtype: DType,
        shape: Option<Vec<usize>>,
        fill: impl FnOnce(&mut Self),
    ) -> Self {
        let count = byte_count(dtype, &shape).min(PIECE_BYTES) / dtype.bytes();
        let mut piece = Self::zeroed(dtype, Some(vec![count]));
        fill(&mut piece);
        let storage = Storage { words: OnceLock::new(), pattern: Some(piece.bytes().to_vec()) };
        Self { dtype, shape, python_type: None, storage: storage.into() }
    }

    fn of_words(dtype: DType, shape: Option<Vec<usize>>, words: Vec<u64>) -> Self {
        let storage = Storage { words: words.into(), pattern: None };
        Self { dtype, shape, python_type: None, storage: storage.into() }
    }

    pub(crate) fn is_repeating(&self) -> bool {
        self.storage.pattern.is_some()
    }

    /// `offset` is a multiple of [`PIECE_BYTES`].
    pub(crate) fn piece(&self, offset: usize) -> &[u8] {
        let length = PIECE_BYTES.min(self.byte_count() - offset);
        match &self.storage.pattern {
            Some(pattern) => &pattern[..length],
            None => &self.bytes()[offset..][..length],
        }
    }

    #[inline]
    fn words(&self) -> &[u64] {
        let copy = |offset, piece: &mut [u8]| piece.copy_from_slice(self.piece(offset));
        self.storage.words.get_or_init(|| filled_words(self.byte_count(), copy))
    }

    fn words_mut(&mut self) -> &mut [u64] {
        if !self.owns_its_bytes() {
            self.copy_and_change(|_, _| {});
        }
        let storage = Arc::get_mut(&mut self.storage).and_then(|it| it.words.get_mut());
        storage.expect("it has bytes of its own by now")
    }

    fn owns_its_bytes(&self) -> bool {
        Arc::strong_count(&self.storage) == 1 && !self.is_repeating()
    }

    /// In one pass through memory.
    fn copy_and_change(&mut self, change: impl Fn(usize, &mut [u8]) + Sync) {
        let copy = Self::by_pieces(self.dtype, self.shape.clone(), |offset, piece| {
            piece.copy_from_slice(self.piece(offset));
            change(offset, piece);
        });
        self.storage = copy.storage;
    }

    pub(crate) fn has_bytes_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
            || self.byte_count() == other.byte_count()
                && all_pieces(self.bytes(), |offset, piece| piece == other.piece(offset))
    }

    /// Uniform floats. Random bits come first, so that the second pass is vectorized.
    pub(crate) fn draw_floats(&mut self, low: f64, high: f64, rng: &mut Rng) {
        const ONE: u64 = 1_f64.to_bits();
        let at_most = |number: f64| if number < high { number } else { high };
        let place = |share: f64| at_most(low + (high - low) * share);
        if self.dtype.is_half() {
            return self.map_floats(|_, _| place(rng.random()));
        }
        // One generator waits for its own last step, and two keep the core busy.
        let mut both = [(); 2].map(|()| Rng::seed_from_u64(rng.next_u64()));
        let is_single = self.dtype.float_part() == Some(DType::F32);
        let words = self.words_mut();
        let (pairs, rest) = words.as_chunks_mut();
        pairs.fill_with(|| both.each_mut().map(|it| it.next_u64()));
        rest.fill(rng.next_u64());
        if is_single {
            for bits in bytemuck::cast_slice_mut::<_, u32>(words) {
                let share = f64::from((*bits >> 1) as i32) / f64::from(1_u32 << 31);
                *bits = (place(share) as f32).to_bits();
            }
        } else {
            for bits in words {
                *bits = place(f64::from_bits(ONE | *bits >> 12) - 1.0).to_bits();
            }
        }
    }

    /// Uniform integers, both ends included.
    pub(crate) fn draw_integers(&mut self, low: i128, high: i128, rng: &mut Rng) {
        let count = (high - low + 1) as u128;
        match self.dtype.bytes() {
            // Twice an element's bits keep it even, and four elements take one draw.
            1 => {
                for four in self.bytes_mut().chunks_mut(4) {
                    let shares: [u16; 4] = bytemuck::cast(rng.next_u64());
                    for (byte, share) in four.iter_mut().zip(shares) {
                        *byte = (low as u8)
                            .wrapping_add(((u32::from(share) * count as u32) >> 16) as u8);
                    }
                }
            }
            _ => self.fill_integers(|| low + ((u128::from(rng.next_u64()) * count) >> 64) as i128),
        }
    }

    pub(crate) fn set_all(&mut self, number: Number) {
        let is_complex = self.parts() == 2;
        let part = |index| if is_complex && index % 2 == 1 { 0.0 } else { number.as_f64() };
        match number.as_int().filter(|_| self.dtype.float_part().is_none()) {
            Some(whole) => self.fill_integers(|| whole.into()),
            None => self.map_floats(|index, _| part(index)),
        }
    }

    /// Elements; a complex number is one.
    pub(crate) fn len(&self) -> usize {
        self.shape.iter().flatten().product()
    }

    /// Numbers in one element.
    pub(crate) fn parts(&self) -> usize {
        self.dtype.float_part().map_or(1, |part| self.dtype.bytes() / part.bytes())
    }

    pub(crate) fn byte_count(&self) -> usize {
        byte_count(self.dtype, &self.shape)
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(self.words())[..self.byte_count()]
    }

    pub(crate) fn element(&self, index: usize) -> &[u8] {
        &self.bytes()[index * self.dtype.bytes()..][..self.dtype.bytes()]
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        let length = self.byte_count();
        &mut bytemuck::cast_slice_mut(self.words_mut())[..length]
    }

    pub(crate) fn numbers<T: bytemuck::Pod>(&self) -> &[T] {
        bytemuck::cast_slice(self.bytes())
    }

    /// Counts a complex number's parts apart, as do `map_floats` and `number_count`.
    #[inline]
    pub(crate) fn float(&self, index: usize) -> f64 {
        match self.dtype.float_part() {
            Some(DType::F32) => bytemuck::cast_slice::<_, f32>(self.words())[index].into(),
            Some(DType::F16) => f16::from_bits(self.numbers()[index]).into(),
            Some(DType::BF16) => bf16::from_bits(self.numbers()[index]).into(),
            Some(_) => f64::from_bits(self.words()[index]),
            None => self.integer(index) as f64,
        }
    }

    pub(crate) fn floats(&self) -> impl Iterator<Item = f64> {
        (0..self.number_count()).map(|index| self.float(index))
    }

    fn integer(&self, index: usize) -> i128 {
        with_element!(self.dtype, T => bytemuck::cast_slice::<_, T>(self.words())[index] as i128)
    }

    pub(crate) fn number_count(&self) -> usize {
        self.len() * self.parts()
    }

    /// Leaves integers alone.
    pub(crate) fn map_floats(&mut self, change: impl FnMut(usize, f64) -> f64) {
        map_floats(self.dtype, self.bytes_mut(), change);
    }

    /// As `map_floats`, on all cores and so in any order.
    pub(crate) fn change_floats(&mut self, change: impl Fn(usize, f64) -> f64 + Sync) {
        let (dtype, width) = (self.dtype, self.dtype.bytes() / self.parts());
        let change_piece = |offset: usize, piece: &mut [u8]| {
            let first = offset / width;
            map_floats(dtype, piece, |index, number| change(first + index, number));
        };
        match dtype.float_part() {
            Some(_) if self.owns_its_bytes() => each_piece(self.bytes_mut(), change_piece),
            Some(_) => self.copy_and_change(change_piece),
            None => {}
        }
    }

    pub(crate) fn fill_integers(&mut self, mut next: impl FnMut() -> i128) {
        with_element!(self.dtype, T => bytemuck::cast_slice_mut::<_, T>(self.bytes_mut()).fill_with(|| next() as T));
    }

    /// For integers.
    pub(crate) fn add(&mut self, step: i128) {
        let before = self.clone();
        let mut sums = (0..before.len()).map(|index| before.integer(index) + step);
        self.fill_integers(|| sums.next().unwrap_or_default());
    }

    pub(crate) fn count_zeros(&self) -> usize {
        with_element!(self.dtype, T => self.numbers::<T>().iter().filter(|&&it| it == T::default()).count())
    }

    pub(crate) fn is_finite(&self) -> bool {
        fn are_finite<T: bytemuck::Pod + Into<f64>>(_: usize, piece: &[u8]) -> bool {
            let numbers = bytemuck::cast_slice::<_, T>(piece).iter();
            numbers.fold(true, |all, &it| all & it.into().is_finite())
        }
        match self.dtype.float_part() {
            Some(DType::F32) => all_pieces(self.bytes(), are_finite::<f32>),
            Some(DType::F64) => all_pieces(self.bytes(), are_finite::<f64>),
            Some(_) => self.floats().all(f64::is_finite),
            None => true,
        }
    }

    pub(crate) fn show(&self, element: usize) -> String {
        let number =
            |index| with_element!(self.dtype, T => format!("{:?}", self.numbers::<T>()[index]));
        match self.parts() {
            _ if self.dtype.is_half() => format!("{:?}", self.float(element) as f32),
            1 => number(element),
            _ => format!("({}, {}i)", number(2 * element), number(2 * element + 1)),
        }
    }

    /// As `[row, column]`.
    pub(crate) fn position(&self, element: usize) -> Vec<usize> {
        position_in(self.shape.as_deref().unwrap_or_default(), element)
    }
}

fn byte_count(dtype: DType, shape: &Option<Vec<usize>>) -> usize {
    shape.iter().flatten().product::<usize>() * dtype.bytes()
}

fn map_floats(dtype: DType, bytes: &mut [u8], mut change: impl FnMut(usize, f64) -> f64) {
    match dtype.float_part() {
        Some(DType::F32) => {
            let numbers = bytemuck::cast_slice_mut::<_, f32>(bytes).iter_mut().enumerate();
            numbers.for_each(|(index, it)| *it = change(index, (*it).into()) as f32);
        }
        Some(DType::F16) => {
            for (index, bits) in bytemuck::cast_slice_mut(bytes).iter_mut().enumerate() {
                *bits = f16::from_f64(change(index, f16::from_bits(*bits).into())).to_bits();
            }
        }
        Some(DType::BF16) => {
            for (index, bits) in bytemuck::cast_slice_mut(bytes).iter_mut().enumerate() {
                *bits = bf16::from_f64(change(index, bf16::from_bits(*bits).into())).to_bits();
            }
        }
        Some(_) => {
            let numbers = bytemuck::cast_slice_mut::<_, f64>(bytes).iter_mut().enumerate();
            numbers.for_each(|(index, it)| *it = change(index, *it));
        }
        None => {}
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        (self.dtype, &self.shape, self.python_type)
            == (other.dtype, &other.shape, other.python_type)
            && self.has_bytes_of(other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_and_a_clone_read_and_change_like_plain_values() {
        let period = PIECE_BYTES / 8;
        for length in [0, 3, period, 2 * period + 5] {
            let shape = Some(vec![length]);
            let mut plain = Value::zeroed(DType::F64, shape.clone());
            plain.map_floats(|index, _| (index % period) as f64);
            let count = |piece: &mut Value| piece.map_floats(|index, _| index as f64);
            for original in [Value::repeating(DType::F64, shape, count), plain.clone()] {
                let [mut at_once, mut in_order] = [original.clone(), original.clone()];
                at_once.change_floats(|index, number| number + index as f64);
                in_order.map_floats(|index, number| number + index as f64);
                assert!(original.has_bytes_of(&plain) && plain == original && at_once == in_order);
                assert!(at_once.floats().eq((0..length).map(|at| (at % period + at) as f64)));
            }
        }
    }
}
