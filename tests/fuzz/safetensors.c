/* A safetensors file or, if the input has several parts, a checkpoint's folder. Its parts are the config, the index,
 * and each file's tensors as lines of "NAME DTYPE BITS EXTENT...", so that a changed shape still makes a sound file. */
#include "fuzz/target.h"

#include "base/text.h"
#include "fuzz/parts.h"
#include "import/weights.h"

const char fuzz_file_name[] = "input";

enum { MOST_BYTES = 1 << 16, MOST_LAYERS = 4, MOST_WIDTH = 1 << 10 };

static sdla_bytes make_file(sdla_arena *arena, sdla_bytes listing) {
  sdla_text header = {.arena = arena}, file = {.arena = arena};
  char *rest = sdla_arena_format(arena, "%.*s", (int)listing.length, listing.bytes);
  int64_t end = 0;
  for (char *line; (line = strsep(&rest, "\n"));) {
    const char *name = strsep(&line, " "), *dtype = strsep(&line, " ");
    if (!line) continue;
    sdla_text_print(&header, "%s\"%s\":{\"dtype\":\"%s\",\"shape\":[", header.length ? "," : "{", name, dtype);
    int64_t bits = sdla_max(0, strtoll(strsep(&line, " "), NULL, 10));
    while (line) {
      long long extent = sdla_max(0, strtoll(strsep(&line, " "), NULL, 10));
      bits = sdla_size_multiply(bits, extent);
      sdla_text_print(&header, "%lld%s", extent, line ? "," : "");
    }
    long long start = end;
    end = sdla_min(MOST_BYTES, end + bits / 8);
    sdla_text_print(&header, "],\"data_offsets\":[%lld,%lld]}", start, (long long)end);
  }
  if (!header.length) return (sdla_bytes){0};
  sdla_text_print(&header, "}");
  sdla_text_append(&file, (const char *)&(uint64_t){header.length}, sizeof(uint64_t));
  sdla_text_append(&file, header.bytes, header.length);
  /* In every format, these bytes are small finite numbers. */
  sdla_text_append(&file, memset(SDLA_NEW(arena, char, end), 0x39, (size_t)end), (size_t)end);
  return (sdla_bytes){file.bytes, file.length};
}

static sdla_status load_folder(sdla_arena *arena, const char *path, sdla_bytes input, sdla_error *error) {
  const char *config = fuzz_write_beside(arena, path, "config.json", fuzz_next_part(&input));
  bool sharded = fuzz_write_beside(arena, path, "model.safetensors.index.json", fuzz_next_part(&input));
  fuzz_write_beside(arena, path, sharded ? "1" : "model.safetensors", make_file(arena, fuzz_next_part(&input)));
  fuzz_write_beside(arena, path, "2", make_file(arena, fuzz_next_part(&input)));
  if (!config) return SDLA_REFUSE(error, "no config");
  sdla_model *model;
  SDLA_TRY(sdla_model_load(arena, config, NULL, &model, error));
  if (model->layer_count > MOST_LAYERS || model->hidden > MOST_WIDTH) return SDLA_REFUSE(error, "too slow to build");
  sdla_model_formats formats = model->quantization.formats;
  if (!model->quantization.method) formats.weights = SDLA_BF16;
  formats.activations = formats.kv = formats.wide = SDLA_BF16;
  sdla_step step;
  const sdla_array *weights;
  SDLA_TRY(
      sdla_step_build(arena, model, formats, (sdla_step_shape){.batch = 1, .tokens = 1, .capacity = 1}, &step, error));
  return sdla_weights_load(arena, &step, NULL, &weights, error);
}

sdla_status fuzz_read(sdla_arena *arena, const char *path, sdla_error *error) {
  sdla_bytes input;
  SDLA_TRY(sdla_file_map(arena, path, &input, error));
  if (fuzz_next_part(&(sdla_bytes){input.bytes, input.length}).length < input.length)
    return load_folder(arena, path, input, error);
  sdla_checkpoint checkpoint = {.path = path};
  SDLA_TRY(sdla_safetensors_read(arena, path, &checkpoint.tensors, error));
  SDLA_TRY(sdla_checkpoint_sort(&checkpoint, error));
  return sdla_packed_join(arena, &(sdla_quantization){0}, &checkpoint, error);
}
