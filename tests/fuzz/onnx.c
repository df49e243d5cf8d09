/* ONNX files, as far as a tensor graph. */
#include "fuzz/target.h"

#include "fuzz/parts.h"
#include "import/workload/general.h"

const char fuzz_file_name[] = "model.onnx";

static bool lies_within(const sdla_nd *view, const sdla_general_array *array) {
  int64_t last = view->offset, count = 1;
  for (int axis = 0; axis < view->rank; axis++) last += (view->shape[axis] - 1) * view->strides[axis];
  for (int axis = 0; axis < array->rank; axis++) count *= array->shape[axis];
  return view->offset >= 0 && last < count;
}

sdla_status fuzz_read(sdla_arena *arena, const char *path, sdla_error *error) {
  static const char zeros[8 << 10];
  fuzz_write_beside(arena, path, "the_encoder.data", (sdla_bytes){zeros, sizeof zeros});
  sdla_general general = {arena, path, 2};
  SDLA_TRY(sdla_general_load(&general, error));
  SDLA_EACH (array, general.arrays)
    for (int axis = 0; axis < (*array)->rank; axis++)
      if ((*array)->dimensions[axis]) sdla_general_dimension(&general, (*array)->dimensions[axis], 3);
  SDLA_TRY(sdla_general_settle(&general, error));
  general.unrolls_convolutions = general.opset % 2 == 0;
  sdla_model_formats formats = {general.opset % 4 == 3 ? SDLA_MXFP4 : SDLA_BF16, SDLA_BF16, SDLA_BF16, SDLA_BF16};
  sdla_general_graph built;
  SDLA_TRY(sdla_general_build(arena, &general, &formats, &built, error));
  SDLA_EACH (load, built.loads)
    if (!lies_within(&load->on_host, load->array)) abort();
  return SDLA_OK;
}
