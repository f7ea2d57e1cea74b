/* Written by ibpack from its field tables, for C99 and C++. Do not edit.
 *
 * For each table T:
 *   ibpack_T_unpack(h, bytes)  reads IBPACK_T_SIZE bytes, reserved bits included.
 *   ibpack_T_pack(h, bytes)    writes them and returns 0. If a value is too wide for its field, it writes
 *                              nothing and returns 1 plus the bit offset of the first such field.
 * The bytes need no alignment, and must not overlap the struct. Start a new struct from zeros.
 */
#include <stddef.h>
#include <stdint.h>
#include <string.h>
