/* An imaginary context with the name and the size that the manual uses. */
struct mlx5_ifc_qpc_bits {
    u8 state[0x4];
    u8 reserved_at_4[0x4];
    u8 pd[0x18];
    u8 reserved_at_20[0x720];
};
