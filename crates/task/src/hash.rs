//! A task's identity.

use std::borrow::Cow;

use encoding_rs::WINDOWS_1252;

/// Hashes texts in order. Lengths go in too, so text cannot move between files unnoticed.
pub(crate) fn hash_texts(texts: impl IntoIterator<Item: AsRef<[u8]>>) -> String {
    let mut hasher = blake3::Hasher::new();
    for text in texts {
        let text = as_hashed(text.as_ref());
        hasher.update(&(text.len() as u64).to_le_bytes());
        hasher.update(text.as_bytes());
    }
    hasher.finalize().to_hex()[..32].to_owned()
}

/// Code that is not UTF-8 is hashed with one character for each byte. Run folders hold such
/// hashes, so this table must never change.
pub(crate) fn as_hashed(bytes: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => WINDOWS_1252.decode_without_bom_handling(bytes).0,
    }
}
