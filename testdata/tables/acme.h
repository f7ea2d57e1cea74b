/* The formats of an imaginary adapter, in both of the styles that vendors use. */
#define ACME_WIDTH \
    0x20 /* struct mlx5_ifc_in_a_macro_bits { u8 x[8]; }; */
#define DECLARE_FLEX_ARRAY(type, name) type name[0]
typedef unsigned char u8, pseudo_bit_t;
enum { ACME_OPEN = '{', ACME_CLOSE = 2 };
struct ordinary_st { int count; u8 bytes[4]; };
static const char *const acme_text = "struct mlx5_ifc_in_a_string_bits { u8 x[8]; };";

struct mlx5_ifc_path_bits {
    u8 port[0x8];      // Counted from 1.
    u8 gid[16 * (4 + 4)];
    u8 reserved_at_88[0x8];
};

struct mlx5_ifc_mode_bits {
    u8 on[0x1];
    u8 speed[0x3];
};

union mlx5_ifc_either_bits {
    struct mlx5_ifc_path_bits path;
    u8 reserved_at_0[0x20];
};

static inline int acme_is_up(int state) { return state == ACME_OPEN; }

struct mlx5_ifc_vlan_bits {
    u8 id[0x10];
} __attribute__((packed));

struct mlx5_ifc_context_bits {
    u8 state[4], reserved_lkey[0x1];
    u8 reserved_at_5[0x3];
    struct mlx5_ifc_mode_bits mode;
    u8 flag;
    u8 reserved0[013];
    struct mlx5_ifc_path_bits paths[2];
    u8 grid[2][2][0x2];
    union mlx5_ifc_either_bits either;
    union {
        u8 narrow[0x8];
        struct mlx5_ifc_vlan_bits vlan;
    } inline_union;
    union {
        struct { u8 first[0x8]; };
        u8 second[0x10]; DECLARE_FLEX_ARRAY(struct mlx5_ifc_path_bits, more);
    };
    u8 pages[][0x40];
};

/* Those below, but for the last, cannot be read. */
struct mlx5_ifc_sized_bits {
    u8 value[ACME_WIDTH];
};

struct mlx5_ifc_includes_bits {
    struct mlx5_ifc_elsewhere_bits other;
};

struct mlx5_ifc_depends_bits {
    struct mlx5_ifc_sized_bits sized;
};

struct mlx5_ifc_loop_bits {
    struct mlx5_ifc_loop_bits again;
};

struct mlx5_ifc_huge_bits {
    u8 all[0xffffffff][0xffffffff][0xffffffff];
};

struct mlx5_ifc_many_bits {
    u8 each[0x1000][0x100][0x1];
};

struct mlx5_ifc_chosen_bits {
#ifdef ACME_2
    u8 value[0x20];
#endif
};

struct mlx5_ifc_skewed_bits {
    u8 before[0x4], wide[0x50], after[0x4];
};

struct segment_st { /* Little Endian */
    pseudo_bit_t byte_count[0x0001f];
    pseudo_bit_t reserved0[0x00001];
/* -------------- */
    pseudo_bit_t l_key[0x00020];
    pseudo_bit_t local_address_h[0x00020];
    pseudo_bit_t local_address_l[0x00020];
};
