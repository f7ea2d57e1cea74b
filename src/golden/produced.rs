//! The shapes in which a test can hand over its bytes.

/// One packet or several: a slice, array or `Vec` of bytes, or of those.
///
/// Only those types implement this trait.
pub trait Produced {
    #[doc(hidden)]
    fn records(&self) -> Vec<&[u8]>;
}

impl Produced for [u8] {
    fn records(&self) -> Vec<&[u8]> {
        vec![self]
    }
}

impl<T: Produced> Produced for [T] {
    fn records(&self) -> Vec<&[u8]> {
        self.iter().flat_map(T::records).collect()
    }
}

macro_rules! like_a_slice {
    ($([$($generics:tt)*] $Type:ty),*) => {$(
        impl<$($generics)*> Produced for $Type {
            fn records(&self) -> Vec<&[u8]> {
                self[..].records()
            }
        }
    )*};
}
like_a_slice! {
    [] Vec<u8>, [const N: usize] [u8; N], [T: Produced] Vec<T>, [T: Produced, const N: usize] [T; N]
}

impl<T: Produced + ?Sized> Produced for &T {
    fn records(&self) -> Vec<&[u8]> {
        (**self).records()
    }
}
