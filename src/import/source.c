/* Resolves the name of a model. */
#include "import/source.h"

#include "base/embedded.h"
#include "base/suggest.h"
#include "base/text.h"
#include "import/workload/general.h"

#include <string.h>
#include <strings.h>

#define BUILT_IN_FOLDER "models"
#define CONFIG_FILE "config.json"

enum { MAX_CONFIG_BYTES = 16 << 20 };

static bool ends_with(const char *text, const char *end) {
  return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static const sdla_embedded_file *find_built_in(sdla_arena *arena, const char *name) {
  for (const char *const *known = sdla_embedded_names(arena, BUILT_IN_FOLDER); *known; known++)
    if (strcasecmp(*known, name) == 0)
      return sdla_embedded_find(sdla_arena_format(arena, BUILT_IN_FOLDER "/%s.json", *known));
  return NULL;
}

static sdla_status refuse_unknown(sdla_arena *arena, const char *name, sdla_error *error) {
  if (strchr(name, '/') || ends_with(name, ".json"))
    return SDLA_REFUSE(error, "%s: there is no such file or folder", name);
  sdla_suggestion suggestion = {.typed = name};
  sdla_text known = {.arena = arena};
  for (const char *const *candidate = sdla_embedded_names(arena, BUILT_IN_FOLDER); *candidate; candidate++) {
    sdla_suggestion_consider(&suggestion, *candidate);
    sdla_text_print(&known, "%s%s", known.length ? ", " : "", *candidate);
  }
  for (const char *const *candidate = sdla_general_built_in_names(arena); *candidate; candidate++)
    sdla_suggestion_consider(&suggestion, *candidate);
  return SDLA_REFUSE(error,
                     "unknown model '%.200s'%s\nA model is a checkpoint's folder, a config file, a Hugging Face id "
                     "such as owner/name, or a built-in shape: %s",
                     name, sdla_suggestion_text(arena, &suggestion, ""), sdla_text_string(&known));
}

static sdla_status locate_on_disk(sdla_source *source, sdla_error *error) {
  const char *path = source->name;
  int length = (int)strlen(path);
  if (sdla_path_is_folder(path)) {
    while (length && path[length - 1] == '/') length--;
    source->folder = sdla_arena_format(source->arena, "%.*s", length, path);
    return sdla_source_file(source, CONFIG_FILE, true, &source->config_name, error);
  }
  if (ends_with(path, ".safetensors") || ends_with(path, ".bin") || ends_with(path, ".gguf"))
    return SDLA_REFUSE(error, "%s: this holds weights alone; give a folder with " CONFIG_FILE " and safetensors files",
                       path);
  const char *slash = strrchr(path, '/');
  source->folder = slash ? sdla_arena_format(source->arena, "%.*s", (int)(slash - path), path) : ".";
  source->config_name = path;
  return SDLA_OK;
}

sdla_status sdla_source_open(sdla_arena *arena, const char *name, const sdla_progress *progress, sdla_source *out,
                             sdla_error *error) {
  *out = (sdla_source){.arena = arena, .name = name, .config_name = name};
  if (sdla_general_is_named(name))
    return SDLA_REFUSE(error, "%s is not a language model; `sdla estimate` and `sdla match` take it", name);
  const sdla_embedded_file *built_in = find_built_in(arena, name);
  if (sdla_path_exists(name)) {
    SDLA_TRY(locate_on_disk(out, error));
  } else if (built_in) {
    return sdla_json_parse(arena, name, (sdla_bytes){built_in->text, built_in->length}, &out->config, error);
  } else if (sdla_hub_is_id(name) && !ends_with(name, ".json")) {
    SDLA_TRY(sdla_hub_open(arena, name, progress, &out->hub, error));
    SDLA_TRY(sdla_source_file(out, CONFIG_FILE, true, &out->config_name, error));
  } else {
    return refuse_unknown(arena, name, error);
  }
  sdla_status status = sdla_json_load(arena, out->config_name, MAX_CONFIG_BYTES, &out->config, error);
  if (status == SDLA_BAD_INPUT && ends_with(out->config_name, ".txt"))
    sdla_error_prefix(error, "read as a model's config, since a layer table's name ends in .csv or .tsv");
  return status;
}

sdla_status sdla_source_file(const sdla_source *source, const char *file, bool required, const char **out_path,
                             sdla_error *error) {
  if (source->hub) return sdla_hub_fetch(source->hub, file, required, out_path, error);
  if (!source->folder)
    return SDLA_REFUSE(error,
                       "%s is a built-in shape, without weights or a tokenizer; use `sdla estimate`, or give a "
                       "checkpoint's folder or a Hugging Face id, such as %s",
                       source->name, json_string_value(json_object_get(source->config, "_name_or_path")));
  const char *path = sdla_arena_format(source->arena, "%s/%s", source->folder, file);
  *out_path = sdla_path_exists(path) ? path : NULL;
  if (*out_path || !required) return SDLA_OK;
  return SDLA_REFUSE(error, "%s: this file of the model is missing; download or copy it into the folder", path);
}
