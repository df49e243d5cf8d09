/* The kernels in AVX-512. */
#define LANES 16

#include "numeric/kernels/evaluate.h"
#include "numeric/kernels/pairs.h"

const sdla_kernels sdla_kernels_avx512 = {decode, encode, transpose_rows, multiply_in_pairs, evaluate};
