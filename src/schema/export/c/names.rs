//! Names that are safe in C and in C++.

use std::collections::HashSet;
use std::sync::LazyLock;

use crate::header::Framing;
use crate::schema::export::identifier::{Scope, identifier, word};
use crate::schema::members::Record;

/// The keywords of C23, C++26 and GNU C. Then come the macros of our three headers that follow no pattern,
/// those that compilers define, and those of other standard headers that a field is likely to be called.
const BARRED: &str = "
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return
    co_yield compl concept const const_cast consteval constexpr constinit continue contract_assert decltype
    default delete do double dynamic_cast else enum explicit export extern false float for friend goto if
    inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected
    public register reinterpret_cast requires restrict return short signed sizeof static static_assert
    static_cast struct switch template this thread_local throw true try typedef typeid typename typeof
    typeof_unqual union unsigned using virtual void volatile while xor xor_eq
    NULL offsetof unreachable
    i386 linux mips sparc sun unix WIN32 WIN64
    BIG_ENDIAN BYTE_ORDER EOF LITTLE_ENDIAN complex errno imaginary noreturn stderr stdin stdout";
/// The limits in `stdint.h` start with one of these, and end with one of those.
const LIMIT_STARTS: [&str; 8] =
    ["INT", "UINT", "SIZE_", "RSIZE_", "PTRDIFF_", "SIG_ATOMIC_", "WCHAR_", "WINT_"];
const LIMIT_ENDS: [&str; 4] = ["_MIN", "_MAX", "_WIDTH", "_C"];

fn is_barred(name: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| BARRED.split_whitespace().collect());
    let is_limit = LIMIT_STARTS.iter().any(|start| name.starts_with(start))
        && LIMIT_ENDS.iter().any(|end| name.ends_with(end));
    // In C++ a member would hide a type of its name, such as `uint8_t`, from the members after it.
    let is_type = name.strip_suffix("_t").is_some_and(|stem| {
        ["int", "uint", "char", "wchar"].iter().any(|start| stem.starts_with(start))
    });
    is_limit || is_type || name == "size_t" || WORDS.contains(name)
}

/// The identifiers of the members of one struct.
pub(super) fn members<'n>(names: impl IntoIterator<Item = &'n str>) -> Vec<String> {
    Scope::barring(&is_barred).add_all(names, |name| {
        let name = identifier(name);
        // Any name that starts so may be one of our macros.
        if name.starts_with("IBPACK_") { format!("x{name}") } else { name }
    })
}

pub(super) fn members_of(record: &Record<'_>) -> Vec<String> {
    members(record.members.iter().map(|member| member.name.as_str()))
}

/// The narrowest type that holds `width` bits.
pub(super) fn integer_type(width: u32, is_signed: bool) -> String {
    let sign = if is_signed { "" } else { "u" };
    format!("{sign}int{}_t", width.next_power_of_two().max(8))
}

pub(super) fn framing(framing: Framing) -> String {
    format!("IBPACK_FRAMING_{}", word(framing.name()).to_ascii_uppercase())
}

pub(super) struct TableNames {
    /// Such as `bth`.
    pub(super) stem: String,
    /// Such as `ibpack_bth`, with which the names of its functions start too.
    pub(super) tag: String,
    /// Such as `IBPACK_BTH_SIZE`.
    pub(super) size: String,
}

/// The names at file scope.
pub(super) struct Globals {
    stems: Scope<'static>,
    macros: Scope<'static>,
}

impl Globals {
    pub(super) fn new() -> Self {
        let mut globals = Self { stems: Scope::default(), macros: Scope::default() };
        // The opcode table and the ICRC have these.
        globals.tables(["framing", "header_offsets", "icrc", "opcode_info"]);
        Framing::ALL.iter().for_each(|it| _ = globals.macros.add(framing(*it)));
        globals
    }

    /// Call it before any [`constant`](Self::constant), so that none takes the name of a size.
    pub(super) fn tables<'n>(
        &mut self,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Vec<TableNames> {
        let stems = self.stems.add_all(names, |name| word(name).to_ascii_lowercase());
        let names = |stem: String| TableNames {
            tag: format!("ibpack_{stem}"),
            size: self.constant(&format!("{stem}_size")),
            stem,
        };
        stems.into_iter().map(names).collect()
    }

    pub(super) fn constant(&mut self, name: &str) -> String {
        self.macros.add(format!("IBPACK_{}", word(name).to_ascii_uppercase()))
    }
}
