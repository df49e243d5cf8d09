/* The .npy format: a signature, a Python dictionary that describes the array, then its values. */
#include "import/npy.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "values are read and written as they lie in memory");

#define SIGNATURE "\x93NUMPY"

enum { SIGNATURE_BYTES = 6, VERSION_BYTES = 2, ALIGNMENT_BYTES = 64, MAX_HEADER_BYTES = 1 << 16 };

typedef struct {
  const char *name; /* with its quotes */
  int bytes;
  sdla_format format;
} dtype;

static const dtype dtypes[] = {
    {"'<f4'", 4, SDLA_FP32},  {"'<f2'", 2, SDLA_FP16},  {"'<f8'", 8, SDLA_FP32},
    {"'<i4'", 4, SDLA_INT32}, {"'<i8'", 8, SDLA_INT32},
};

static sdla_status split_file(sdla_arena *arena, sdla_bytes file, const char **header, sdla_bytes *data,
                              sdla_error *error) {
  size_t start = SIGNATURE_BYTES + VERSION_BYTES;
  uint32_t length = 0;
  if (file.length < start + sizeof length || memcmp(file.bytes, SIGNATURE, SIGNATURE_BYTES) != 0)
    return SDLA_REFUSE(error, "not a .npy file; write one array with numpy.save");
  int version = (uint8_t)file.bytes[SIGNATURE_BYTES];
  if (version < 1 || version > 3) return SDLA_REFUSE(error, "version %d of the .npy format is not supported", version);
  size_t length_bytes = version == 1 ? 2 : 4;
  memcpy(&length, file.bytes + start, length_bytes);
  start += length_bytes;
  if (length > MAX_HEADER_BYTES)
    return SDLA_REFUSE(error, "the header is damaged, or longer than the limit of %d bytes; save the array again",
                       MAX_HEADER_BYTES);
  if (length > file.length - start)
    return SDLA_REFUSE(error, "the header is cut short or damaged; save the array again");
  *header = sdla_arena_format(arena, "%.*s", (int)length, file.bytes + start);
  *data = (sdla_bytes){file.bytes + start + length, file.length - start - length};
  return SDLA_OK;
}

/* Empty if the key is missing. */
static const char *value_of(const char *header, const char *key) {
  const char *at = strstr(header, key);
  if (!at) return "";
  at += strlen(key);
  return at + strspn(at, ": ");
}

static bool read_shape(const char *at, sdla_npy *out) {
  if (*at++ != '(') return false;
  out->values = 1;
  while (*(at += strspn(at, ", L")) != ')') {
    if (*at < '0' || *at > '9' || out->rank == SDLA_MAX_NPY_RANK) return false;
    char *end;
    int64_t extent = out->shape[out->rank++] = strtoll(at, &end, 10);
    out->values = sdla_size_multiply(out->values, extent);
    at = end;
  }
  return true;
}

/* Where the value that C's order puts at `index` is in Fortran's. */
static int64_t fortran_index(const sdla_npy *npy, int64_t index) {
  int64_t place = 0;
  for (int axis = npy->rank - 1; axis >= 0; axis--) {
    place = place * npy->shape[axis] + index % npy->shape[axis];
    index /= npy->shape[axis];
  }
  return place;
}

static sdla_status convert(sdla_arena *arena, const dtype *type, bool fortran, sdla_npy *npy, sdla_error *error) {
  const char *stored = npy->array.codes;
  size_t bytes = (size_t)sdla_format_bytes(type->format, 1);
  char *to = npy->array.codes = sdla_arena_allocate(arena, (size_t)npy->values, bytes);
  for (int64_t i = 0; i < npy->values; i++, to += bytes) {
    union {
      double real;
      int64_t integer;
      float narrow_real;
    } value = {0};
    memcpy(&value, stored + (fortran ? fortran_index(npy, i) : i) * type->bytes, (size_t)type->bytes);
    if (type->bytes == 8 && type->format == SDLA_FP32) value.narrow_real = (float)value.real;
    if (type->bytes == 8 && type->format == SDLA_INT32 && value.integer != (int32_t)value.integer)
      return SDLA_REFUSE(error, "value %" PRId64 " is %" PRId64 ", which does not fit in 32 bits", i, value.integer);
    memcpy(to, &value, bytes);
  }
  return SDLA_OK;
}

static sdla_status read_array(sdla_arena *arena, sdla_bytes file, sdla_npy *out, sdla_error *error) {
  const char *header;
  sdla_bytes data;
  SDLA_TRY(split_file(arena, file, &header, &data, error));
  const char *name = value_of(header, "'descr'"), *order = value_of(header, "'fortran_order'");
  const dtype *type = dtypes;
  while (type < dtypes + SDLA_COUNT(dtypes) && strncmp(name, type->name, strlen(type->name)) != 0) type++;
  if (type == dtypes + SDLA_COUNT(dtypes))
    return SDLA_REFUSE(error, "values of type %.*s are not supported; save the array with .astype('float32')",
                       (int)sdla_min(20, (int64_t)strcspn(name, ",}")), name);
  if ((*order != 'T' && *order != 'F') || !read_shape(value_of(header, "'shape'"), out))
    return SDLA_REFUSE(error, "the header does not give an order and a shape of up to %d axes", SDLA_MAX_NPY_RANK);
  int64_t bytes = sdla_size_multiply(out->values, type->bytes);
  if ((uint64_t)bytes != data.length)
    return SDLA_REFUSE(error, "its shape takes %" PRId64 " bytes, but it holds %zu; save or copy the array again",
                       bytes, data.length);
  out->array = (sdla_array){.format = type->format, .codes = (void *)data.bytes};
  return *order == 'T' || type->bytes == 8 ? convert(arena, type, *order == 'T', out, error) : SDLA_OK;
}

sdla_status sdla_npy_read(sdla_arena *arena, const char *path, sdla_npy *out, sdla_error *error) {
  *out = (sdla_npy){0};
  sdla_bytes file;
  SDLA_TRY(sdla_file_map(arena, path, &file, error));
  SDLA_TRY_IN(read_array(arena, file, out, error), error, "%s", path);
  return SDLA_OK;
}

void sdla_npy_write_header_as(sdla_output *output, sdla_format format, int rank, const int64_t *shape) {
  assert(rank <= SDLA_MAX_NPY_RANK);
  char header[5 * ALIGNMENT_BYTES] = SIGNATURE "\x01";
  const size_t length_at = SIGNATURE_BYTES + VERSION_BYTES, start = length_at + 2;
  size_t end = start;
  end += (size_t)snprintf(header + end, sizeof header - end, "{'descr': '<%c4', 'fortran_order': False, 'shape': (",
                          format == SDLA_INT32 ? 'i' : 'f');
  for (int axis = 0; axis < rank; axis++)
    end += (size_t)snprintf(header + end, sizeof header - end, "%" PRId64 ", ", shape[axis]);
  end += (size_t)snprintf(header + end, sizeof header - end, ")}");
  while ((end + 1) % ALIGNMENT_BYTES) header[end++] = ' ';
  header[end++] = '\n';
  uint16_t length = (uint16_t)(end - start);
  memcpy(header + length_at, &length, sizeof length);
  sdla_output_write(output, header, end);
}
