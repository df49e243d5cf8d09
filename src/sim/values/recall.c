#include "sim/values/recall.h"

#include "base/random.h"

#include <string.h>

enum { BUCKETS = 1024, MOST_WORDS = 1 << 24 /* of all entries */ };

typedef SDLA_LIST(int32_t) words;

typedef struct entry {
  struct entry *next;
  uint64_t hash;
  int32_t key_length;
  const int32_t *words; /* the key, then what was written */
  const sdla_take *takes;
} entry;

struct sdla_recall {
  sdla_arena *arena;
  entry *buckets[BUCKETS];
  int64_t kept_words;
  /* Of the latest call. */
  bool eligible;
  words key;
  uint64_t hash;
};

sdla_recall *sdla_recall_create(sdla_arena *arena) {
  sdla_recall *recall = SDLA_NEW(arena, sdla_recall, 1);
  recall->arena = arena;
  return recall;
}

static const sdla_kernel *kernel_of(const sdla_steered_call *call) {
  return &call->program->kernels.items[call->call->kernel];
}

static char *memory_of(const sdla_bound *parameter) {
  return (char *)parameter->array.codes + parameter->offset * (int64_t)sizeof(int32_t);
}

static int64_t span_of(const sdla_steered_call *call, int64_t parameter) {
  return sdla_tensor_span(&kernel_of(call)->tensors.items[parameter]);
}

/* A parameter is put back whole, so the parts that the call leaves alone must mean nothing. */
static bool is_eligible(const sdla_recall *recall, const sdla_steered_call *call) {
  int64_t total = recall->kept_words;
  for (int32_t i = sdla_kernel_parameter_count(kernel_of(call)) - 1; i >= 0; i--) {
    bool scratch = call->program->buffers.items[call->call->bindings[i].buffer].role == SDLA_SCRATCH;
    if (call->steering->writes[i] && !(scratch && sdla_tensor_is_dense(&kernel_of(call)->tensors.items[i])))
      return false;
    int64_t copies = (int64_t)(call->steering->reads[i] + call->steering->writes[i]) * call->chips;
    if (copies) total = sdla_size_add(total, sdla_size_multiply(copies, span_of(call, i)));
  }
  return total <= MOST_WORDS;
}

static void append_parameters(sdla_recall *recall, const sdla_steered_call *call, const bool *chosen) {
  for (int64_t count = sdla_kernel_parameter_count(kernel_of(call)), i = 0; i < count; i++)
    for (int32_t chip = 0; chosen[i] && chip < call->chips; chip++)
      SDLA_APPEND(recall->arena, recall->key, memory_of(&call->parameters[chip * count + i]), span_of(call, i));
}

bool sdla_recall_repeat(sdla_recall *recall, const sdla_steered_call *call, sdla_take *takes) {
  recall->eligible = is_eligible(recall, call);
  if (!recall->eligible) return false;
  recall->key.count = 0;
  SDLA_APPEND(recall->arena, recall->key, ((int32_t[]){call->call->kernel, call->chip}), 2);
  SDLA_APPEND(recall->arena, recall->key, call->arguments, 2 * (int64_t)kernel_of(call)->registers.arguments.count);
  append_parameters(recall, call, call->steering->reads);
  recall->hash = sdla_hash_integers(0, recall->key.items, recall->key.count);
  const entry *known = recall->buckets[recall->hash % BUCKETS];
  while (known && (known->hash != recall->hash || known->key_length != recall->key.count ||
                   memcmp(known->words, recall->key.items, (size_t)known->key_length * sizeof(int32_t)) != 0))
    known = known->next;
  if (!known) return false;
  const int32_t *written = known->words + known->key_length;
  for (int64_t count = sdla_kernel_parameter_count(kernel_of(call)), i = 0; i < count; i++)
    for (int32_t chip = 0; call->steering->writes[i] && chip < call->chips; chip++) {
      memcpy(memory_of(&call->parameters[chip * count + i]), written, (size_t)span_of(call, i) * sizeof *written);
      written += span_of(call, i);
    }
  if (takes) memcpy(takes, known->takes, (size_t)call->chips * sizeof *takes);
  return true;
}

void sdla_recall_keep(sdla_recall *recall, const sdla_steered_call *call, const sdla_take *takes) {
  if (!recall->eligible) return;
  entry **bucket = &recall->buckets[recall->hash % BUCKETS], *added = SDLA_NEW(recall->arena, entry, 1);
  *added = (entry){*bucket, recall->hash, recall->key.count, NULL,
                   sdla_arena_copy(recall->arena, takes, takes ? (size_t)call->chips : 0, sizeof *takes)};
  append_parameters(recall, call, call->steering->writes);
  added->words = sdla_arena_copy(recall->arena, recall->key.items, (size_t)recall->key.count, sizeof(int32_t));
  recall->kept_words += recall->key.count;
  *bucket = added;
}
