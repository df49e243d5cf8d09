/* Reads safetensors: eight bytes of length, a JSON header, then the tensors back to back. */
#include "import/safetensors.h"

#include "base/json.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LENGTH_BYTES = 8, MAX_HEADER_BYTES = 100 * 1000 * 1000, MAX_TENSORS = 1 << 20 };

#define FETCH_AGAIN "; delete it, and download or copy it again"

typedef struct {
  const char *name;
  int bits;
  sdla_format format;
} dtype;

static const dtype dtypes[] = {
    {"BF16", 16, SDLA_BF16},
    {"F16", 16, SDLA_FP16},
    {"F32", 32, SDLA_FP32},
    {"F64", 64, SDLA_FORMAT_COUNT},
    {"C64", 64, SDLA_FORMAT_COUNT},
    {"F8_E4M3", 8, SDLA_FP8},
    {"F8_E5M2", 8, SDLA_FP8_E5M2},
    {"F8_E8M0", 8, SDLA_FORMAT_COUNT},
    {"F6_E2M3", 6, SDLA_FORMAT_COUNT},
    {"F6_E3M2", 6, SDLA_FORMAT_COUNT},
    {"F4", 4, SDLA_FORMAT_COUNT},
    {"BOOL", 8, SDLA_FORMAT_COUNT},
    {"U8", 8, SDLA_FORMAT_COUNT},
    {"I8", 8, SDLA_FORMAT_COUNT},
    {"U16", 16, SDLA_FORMAT_COUNT},
    {"I16", 16, SDLA_FORMAT_COUNT},
    {"U32", 32, SDLA_FORMAT_COUNT},
    {"I32", 32, SDLA_FORMAT_COUNT},
    {"U64", 64, SDLA_FORMAT_COUNT},
    {"I64", 64, SDLA_FORMAT_COUNT},
};

const char *sdla_shape_text(sdla_arena *arena, int rank, const int64_t *shape) {
  sdla_text text = {.arena = arena};
  for (int axis = 0; axis < rank; axis++) sdla_text_print(&text, "%s%" PRId64, axis ? ", " : "", shape[axis]);
  return sdla_arena_format(arena, "[%s]", sdla_text_string(&text));
}

static bool starts_with(sdla_bytes file, const char *start) {
  return file.length >= strlen(start) && memcmp(file.bytes, start, strlen(start)) == 0;
}

static sdla_status split_file(sdla_bytes file, sdla_bytes *header, sdla_bytes *data, sdla_error *error) {
  if (starts_with(file, "version https://git-lfs"))
    return SDLA_REFUSE(error, "this is a Git LFS pointer, not the weights; run `git lfs pull` in its folder");
  if (file.length <= LENGTH_BYTES)
    return SDLA_REFUSE(error, "the file is cut short, at %zu bytes" FETCH_AGAIN, file.length);
  uint64_t length = 0;
  for (int i = LENGTH_BYTES - 1; i >= 0; i--) length = length << 8 | (uint8_t)file.bytes[i];
  if (file.bytes[LENGTH_BYTES] != '{')
    return SDLA_REFUSE(error, "not a safetensors file: it does not start with a header" FETCH_AGAIN);
  if (length > MAX_HEADER_BYTES)
    return SDLA_REFUSE(
        error, "not a safetensors file: its header would take %" PRIu64 " bytes, and the limit is %d" FETCH_AGAIN,
        length, MAX_HEADER_BYTES);
  if (length > file.length - LENGTH_BYTES)
    return SDLA_REFUSE(error,
                       "the file is cut short: it has %zu bytes, and its header alone takes %" PRIu64 FETCH_AGAIN,
                       file.length, length);
  *header = (sdla_bytes){file.bytes + LENGTH_BYTES, length};
  *data = (sdla_bytes){header->bytes + length, file.length - LENGTH_BYTES - length};
  return SDLA_OK;
}

/* The number of sizes in a list, or -1 if it is anything else or too long. */
static int read_sizes(const json_t *list, int limit, int64_t *sizes) {
  if (!json_is_array(list) || json_array_size(list) > (size_t)limit) return -1;
  int count = (int)json_array_size(list);
  for (int i = 0; i < count; i++) {
    const json_t *size = json_array_get(list, (size_t)i);
    sizes[i] = json_integer_value(size);
    if (!json_is_integer(size) || sizes[i] < 0) return -1;
  }
  return count;
}

static const dtype *find_dtype(const char *name) {
  for (int i = 0; i < SDLA_COUNT(dtypes); i++)
    if (strcmp(dtypes[i].name, name) == 0) return &dtypes[i];
  return NULL;
}

typedef struct {
  sdla_stored_tensor tensor;
  int64_t offsets[2];
} entry;

static sdla_status read_entry(sdla_arena *arena, const json_t *fields, entry *out, sdla_error *error) {
  sdla_stored_tensor *tensor = &out->tensor;
  const char *dtype_name = json_string_value(json_object_get(fields, "dtype"));
  if (!dtype_name) return SDLA_REFUSE(error, "it has no dtype");
  const dtype *type = find_dtype(dtype_name);
  if (!type) return SDLA_REFUSE(error, "unknown dtype '%.40s'", dtype_name);
  tensor->dtype = type->name;
  tensor->format = type->format;
  tensor->rank = read_sizes(json_object_get(fields, "shape"), SDLA_MAX_STORED_RANK, tensor->shape);
  if (tensor->rank < 0) return SDLA_REFUSE(error, "its shape is not a list of up to %d sizes", SDLA_MAX_STORED_RANK);
  if (read_sizes(json_object_get(fields, "data_offsets"), 2, out->offsets) != 2 || out->offsets[1] < out->offsets[0])
    return SDLA_REFUSE(error, "its data_offsets are not a start and an end");
  tensor->length_bytes = out->offsets[1] - out->offsets[0];
  int64_t bits = type->bits;
  for (int axis = 0; axis < tensor->rank; axis++) bits = sdla_size_multiply(bits, tensor->shape[axis]);
  if (bits % 8 || bits / 8 != tensor->length_bytes)
    return SDLA_REFUSE(error, "%s of shape %s does not take the %" PRId64 " bytes between its data_offsets" FETCH_AGAIN,
                       type->name, sdla_shape_text(arena, tensor->rank, tensor->shape), tensor->length_bytes);
  return SDLA_OK;
}

static int compare_offsets(const void *left, const void *right) {
  const int64_t *a = ((const entry *)left)->offsets, *b = ((const entry *)right)->offsets;
  int side = a[0] == b[0];
  return (a[side] > b[side]) - (a[side] < b[side]);
}

/* The format has every byte belong to exactly one tensor. */
static sdla_status check_layout(entry *entries, size_t count, size_t data_bytes, sdla_error *error) {
  qsort(entries, count, sizeof *entries, compare_offsets);
  int64_t end = 0;
  for (size_t i = 0; i < count; i++) {
    const char *name = entries[i].tensor.name;
    if (entries[i].offsets[0] < end)
      return SDLA_REFUSE(error, "tensors %s and %s overlap" FETCH_AGAIN, entries[i - 1].tensor.name, name);
    if (entries[i].offsets[0] > end)
      return SDLA_REFUSE(error, "no tensor owns the %" PRId64 " bytes before %s" FETCH_AGAIN,
                         entries[i].offsets[0] - end, name);
    end = entries[i].offsets[1];
  }
  if ((uint64_t)end > data_bytes)
    return SDLA_REFUSE(error, "the file is cut short: %zu of its tensors' %" PRId64 " bytes are missing" FETCH_AGAIN,
                       (size_t)end - data_bytes, end);
  if ((uint64_t)end < data_bytes)
    return SDLA_REFUSE(error, "%zu bytes follow the last tensor" FETCH_AGAIN, data_bytes - (size_t)end);
  return SDLA_OK;
}

sdla_status sdla_safetensors_read(sdla_arena *arena, const char *path, sdla_stored_tensors *tensors,
                                  sdla_error *error) {
  sdla_bytes file, header_text, data;
  SDLA_TRY(sdla_file_map(arena, path, &file, error));
  SDLA_TRY_IN(split_file(file, &header_text, &data, error), error, "%s", path);
  sdla_arena *scratch = sdla_arena_child(arena);
  json_t *header, *fields;
  SDLA_TRY(sdla_json_parse(scratch, sdla_arena_format(scratch, "%s (header)", path), header_text, &header, error));
  json_object_del(header, "__metadata__");
  if (json_object_size(header) + (size_t)tensors->count > MAX_TENSORS)
    return SDLA_REFUSE(error, "%s: the checkpoint has more than the limit of %d tensors", path, MAX_TENSORS);

  entry *entries = SDLA_NEW(scratch, entry, json_object_size(header));
  size_t count = 0;
  const char *name;
  json_object_foreach (header, name, fields) {
    entry *next = &entries[count++];
    next->tensor = (sdla_stored_tensor){.name = sdla_arena_format(arena, "%s", name), .file = path};
    SDLA_TRY_IN(read_entry(scratch, fields, next, error), error, "%s: tensor %.200s", path, name);
  }
  SDLA_TRY_IN(check_layout(entries, count, data.length, error), error, "%s", path);
  for (size_t i = 0; i < count; i++) {
    entries[i].tensor.bytes = data.bytes + entries[i].offsets[0];
    entries[i].tensor.mapping = file;
    *SDLA_PUSH(arena, *tensors) = entries[i].tensor;
  }
  sdla_arena_destroy(scratch);
  return SDLA_OK;
}

void sdla_stored_tensor_release(const sdla_stored_tensor *tensor, int64_t start_bytes, int64_t length_bytes) {
  /* The mapping is read-only, so a page shared with a neighbour may go too. */
  const char *start = tensor->bytes + start_bytes;
  const char *end = start + length_bytes;
  /* Touching one page of a file can map a huge page's worth around it, and so bring back what was released. */
  const int64_t huge_page_bytes = 2 << 20;
  size_t into_file = (uintptr_t)start - (uintptr_t)tensor->mapping.bytes;
  if (into_file < tensor->mapping.length) {
    start -= sdla_min((int64_t)into_file, huge_page_bytes);
    end += sdla_min(tensor->mapping.bytes + tensor->mapping.length - end, huge_page_bytes);
  }
  start -= (uintptr_t)start % (size_t)sysconf(_SC_PAGESIZE);
  madvise((void *)start, (size_t)(end - start), MADV_DONTNEED);
}
