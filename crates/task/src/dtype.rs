//! Element types, and their names in each language.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DType {
    F32,
    F64,
    C64,
    C128,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    Bool,
    F16,
    BF16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    Fp64,
    Fp32,
    Fp16,
    Bf16,
}

/// In the order of [`DType`]: our name, NumPy's, C's, and the size in bytes.
const FACTS: [(DType, &str, &str, &str, usize); 15] = [
    (DType::F32, "f32", "float32", "float", 4),
    (DType::F64, "f64", "float64", "double", 8),
    (DType::C64, "c64", "complex64", "float _Complex", 8),
    (DType::C128, "c128", "complex128", "double _Complex", 16),
    (DType::I8, "i8", "int8", "int8_t", 1),
    (DType::I16, "i16", "int16", "int16_t", 2),
    (DType::I32, "i32", "int32", "int32_t", 4),
    (DType::I64, "i64", "int64", "int64_t", 8),
    (DType::U8, "u8", "uint8", "uint8_t", 1),
    (DType::U16, "u16", "uint16", "uint16_t", 2),
    (DType::U32, "u32", "uint32", "uint32_t", 4),
    (DType::U64, "u64", "uint64", "uint64_t", 8),
    (DType::Bool, "bool", "bool", "bool", 1),
    (DType::F16, "f16", "float16", "_Float16", 2),
    // Most compilers have no such type, so C gets its bits.
    (DType::BF16, "bf16", "bfloat16", "uint16_t", 2),
];

impl DType {
    pub fn all() -> [Self; 15] {
        FACTS.map(|facts| facts.0)
    }

    pub fn numpy_name(self) -> &'static str {
        FACTS[self as usize].2
    }

    /// NumPy has no bfloat16, and holds its bits as integers.
    pub fn numpy_storage(self) -> &'static str {
        if self == Self::BF16 { Self::U16.numpy_name() } else { self.numpy_name() }
    }

    pub fn from_numpy_name(name: &str) -> Option<Self> {
        Self::all().into_iter().find(|it| it.numpy_name() == name)
    }

    /// The type that C, NumPy or Fortran means by `name`.
    pub(crate) fn from_foreign_name(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        let name = name.rsplit(['.', ':']).next()?;
        Some(match name {
            "real" | "single" | "real(4)" | "real*4" => Self::F32,
            "double precision" | "real(8)" | "real*8" => Self::F64,
            "complex" | "double complex" => Self::C128,
            "char" | "signed char" => Self::I8,
            "short" => Self::I16,
            "int" | "integer" => Self::I32,
            "long" | "long long" | "isize" => Self::I64,
            "unsigned char" | "byte" => Self::U8,
            "unsigned short" => Self::U16,
            "unsigned" | "unsigned int" | "uint" => Self::U32,
            "unsigned long" | "unsigned long long" | "size_t" | "usize" => Self::U64,
            "boolean" | "logical" => Self::Bool,
            _ => *FACTS.iter().find(|it| it.2 == name || it.3 == name).map(|it| &it.0)?,
        })
    }

    pub fn c_name(self) -> &'static str {
        FACTS[self as usize].3
    }

    #[inline]
    pub fn bytes(self) -> usize {
        FACTS[self as usize].4
    }

    /// The type of a real or complex number's parts; `None` for integers and `bool`.
    #[inline]
    pub fn float_part(self) -> Option<Self> {
        match self {
            Self::F32 | Self::C64 => Some(Self::F32),
            Self::F64 | Self::C128 => Some(Self::F64),
            Self::F16 | Self::BF16 => Some(self),
            _ => None,
        }
    }

    /// Whether it is a float of 16 bits.
    pub fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::BF16)
    }

    /// The gap between 1 and the next float; zero for integers.
    pub fn epsilon(self) -> f64 {
        match self.float_part() {
            Some(Self::F64) => f64::EPSILON,
            Some(Self::F32) => f32::EPSILON.into(),
            Some(Self::F16) => 1.0 / 1024.0,
            Some(_) => 1.0 / 128.0,
            None => 0.0,
        }
    }

    /// The smallest and largest value of an integer type or `bool`.
    pub fn integer_limits(self) -> Option<(i128, i128)> {
        let bits = 8 * self.bytes();
        match self {
            Self::Bool => Some((0, 1)),
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Some((0, (1 << bits) - 1)),
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => {
                Some((-(1 << (bits - 1)), (1 << (bits - 1)) - 1))
            }
            _ => None,
        }
    }

    pub(crate) fn at_precision(self, precision: Precision) -> Self {
        match (self, precision) {
            (Self::C64 | Self::C128, Precision::Fp64) => Self::C128,
            (Self::C64 | Self::C128, _) => Self::C64,
            _ if self.float_part().is_some() => precision.float(),
            _ => self,
        }
    }
}

impl Precision {
    pub fn float(self) -> DType {
        match self {
            Self::Fp64 => DType::F64,
            Self::Fp32 => DType::F32,
            Self::Fp16 => DType::F16,
            Self::Bf16 => DType::BF16,
        }
    }

    /// The one in which values are made and worked on, before they are stored.
    pub fn working(self) -> Self {
        if self == Self::Fp64 { self } else { Self::Fp32 }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(FACTS[*self as usize].1)
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}
