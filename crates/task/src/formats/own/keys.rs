//! The keys that kernels and Python tasks have alike.

use super::manifest::Manifest;
use super::programs::DEFAULT_ENTRY;
use crate::text::is_identifier;
use crate::{Document, Result, Tolerance};

pub(super) fn symbol<'a>(manifest: &'a Manifest, document: &Document) -> Result<&'a str> {
    let Some(symbol) = &manifest.symbol else { return Ok(DEFAULT_ENTRY) };
    if is_identifier(symbol.get_ref()) {
        return Ok(symbol.get_ref());
    }
    let cause = format!("`{symbol}` is not a function's name");
    Err(document.error(symbol.span(), cause, "write the name alone"))
}

pub(super) fn tolerance(manifest: &Manifest, document: &Document) -> Result<Option<Tolerance>> {
    let Some(written) = &manifest.tolerance else { return Ok(None) };
    let bound = *written.get_ref();
    if [bound.rtol, bound.atol].iter().all(|it| (0.0..f64::INFINITY).contains(it)) {
        return Ok(Some(bound));
    }
    let remedy = "write a small number, such as rtol = 1e-9";
    Err(document.error(written.span(), "a tolerance is negative or not finite", remedy))
}
