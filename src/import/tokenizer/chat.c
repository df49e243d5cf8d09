/* Conversations. A chat template is a Jinja program; it is not run, but recognised as one of the layouts below, and
 * the words that it adds are taken from its string literals. */
#include "import/tokenizer/fields.h"
#include "import/tokenizer/stages.h"
#include "import/tokenizer/unicode.h"

#include <libgen.h>

enum { CONFIG_LIMIT_BYTES = 64 << 20, TEMPLATE_LIMIT_BYTES = 1 << 20 };

typedef struct {
  const char *before_role, *after_role, *end_of_turn, *after_turn;
  const char *bos_token; /* for a model with no template; NULL for none */
  bool trims;            /* likewise */
} chat_layout;

static const chat_layout layouts[] = {
    {"<|im_start|>", "\n", "<|im_end|>", "\n", NULL, false},
    {"<|start_header_id|>", "<|end_header_id|>\n\n", "<|eot_id|>", "", "<|begin_of_text|>", true},
};

/* A layout, with what one model's template adds to it. */
typedef struct {
  const chat_layout *layout;
  const char *bos_token, *default_system, *preamble, *assistant_start; /* each may be NULL */
  bool trims;
} chat_style;

static const char *copy_string(sdla_arena *arena, const json_t *string) {
  return json_is_string(string) ? sdla_arena_format(arena, "%s", json_string_value(string)) : NULL;
}

/* A configuration holds one template, or a list of named ones. */
static const json_t *default_template(const json_t *templates) {
  for (size_t i = 0; i < json_array_size(templates); i++) {
    const char *name = json_string_value(json_object_get(json_array_get(templates, i), "name"));
    if (name && strcmp(name, "default") == 0) return json_object_get(json_array_get(templates, i), "template");
  }
  return templates;
}

static sdla_status read_config(sdla_arena *arena, const char *path, sdla_chat *out, sdla_error *error) {
  sdla_arena *scratch = sdla_arena_child(arena);
  json_t *config;
  SDLA_TRY(sdla_json_load(scratch, path, CONFIG_LIMIT_BYTES, &config, error));
  const json_t *bos_token = json_object_get(config, "bos_token");
  out->bos_token = copy_string(arena, json_is_object(bos_token) ? json_object_get(bos_token, "content") : bos_token);
  out->template = copy_string(arena, default_template(json_object_get(config, "chat_template")));
  sdla_arena_destroy(scratch);
  return SDLA_OK;
}

sdla_status sdla_chat_read(sdla_arena *arena, const char *path, const char *config_path, sdla_chat *out,
                           sdla_error *error) {
  out->source = sdla_arena_format(arena, "%s", config_path ? config_path : path);
  if (config_path) SDLA_TRY(read_config(arena, config_path, out, error));
  const char *folder = dirname(sdla_arena_format(arena, "%s", out->source));
  const char *template_path = sdla_arena_format(arena, "%s/chat_template.jinja", folder);
  if (!sdla_path_exists(template_path)) return SDLA_OK;
  sdla_bytes template;
  SDLA_TRY(sdla_file_read_text(arena, template_path, TEMPLATE_LIMIT_BYTES, &template, error));
  out->source = template_path;
  out->template = template.bytes;
  return SDLA_OK;
}

typedef struct {
  size_t place; /* in the outline's code */
  const char *text;
} literal;

/* A template's code with no blanks and each literal as one $, and the literals, with the text between tags among them.
 */
typedef struct {
  sdla_text code;
  SDLA_LIST(literal) literals;
} outline;

static void add_literal(outline *out, const sdla_text *text) {
  *SDLA_PUSH(out->code.arena, out->literals) = (literal){out->code.length, sdla_text_string(text)};
  sdla_text_append(&out->code, "$", 1);
}

static const char *read_quoted(const char *at, outline *out) {
  static const char letters[] = "nrt\\'\"", meanings[] = "\n\r\t\\'\"";
  sdla_text text = {.arena = out->code.arena};
  const char quote = *at++;
  for (; *at && *at != quote; at++) {
    const char *letter = at[0] == '\\' && at[1] ? strchr(letters, at[1]) : NULL;
    if (letter) {
      sdla_text_append(&text, &meanings[letter - letters], 1);
      at++;
    } else if (*at != '\r') {
      sdla_text_append(&text, at, 1);
    }
  }
  add_literal(out, &text);
  return at + (*at != '\0');
}

static const char *read_tag(const char *at, outline *out) {
  const char *closing = at[1] == '{' ? "}}" : "%}";
  while (*at && strncmp(at, closing, 2) != 0) {
    if (*at == '\'' || *at == '"') {
      at = read_quoted(at, out);
    } else {
      if (!strchr(" \t\r\n-", *at)) sdla_text_append(&out->code, at, 1);
      at++;
    }
  }
  sdla_text_append(&out->code, closing, 2);
  return *at ? at + 2 : at;
}

static bool opens_tag(const char *at) { return at[0] == '{' && at[1] && strchr("{%#", at[1]); }

static outline outline_template(sdla_arena *arena, const char *at) {
  outline out = {.code.arena = arena};
  while (*at) {
    if (!opens_tag(at)) {
      sdla_text text = {.arena = arena};
      for (; *at && !opens_tag(at); at++) sdla_text_append(&text, at, *at != '\r');
      if (strspn(sdla_text_string(&text), " \t\n") < text.length) add_literal(&out, &text);
    } else if (at[1] == '#') {
      const char *end = strstr(at, "#}");
      at = end ? end + 2 : at + strlen(at);
    } else {
      at = read_tag(at, &out);
    }
  }
  return out;
}

/* The first place where a literal contains the part, or NULL. */
static const char *find_words(const outline *template, const char *part) {
  SDLA_EACH (item, template->literals) {
    if (strstr(item->text, part)) return strstr(item->text, part);
  }
  return NULL;
}

static bool has_code(const outline *template, const char *code) {
  return strstr(sdla_text_string(&template->code), code);
}

/* The literal that is the next $ after the last place where the code occurs, or NULL. */
static const char *literal_after(const outline *template, const char *code) {
  const char *start = sdla_text_string(&template->code), *last = NULL;
  for (const char *at = strstr(start, code); at; at = strstr(at + 1, code)) last = at;
  SDLA_EACH (item, template->literals) {
    if (last && item->place >= (size_t)(last - start)) return item->text;
  }
  return NULL;
}

static const char *header_of(sdla_arena *arena, const chat_layout *layout, const char *role) {
  return sdla_arena_format(arena, "%s%s%s", layout->before_role, role, layout->after_role);
}

/* A whole system turn in one literal, or a variable that is set to words. */
static const char *find_default_system(sdla_arena *arena, const outline *template, const chat_layout *layout) {
  const char *header = header_of(arena, layout, "system");
  SDLA_EACH (item, template->literals) {
    const char *start = strstr(item->text, header), *end = start ? strstr(start, layout->end_of_turn) : NULL;
    if (end)
      return sdla_arena_format(arena, "%.*s", (int)(end - start - (ptrdiff_t)strlen(header)), start + strlen(header));
  }
  const char *assigned = literal_after(template, "setsystem_message=$%}");
  return assigned && *assigned ? assigned : NULL;
}

/* Llama 3.2 asks for today's date and names one to fall back on. That one is used, so that a run can be repeated. */
static sdla_status find_preamble(sdla_arena *arena, const outline *template, chat_style *style, sdla_error *error) {
  const char *knowledge = find_words(template, "Cutting Knowledge Date: ");
  const char *date = literal_after(template, "setdate_string=$%}");
  if (knowledge && date) {
    style->preamble = sdla_arena_format(arena, "%sToday Date: %s\n\n", knowledge, date);
  } else if (knowledge || has_code(template, "strftime_now")) {
    return SDLA_REFUSE(error, "the chat template writes the date in a way that is not supported");
  }
  return SDLA_OK;
}

static sdla_status recognise_template(sdla_arena *arena, const sdla_chat *chat, chat_style *style, sdla_error *error) {
  if (strlen(chat->template) > TEMPLATE_LIMIT_BYTES)
    return SDLA_REFUSE(error, "the chat template is longer than the limit of %d bytes", TEMPLATE_LIMIT_BYTES);
  const outline template = outline_template(arena, chat->template);
  const char *opening = literal_after(&template, "ifadd_generation_prompt");
  for (int i = 0; i < SDLA_COUNT(layouts) && !style->layout; i++) {
    const char *header = header_of(arena, &layouts[i], "assistant");
    if (!find_words(&template, header) || !find_words(&template, layouts[i].end_of_turn)) continue;
    style->layout = &layouts[i];
    if (opening && strncmp(opening, header, strlen(header)) == 0) style->assistant_start = opening + strlen(header);
  }
  if (!style->layout) return SDLA_REFUSE(error, "the chat template is neither ChatML nor Llama 3");
  if (has_code(&template, "bos_token")) style->bos_token = chat->bos_token ? chat->bos_token : style->layout->bos_token;
  style->trims = has_code(&template, "]|trim") || has_code(&template, "content|trim");
  style->default_system = find_default_system(arena, &template, style->layout);
  return find_preamble(arena, &template, style, error);
}

static int32_t find_added(const sdla_tokenizer *tokenizer, const char *content) {
  SDLA_EACH (token, tokenizer->added.tokens) {
    if (token->content.length == strlen(content) && sdla_bytes_start_with(token->content, sdla_bytes_of(content)))
      return token->id;
  }
  return SDLA_NO_TOKEN;
}

static sdla_status recognise(sdla_arena *arena, const sdla_tokenizer *tokenizer, chat_style *style, sdla_error *error) {
  if (tokenizer->chat.template) return recognise_template(arena, &tokenizer->chat, style, error);
  for (const chat_layout *layout = layouts; layout < layouts + SDLA_COUNT(layouts); layout++) {
    if (find_added(tokenizer, layout->before_role) == SDLA_NO_TOKEN) continue;
    *style = (chat_style){.layout = layout, .bos_token = layout->bos_token, .trims = layout->trims};
    return SDLA_OK;
  }
  return SDLA_REFUSE(error, "the model has no chat template, nor the special tokens of ChatML or Llama 3");
}

static sdla_status find_style(sdla_arena *arena, const sdla_tokenizer *tokenizer, chat_style *style,
                              int32_t *out_end_of_turn, sdla_error *error) {
  SDLA_TRY(recognise(arena, tokenizer, style, error));
  *out_end_of_turn = find_added(tokenizer, style->layout->end_of_turn);
  if (*out_end_of_turn != SDLA_NO_TOKEN) return SDLA_OK;
  return SDLA_REFUSE(error, "the chat layout ends a turn with %s, which is not an added token",
                     style->layout->end_of_turn);
}

/* Jinja trims as Python does, which counts the four ASCII separators as space. */
static bool is_trimmed(int32_t character) {
  return sdla_unicode_is_space(character) || (character >= 0x1c && character <= 0x1f);
}

static void append_turn(sdla_text *text, const chat_style *style, const char *role, const char *preamble,
                        const char *words) {
  sdla_bytes content = sdla_bytes_of(words);
  /* Text that is not UTF-8 goes on untrimmed, to be refused by the encoder. */
  if (style->trims && sdla_utf8_valid_length(content) == content.length) {
    content.length = sdla_utf8_skip_back(content, content.length, is_trimmed);
    content = sdla_bytes_slice(content, sdla_utf8_skip(content, 0, is_trimmed), content.length);
  }
  sdla_text_print(text, "%s%s", header_of(text->arena, style->layout, role), preamble ? preamble : "");
  sdla_text_append(text, content.bytes, content.length);
  sdla_text_print(text, "%s%s", style->layout->end_of_turn, style->layout->after_turn);
}

sdla_status sdla_tokenizer_encode_chat(sdla_arena *arena, const sdla_tokenizer *tokenizer, const char *system,
                                       const char *user, sdla_tokens *tokens, int32_t *out_end_of_turn,
                                       sdla_error *error) {
  chat_style style = {0};
  if (find_style(arena, tokenizer, &style, out_end_of_turn, error) != SDLA_OK) {
    const sdla_error cause = *error;
    return SDLA_REFUSE(error, "%s: %s; write the conversation out as a plain prompt instead", tokenizer->chat.source,
                       cause.message);
  }
  sdla_text text = {.arena = arena};
  if (style.bos_token) sdla_text_print(&text, "%s", style.bos_token);
  if (!system) system = style.default_system;
  if (system || style.preamble) append_turn(&text, &style, "system", style.preamble, system ? system : "");
  append_turn(&text, &style, "user", NULL, user);
  sdla_text_print(&text, "%s%s", header_of(arena, style.layout, "assistant"),
                  style.assistant_start ? style.assistant_start : "");
  return sdla_tokenizer_encode(arena, tokenizer, text.bytes, text.length, false, tokens, error);
}
