/* A model's config, and the size that follows from its graph. */
#include "fuzz/target.h"

#include "import/step.h"

const char fuzz_file_name[] = "config.json";

/* Real depths would only make each run slower. */
enum { MOST_LAYERS_BUILT = 8, MOST_EXPERTS_BUILT = 16 };

sdla_status fuzz_read(sdla_arena *arena, const char *path, sdla_error *error) {
  sdla_model *model;
  SDLA_TRY(sdla_model_load(arena, path, NULL, &model, error));
  SDLA_TRY(sdla_model_end_tokens(arena, model, &(sdla_tokens){0}, error));
  if (model->layer_count > MOST_LAYERS_BUILT || model->experts.count > MOST_EXPERTS_BUILT) return SDLA_OK;
  sdla_model_formats formats = {SDLA_BF16, SDLA_BF16, SDLA_BF16, SDLA_BF16};
  return sdla_model_measure(arena, model, formats, model->positions, &(sdla_model_size){0}, error);
}
