/* SCALE-Sim's layer tables: each row is a GEMM or a convolution of its own, from DRAM to DRAM. */
#include "base/csv.h"
#include "base/units.h"
#include "import/workload/general.h"

#include <string.h>

enum {
  NAME,
  SHORT_NAME,
  M,
  N,
  K,
  HEIGHT,
  WIDTH,
  FILTER_HEIGHT,
  FILTER_WIDTH,
  CHANNELS,
  FILTERS,
  STRIDE,
  SPARSITY,
  PADDING, /* this and the rest are only warned of */
  GROUPS,
  DILATION,
  BATCH,
  DTYPE,
  PRECISION,
  COLUMNS
};
enum { MOST_LAYERS = 10000 };

static const sdla_csv_column columns[COLUMNS] = {
    {"Layer name", SDLA_CSV_LABEL},
    {"Layer", SDLA_CSV_LABEL, .aliases = "Name"},
    {"M", SDLA_CSV_WHOLE},
    {"N", SDLA_CSV_WHOLE},
    {"K", SDLA_CSV_WHOLE},
    {"IFMAP Height", SDLA_CSV_WHOLE, .aliases = "IFMAP H|Input Height|Input H|In Height|In H"},
    {"IFMAP Width", SDLA_CSV_WHOLE, .aliases = "IFMAP W|Input Width|Input W|In Width|In W"},
    {"Filter Height", SDLA_CSV_WHOLE, .aliases = "Filter H|Kernel Height|Kernel H"},
    {"Filter Width", SDLA_CSV_WHOLE, .aliases = "Filter W|Kernel Width|Kernel W"},
    {"Channels", SDLA_CSV_WHOLE, .aliases = "Channel|Num Channels|Input Channels|In Channels"},
    {"Num Filter", SDLA_CSV_WHOLE, .aliases = "Num Filters|Filters|Number of Filters|Output Channels|Out Channels"},
    {"Strides", SDLA_CSV_WHOLE, .aliases = "Stride"},
    {"Sparsity"},
    {"Padding", .aliases = "Pad"},
    {"Groups"},
    {"Dilation"},
    {"Batch", .aliases = "Batch Size"},
    {"dtype", .aliases = "Data Type"},
    {"Precision"},
};

static const struct {
  const char *harmless, *remedy;
} unread[COLUMNS] = {[PADDING] = {"0", "add it to the IFMAP's sizes, or use `op conv --shapes`"},
                     [GROUPS] = {"1", "use `op conv --shapes`"},
                     [DILATION] = {"1", "use `op conv --shapes`"},
                     [BATCH] = {"1", "use --batch"},
                     [DTYPE] = {"", "use --dtype"},
                     [PRECISION] = {"", "use --dtype"}};

static const char *add_array(sdla_general *general, const char *label, sdla_array_use use, int rank,
                             const int64_t *shape) {
  const char *name = sdla_arena_format(general->arena, "%s.%s%d", label, use == SDLA_ARRAY_INPUT ? "input" : "weight",
                                       general->outputs.count);
  return sdla_general_array_add(general, name, use, "float32", rank, shape)->name;
}

sdla_status sdla_general_add_convolution(sdla_general *general, const char *label, const sdla_convolution_shape *shape,
                                         sdla_error *error) {
  if (shape->channels % shape->groups || shape->filters % shape->groups)
    return SDLA_REFUSE(error, "the channels (%lld) and the filters (%lld) must be multiples of the groups (%lld)",
                       (long long)shape->channels, (long long)shape->filters, (long long)shape->groups);
  for (int axis = 0; axis < 2; axis++) {
    int64_t reach = sdla_size_multiply(shape->taps[axis] - 1, shape->dilation),
            extent = axis ? shape->width : shape->height;
    if (reach >= sdla_size_add(extent, sdla_size_multiply(2, shape->padding)))
      return SDLA_REFUSE(error, "the filter is %s than the image", axis ? "wider" : "higher");
  }
  const char *x = add_array(general, label, SDLA_ARRAY_INPUT,
                            SDLA_SHAPE(shape->batch, shape->height, shape->width, shape->channels));
  const char *weights =
      add_array(general, label, SDLA_ARRAY_WEIGHT,
                SDLA_SHAPE(shape->filters, shape->channels / shape->groups, shape->taps[0], shape->taps[1]));
  long long stride = shape->stride, pad = shape->padding, dilation = shape->dilation;
  const char *attributes = sdla_arena_format(
      general->arena, "\"strides\":[%lld,%lld],\"pads\":[%lld,%lld,%lld,%lld],\"dilations\":[%lld,%lld],\"group\":%lld",
      stride, stride, pad, pad, pad, pad, dilation, dilation, (long long)shape->groups);
  x = sdla_general_node_add(general, label, "Transpose", "\"perm\":[0,3,1,2]", SDLA_INPUTS(x));
  x = sdla_general_node_add(general, label, "Conv", attributes, SDLA_INPUTS(x, weights));
  *SDLA_PUSH(general->arena, general->outputs) = x;
  return SDLA_OK;
}

static void add_gemm(sdla_general *general, const char *label, int64_t m, int64_t n, int64_t k) {
  const char *x = add_array(general, label, SDLA_ARRAY_INPUT, SDLA_SHAPE(m, k));
  const char *weights = add_array(general, label, SDLA_ARRAY_WEIGHT, SDLA_SHAPE(k, n));
  x = sdla_general_node_add(general, label, "MatMul", "", SDLA_INPUTS(x, weights));
  *SDLA_PUSH(general->arena, general->outputs) = x;
}

/* SCALE-Sim counts a last window that hangs over the edge. */
static int64_t covered_extent(int64_t extent, int64_t taps, int64_t stride) {
  return extent < taps ? extent : taps + sdla_round_up(extent - taps, stride);
}

static int count_cells(const sdla_csv *csv, int first, int last) {
  int count = 0;
  for (int column = first; column <= last; column++) count += sdla_csv_cell(csv, column) != NULL;
  return count;
}

static sdla_status add_row(sdla_general *general, const sdla_csv *csv, sdla_error *error) {
  int64_t cells[COLUMNS] = {0}, batch = sdla_general_batch(general);
  int of_gemm = count_cells(csv, M, K), of_convolution = count_cells(csv, HEIGHT, STRIDE);
  if (!of_gemm && !of_convolution) return SDLA_OK; /* a title */
  /* A whole GEMM may note some sizes of the convolution that it comes from. */
  bool is_convolution = of_gemm == 3 ? of_convolution == STRIDE - HEIGHT + 1 : of_convolution > 0;
  const char *name = sdla_csv_cell(csv, sdla_csv_cell(csv, NAME) ? NAME : SHORT_NAME);
  for (int column = is_convolution ? HEIGHT : M; column <= (is_convolution ? STRIDE : K); column++) {
    const char *cell = sdla_csv_cell(csv, column);
    if (!cell)
      return SDLA_REFUSE(error, "%s:%lld: the layer has no %s; fill that cell, in a column of that name", general->name,
                         (long long)sdla_csv_line(csv), columns[column].name);
    sdla_status status = sdla_count_parse(cell, &cells[column], error);
    if (status == SDLA_OK && (cells[column] < 1 || cells[column] > INT32_MAX))
      status = SDLA_REFUSE(error, "%s must be from 1 to %d", cell, INT32_MAX);
    SDLA_TRY(sdla_csv_blame(csv, column, status, error));
  }
  const char *sparsity = sdla_csv_cell(csv, SPARSITY);
  if (sparsity && strcmp(sparsity, "1:1") != 0)
    return sdla_csv_blame(
        csv, SPARSITY, SDLA_REFUSE(error, "a layer has no sparsity of its own; remove the column and use --sparsity"),
        error);
  const char *label = name ? sdla_arena_format(general->arena, "%s", name)
                           : sdla_arena_format(general->arena, "layer%d", general->outputs.count + 1);
  if (!is_convolution) {
    add_gemm(general, label, sdla_size_multiply(batch, cells[M]), cells[N], cells[K]);
    return SDLA_OK;
  }
  /* As in SCALE-Sim, a name with DP in it marks a layer that takes each channel alone. */
  int64_t groups = strstr(label, "DP") ? cells[CHANNELS] : 1, stride = cells[STRIDE];
  sdla_convolution_shape shape = {batch,
                                  covered_extent(cells[HEIGHT], cells[FILTER_HEIGHT], stride),
                                  covered_extent(cells[WIDTH], cells[FILTER_WIDTH], stride),
                                  cells[CHANNELS],
                                  cells[FILTERS] * groups,
                                  {cells[FILTER_HEIGHT], cells[FILTER_WIDTH]},
                                  .stride = stride,
                                  .dilation = 1,
                                  .groups = groups};
  SDLA_TRY_IN(sdla_general_add_convolution(general, label, &shape, error), error, "%s:%lld", general->name,
              (long long)sdla_csv_line(csv));
  return SDLA_OK;
}

static void warn_of_unread_cells(sdla_general *general, const sdla_csv *csv, bool warned[COLUMNS]) {
  for (int column = PADDING; column < COLUMNS; column++) {
    const char *cell = sdla_csv_cell(csv, column);
    if (!cell || warned[column] || strcmp(cell, unread[column].harmless) == 0) continue;
    warned[column] = true;
    *SDLA_PUSH(general->arena, general->warnings) =
        sdla_arena_format(general->arena, "%s:%lld: a layer table's %s is ignored; %s", general->name,
                          (long long)sdla_csv_line(csv), columns[column].name, unread[column].remedy);
  }
}

sdla_status sdla_general_read_layers(sdla_general *general, sdla_error *error) {
  sdla_csv *csv;
  SDLA_TRY(sdla_csv_open(general->arena, general->name, columns, COLUMNS, &csv, error));
  bool warned[COLUMNS] = {0};
  for (bool found; general->outputs.count <= MOST_LAYERS;) {
    SDLA_TRY(sdla_csv_next(csv, &found, error));
    const char *left_out = found ? NULL : sdla_csv_warning(general->arena, csv);
    if (left_out) *SDLA_PUSH(general->arena, general->warnings) = left_out;
    if (!found && general->outputs.count) return SDLA_OK;
    if (!found)
      return SDLA_REFUSE(error, "%s has no layers: a row needs M, N and K, or the sizes of a convolution",
                         general->name);
    SDLA_TRY(add_row(general, csv, error));
    warn_of_unread_cells(general, csv, warned);
  }
  return SDLA_REFUSE(error, "%s has more than %d layers; split the table", general->name, MOST_LAYERS);
}
