//! Importers and exporters, one for each format of another tool.

pub mod atif;
pub mod kernelbench;
pub mod perfcodebench;
pub mod swebench;
pub mod table;
