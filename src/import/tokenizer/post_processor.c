/* Post-processors: the special tokens that go around a text. ByteLevel only moves offsets, which are not kept. */
#include "import/tokenizer/fields.h"
#include "import/tokenizer/stages.h"

enum { TEMPLATE, BYTE_LEVEL };
enum { MOST_TOKENS = 1 << 12 };
static const char *const types[] = {"TemplateProcessing", "ByteLevel", NULL};

static sdla_status add_special_token(sdla_arena *arena, const json_t *step, const json_t *item, sdla_tokens *tokens,
                                     sdla_error *error) {
  const char *name = json_string_value(json_object_get(json_object_get(item, "SpecialToken"), "id"));
  if (!name) return SDLA_REFUSE(error, "each item of \"single\" must be a SpecialToken or a Sequence");
  const json_t *ids = json_object_get(json_object_get(json_object_get(step, "special_tokens"), name), "ids");
  if (!json_is_array(ids)) return SDLA_REFUSE(error, "\"special_tokens\" has no ids for \"%s\"", name);
  for (size_t i = 0; i < json_array_size(ids); i++) {
    const json_t *id = json_array_get(ids, i);
    if (!json_is_integer(id) || json_integer_value(id) < 0 || json_integer_value(id) >= SDLA_TOKEN_ID_LIMIT)
      return SDLA_REFUSE(error, "the ids of \"%s\" must be whole numbers below %d", name, SDLA_TOKEN_ID_LIMIT);
    if (tokens->count == MOST_TOKENS)
      return SDLA_REFUSE(error, "it adds more than the limit of %d tokens on one side of a text", MOST_TOKENS);
    *SDLA_PUSH(arena, *tokens) = (int32_t)json_integer_value(id);
  }
  return SDLA_OK;
}

static sdla_status add_step(sdla_arena *arena, void *stage, int type, const json_t *step, sdla_error *error) {
  sdla_post_processor *processor = stage;
  if (type == BYTE_LEVEL) return SDLA_OK;
  if (processor->before.count || processor->after.count)
    return SDLA_REFUSE(error, "a second template is not supported");
  const json_t *items = json_object_get(step, "single");
  int texts = 0;
  for (size_t i = 0; i < json_array_size(items); i++) {
    const json_t *item = json_array_get(items, i);
    if (json_object_get(item, "Sequence")) {
      texts++;
    } else {
      SDLA_TRY(add_special_token(arena, step, item, texts ? &processor->after : &processor->before, error));
    }
  }
  return texts == 1 ? SDLA_OK : SDLA_REFUSE(error, "\"single\" must hold the text exactly once");
}

sdla_status sdla_post_processor_read(sdla_arena *arena, const json_t *description, sdla_post_processor *out,
                                     sdla_error *error) {
  static const sdla_step_reader reader = {"processors", types, add_step};
  return sdla_steps_read(arena, &reader, description, out, error);
}
