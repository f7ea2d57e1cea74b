//! What a file's name says that it holds.

use std::io;
use std::path::Path;

/// The kinds of compression that are not written.
const OTHER_COMPRESSION: [&str; 13] =
    ["zst", "zstd", "xz", "lzma", "lz", "lzo", "bz2", "lz4", "br", "z", "zip", "7z", "tgz"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Pcap,
    PcapNg,
    Text,
    Svg,
    /// One that no command writes.
    Foreign,
}

impl Format {
    /// The format that a name claims, apart from any compression, if it claims one.
    pub fn named_by(path: &Path) -> Option<Self> {
        let last = extension(path);
        let is_compressed = last == "gz" || OTHER_COMPRESSION.contains(&last.as_str());
        let inner = if is_compressed { Path::new(path.file_stem()?) } else { path };
        match extension(inner).as_str() {
            "pcap" | "cap" => Some(Self::Pcap),
            "pcapng" | "ntar" => Some(Self::PcapNg),
            "hex" | "txt" => Some(Self::Text),
            "svg" | "svgz" => Some(Self::Svg),
            "erf" | "snoop" | "json" | "jsonl" | "csv" | "mem" | "png" | "pdf" | "jpg" | "html" => {
                Some(Self::Foreign)
            }
            _ => None,
        }
    }
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub(super) fn is_gzipped(path: &Path) -> bool {
    matches!(extension(path).as_str(), "gz" | "svgz")
}

pub(super) fn refuse_other_compression(path: &Path) -> io::Result<()> {
    let extension = extension(path);
    if !OTHER_COMPRESSION.contains(&extension.as_str()) {
        return Ok(());
    }
    let cause = format!("the name asks for .{extension}, and the only compression written is .gz");
    Err(io::Error::new(io::ErrorKind::InvalidInput, cause))
}
