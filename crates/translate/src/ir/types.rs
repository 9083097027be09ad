//! Element types, and NumPy's rules for mixing them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
    C64,
    C128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Class {
    Bool,
    Integer,
    Real,
    Complex,
}

/// In the order in which NumPy looks for a common type.
const NAMES: [(Type, &str); 13] = [
    (Type::Bool, "bool"),
    (Type::I8, "int8"),
    (Type::U8, "uint8"),
    (Type::I16, "int16"),
    (Type::U16, "uint16"),
    (Type::I32, "int32"),
    (Type::U32, "uint32"),
    (Type::I64, "int64"),
    (Type::U64, "uint64"),
    (Type::F32, "float32"),
    (Type::F64, "float64"),
    (Type::C64, "complex64"),
    (Type::C128, "complex128"),
];

impl Type {
    pub fn from_numpy_name(name: &str) -> Option<Self> {
        NAMES.iter().find(|it| it.1 == name).map(|it| it.0)
    }

    pub(crate) fn numpy_name(self) -> &'static str {
        NAMES[self as usize].1
    }

    pub(crate) fn class(self) -> Class {
        match self {
            Self::Bool => Class::Bool,
            Self::F32 | Self::F64 => Class::Real,
            Self::C64 | Self::C128 => Class::Complex,
            _ => Class::Integer,
        }
    }

    pub(crate) fn is_integer(self) -> bool {
        self.class() == Class::Integer
    }

    pub(crate) fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 8,
            Self::I16 | Self::U16 => 16,
            Self::I32 | Self::U32 | Self::F32 => 32,
            Self::I64 | Self::U64 | Self::F64 | Self::C64 => 64,
            Self::C128 => 128,
        }
    }

    /// The type of a complex number's parts; any other type itself.
    pub(crate) fn part(self) -> Self {
        match self {
            Self::C64 => Self::F32,
            Self::C128 => Self::F64,
            _ => self,
        }
    }

    /// The smallest and largest value of an integer type or `Bool`.
    pub(crate) fn limits(self) -> (i128, i128) {
        let bits = self.bits().min(64);
        match self {
            Self::Bool => (0, 1),
            _ if self.is_unsigned() => (0, (1 << bits) - 1),
            _ => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
        }
    }

    pub(crate) fn holds(self, value: i128) -> bool {
        (self.limits().0..=self.limits().1).contains(&value)
    }

    /// NumPy's "safe" casting.
    fn fits_in(self, other: Self) -> bool {
        match (self.class(), other.class()) {
            (from, to) if from > to => false,
            (Class::Bool, _) => true,
            (Class::Integer, Class::Integer) => {
                other.limits().0 <= self.limits().0 && self.limits().1 <= other.limits().1
            }
            (Class::Integer, _) => self.bits() <= 16 || other.part() == Self::F64,
            _ => self.part().bits() <= other.part().bits(),
        }
    }

    pub(crate) fn promote(self, other: Self) -> Self {
        let mut all = NAMES.iter().map(|it| it.0);
        all.find(|&it| self.fits_in(it) && other.fits_in(it)).unwrap_or(Self::C128)
    }
}
