//! The macro for enums whose variants have names in text.

/// Declares an enum that displays as the text beside each variant. The last line gives the documentation
/// and the visibility of the method `name`, which returns that text.
macro_rules! named_enum {
    (
        $(#[$meta:meta])*
        $vis:vis enum $Enum:ident { $($(#[$doc:meta])* $Variant:ident = $name:literal,)* }
        $(#[$name_doc:meta])*
        $name_vis:vis fn name;
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        $vis enum $Enum {
            $($(#[$doc])* $Variant,)*
        }

        impl $Enum {
            #[allow(dead_code, reason = "few enums are counted")]
            pub(crate) const VARIANTS: &'static [Self] = &[$(Self::$Variant),*];

            $(#[$name_doc])*
            $name_vis const fn name(self) -> &'static str {
                match self {
                    $(Self::$Variant => $name,)*
                }
            }
        }

        impl core::fmt::Display for $Enum {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
pub(crate) use named_enum;
