//! Adapters for other crates, each behind the feature of the same name.

#[cfg(feature = "arbitrary")]
pub mod arbitrary;
#[cfg(feature = "deku")]
pub mod deku;
#[cfg(feature = "nom")]
pub mod nom;
#[cfg(feature = "pnet")]
pub mod pnet;
