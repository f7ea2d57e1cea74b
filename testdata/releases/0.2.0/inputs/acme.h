struct mlx5_ifc_probe_bits {
    u8 path[0x8];
    u8 stamp[0x18];
};
