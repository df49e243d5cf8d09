#include "command/paths.h"

#include "base/file.h"

#include <string.h>

static bool names_file(sdla_arena *arena, const sdla_option *option, const char *text, const char *path) {
  const char *form = option->value_name ? option->value_name : "";
  if (strstr(form, "=FILE")) return strchr(text, '=') && sdla_paths_meet(arena, strchr(text, '=') + 1, path);
  if (option->writes || strncmp(form, "FILE", strlen("FILE")) == 0) return sdla_paths_meet(arena, text, path);
  /* The name of a built-in chip or model is no file. */
  bool may_be_file = strstr(form, "FILE") || (option->positional && option->kind == SDLA_OPTION_TEXT);
  return may_be_file && sdla_path_exists(text) && sdla_paths_meet(arena, text, path);
}

sdla_status sdla_check_is_apart(const sdla_invocation *invocation, const sdla_option_value *written,
                                sdla_error *error) {
  SDLA_EACH (value, invocation->values) {
    if (!written->text || value == written || !value->text) continue;
    const sdla_option *option = value->option;
    bool meets = names_file(invocation->arena, option, value->text, written->text);
    SDLA_EACH (text, value->texts) meets |= names_file(invocation->arena, option, *text, written->text);
    if (meets)
      return SDLA_REFUSE(error, "%s%s and --%s both name %s; give each its own file",
                         option->positional ? "the " : "--", option->name, written->option->name, written->text);
  }
  return SDLA_OK;
}

sdla_status sdla_reserve_outputs(const sdla_invocation *invocation, sdla_error *error) {
  SDLA_EACH (value, invocation->values) {
    const sdla_option *option = value->option;
    if (!value->text || !option->writes || strncmp(option->value_name, "FILE", strlen("FILE")) != 0) continue;
    SDLA_TRY(sdla_check_is_apart(invocation, value, error));
    sdla_path_reserve(invocation->arena, value->text, option->name);
  }
  return SDLA_OK;
}
