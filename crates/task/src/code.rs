//! Source code or a diff, which is bytes: a compiler and git must get what the author wrote.

use std::ops::{Deref, Range};

use serde::{Deserialize, Serialize, Serializer};

/// Write it through [`Code::bytes`] or `AsRef<[u8]>`. As a `str`, it is only for searching and
/// showing: each byte that is not UTF-8 reads as `?`, so that offsets hold for both.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(from = "bstr::BString")]
pub struct Code {
    view: String,
    /// The bytes, where they differ from the view's.
    raw: Option<Vec<u8>>,
}

impl Code {
    pub fn bytes(&self) -> &[u8] {
        self.raw.as_deref().unwrap_or(self.view.as_bytes())
    }

    /// The ranges are in order and apart.
    #[must_use]
    pub fn edited<T: AsRef<[u8]>>(
        &self,
        edits: impl IntoIterator<Item = (Range<usize>, T)>,
    ) -> Self {
        let mut edited = Vec::new();
        let mut done = 0;
        for (range, new) in edits {
            edited.extend_from_slice(&self.bytes()[done..range.start]);
            edited.extend_from_slice(new.as_ref());
            done = range.end;
        }
        edited.extend_from_slice(&self.bytes()[done..]);
        edited.into()
    }

    #[must_use]
    pub fn between(&self, before: &str, after: &str) -> Self {
        [before.as_bytes(), self.bytes(), after.as_bytes()].concat().into()
    }
}

impl<T: Into<Vec<u8>>> From<T> for Code {
    fn from(bytes: T) -> Self {
        let bytes = bytes.into();
        let mut view = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            view += chunk.valid();
            view.extend(chunk.invalid().iter().map(|_| '?'));
        }
        Self { raw: (view.as_bytes() != bytes).then_some(bytes), view }
    }
}

impl Deref for Code {
    type Target = str;

    fn deref(&self) -> &str {
        &self.view
    }
}

impl AsRef<[u8]> for Code {
    fn as_ref(&self) -> &[u8] {
        self.bytes()
    }
}

/// As a string where it is UTF-8, and else as bytes.
impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.raw {
            None => serializer.serialize_str(&self.view),
            Some(bytes) => serializer.serialize_bytes(bytes),
        }
    }
}
