#include "command/match/maps.h"

#include "command/groups.h"

#include <string.h>

/* The map's workloads besides the user's: one or two of each class. */
static const struct {
  const char *title, *words[6];
} classes[] = {
    {"Transformer decode", {"llama-3.2-1b", "--context=2048"}},
    {"Transformer prefill", {"llama-3.2-1b", "--phase=prefill", "--context=2048"}},
    {"CNN", {"resnet-50"}},
    {"GNN", {"gcn"}},
    {"Diffusion U-Net", {"diffusion-unet"}},
    {"Diffusion transformer", {"dit-xl"}},
    {"State space", {"mamba-2.8b"}},
};

/* A chip takes the first format of a width that its tensor unit has, or else the first of all. */
static const sdla_format widths[][3] = {
    {SDLA_BF16, SDLA_FP16, SDLA_BF16}, {SDLA_FP8, SDLA_INT8, SDLA_MXINT8}, {SDLA_MXFP4, SDLA_NVFP4, SDLA_INT4}};

int64_t sdla_map_trials(bool with_workloads) { return SDLA_COUNT(widths) + (with_workloads ? SDLA_COUNT(classes) : 0); }

/* A cell of a map, whose `remark` goes under its figure. */
static sdla_tree put_cell(sdla_tree list, const sdla_trial *trial) {
  sdla_tree entry = sdla_tree_object(list, NULL);
  sdla_put_trial(entry, trial);
  double chips = sdla_number_at(entry.json, "chips");
  sdla_tree_text(entry, "remark",
                 !trial->result ? "does not run"
                                : sdla_arena_format(list.arena, chips > 1 ? "%s, %.0f chips" : "%s",
                                                    sdla_text_at(entry.json, "bound"), chips));
  return entry;
}

/* Whether the ranking is already what --dtype would give with this format. */
static bool is_all_in(const sdla_invocation *invocation, sdla_format format) {
  static const char *const parts[] = {"weights", "activations", "kv"};
  bool same = true;
  for (int i = 0; i < SDLA_COUNT(parts); i++)
    same &= strcmp(sdla_text_at(invocation->inputs.json, parts[i]), sdla_formats[format].name) == 0;
  SDLA_EACH (value, invocation->values)
    same &= !value->given || value->option == sdla_format_options ||
            !sdla_option_is_among(value->option, sdla_format_options);
  return same;
}

sdla_status sdla_put_format_map(sdla_matching *self, sdla_word_list bare, sdla_error *error) {
  sdla_arena *arena = self->invocation->arena;
  sdla_tree list = sdla_tree_list(self->invocation->result, "formats");
  sdla_match_work works[SDLA_FORMAT_COUNT] = {0};
  for (const sdla_place *each = self->ranking; each < self->ranking + self->entrants.count; each++) {
    const sdla_entrant *entrant = each->trial.entrant;
    for (int width = 0; width < SDLA_COUNT(widths) && !sdla_chip_is_neuromorphic(entrant->chip); width++) {
      sdla_format format = widths[width][0];
      for (int i = SDLA_COUNT(*widths) - 1; i >= 0; i--)
        if (entrant->chip->tensor.depth[widths[width][i]] > 0) format = widths[width][i];
      sdla_match_work *work = &works[format];
      sdla_trial trial = {entrant};
      sdla_word_list words = {0};
      SDLA_EACH (word, bare) *SDLA_PUSH(arena, words) = *word;
      *SDLA_PUSH(arena, words) = sdla_arena_format(arena, "--dtype=%s", sdla_formats[format].name);
      if (is_all_in(self->invocation, format))
        trial = each->trial, self->standing.done++;
      else if (work->survey.primitives.list.count || sdla_match_work_create(arena, words, work, error) == SDLA_OK)
        SDLA_TRY(sdla_matching_try(self, work, entrant, &trial, error));
      else
        trial.obstacle = error->message;
      sdla_tree entry = put_cell(list, &trial);
      sdla_tree_text(entry, "format", sdla_formats[format].name);
      sdla_tree_text(entry, "width", sdla_arena_format(arena, "%d bits", sdla_formats[format].element.bits));
    }
  }
  return SDLA_OK;
}

static void put_map_cell(sdla_tree list, const char *workload, const sdla_trial *trial) {
  sdla_tree entry = put_cell(list, trial);
  const char *architecture = trial->entrant->chip->architecture;
  sdla_tree_text(entry, "workload", workload);
  sdla_tree_text(entry, "title",
                 sdla_arena_format(list.arena, "%s: %s", architecture ? architecture : "other",
                                   sdla_text_at(entry.json, "label")));
}

sdla_status sdla_put_workload_map(sdla_matching *self, sdla_error *error) {
  sdla_invocation *invocation = self->invocation;
  sdla_tree list = sdla_report_rows(invocation, "map");
  for (int32_t i = 0; i < self->entrants.count; i++) put_map_cell(list, "This workload", &self->ranking[i].trial);
  for (int i = 0; i < SDLA_COUNT(classes); i++) {
    sdla_word_list words = {0};
    sdla_match_work work;
    *SDLA_PUSH(invocation->arena, words) = "estimate";
    for (const char *const *word = classes[i].words; *word; word++) *SDLA_PUSH(invocation->arena, words) = *word;
    sdla_value_words(invocation->arena, sdla_given(invocation, "set"), &words);
    SDLA_TRY(sdla_match_work_create(invocation->arena, words, &work, error));
    SDLA_EACH (entrant, self->entrants) {
      sdla_trial trial;
      SDLA_TRY(sdla_matching_try(self, &work, entrant, &trial, error));
      put_map_cell(list, classes[i].title, &trial);
    }
  }
  return SDLA_OK;
}
