/* From the words of a command line to a command and its options' values, and back. */
#pragma once

#include "command/command.h"

/* The options of every command. */
extern const sdla_option sdla_common_options[];

/* The command with the longest name that the words start with, and how many words that name has. */
sdla_status sdla_words_find_command(sdla_arena *arena, const char *const *words, int count, const sdla_command **out,
                                    int *out_used, sdla_error *error);
/* Gives each option of the invocation's command a value, from the words that follow its name or from its default.
 * Stops at --help. */
sdla_status sdla_words_parse(sdla_invocation *invocation, const char *const *words, int count, sdla_error *error);

typedef SDLA_LIST(const char *) sdla_word_list;

/* Appends the words that gave a value, if it was given and can change the result. */
void sdla_value_words(sdla_arena *arena, const sdla_option_value *value, sdla_word_list *words);
void sdla_put_words(sdla_tree list, sdla_word_list words);
/* Appends a list of texts. */
void sdla_words_append(sdla_arena *arena, const json_t *list, sdla_word_list *words);
/* As a shell would need them. */
const char *sdla_words_text(sdla_arena *arena, sdla_word_list words);
