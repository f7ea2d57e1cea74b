//! Ethernet's frame check sequence, which a capture or a mirror may have kept.

/// Whether a frame ends with its right FCS.
pub(crate) fn has_right_fcs(frame: &[u8]) -> bool {
    frame.split_last_chunk().is_some_and(|(rest, fcs)| crc32fast::hash(rest).to_le_bytes() == *fcs)
}

/// Makes a frame's last four bytes its FCS.
pub(crate) fn fill_fcs(frame: &mut [u8]) {
    if let Some((rest, fcs)) = frame.split_last_chunk_mut() {
        *fcs = crc32fast::hash(rest).to_le_bytes();
    }
}
