#if 0
#ifdef OLD
#endif
#else
struct mlx5_ifc_ring_bits { u8 entry[4][0x8]; u8 tail[][0x20]; };
#endif
