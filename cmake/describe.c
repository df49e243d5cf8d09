/* Writes the man page or the bash completion from the table of commands, at build time. */
#include "base/embedded.h"
#include "command/words.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

typedef void option_visitor(const sdla_option *option);

static void visit_options(const sdla_command *command, option_visitor *visit) {
  for (int group = 0; group <= SDLA_MAX_OPTION_GROUPS; group++) {
    const sdla_option *option = group < SDLA_MAX_OPTION_GROUPS ? command->options[group] : sdla_common_options;
    for (; option && option->name; option++) visit(option);
  }
}

static void put_roff(const char *text) {
  fputs("\\&", stdout);
  for (; *text; text++) {
    if (*text == '-' || *text == '\\') putchar('\\');
    putchar(*text == '\\' ? 'e' : *text == '\n' ? ' ' : *text);
  }
}

static void put_manual_option(const sdla_option *option) {
  fputs(".TP\n", stdout);
  if (!option->positional) {
    fputs("\\fB\\-\\-", stdout);
    put_roff(option->name);
    fputs("\\fR ", stdout);
  }
  fputs("\\fI", stdout);
  put_roff(option->value_name ? option->value_name : "");
  fputs("\\fR\n", stdout);
  put_roff(option->help);
  if (option->kind == SDLA_OPTION_TEXTS) fputs("; repeatable", stdout);
  if (option->alias) {
    fputs("; also ", stdout);
    put_roff(option->alias);
  }
  if (option->fallback) printf(" (default: %s)", option->fallback);
  putchar('\n');
}

static void put_manual(void) {
  printf(".TH SDLA 1 \"\" \"sdla %s\"\n.SH NAME\nsdla \\- compiler and simulator for dataflow AI accelerators\n"
         ".SH SYNOPSIS\n.B sdla\n.I COMMAND\n.RI [ OPTIONS ]\n.SH DESCRIPTION\n"
         "sdla compiles a model or a kernel to a dataflow instruction set, and executes that program on simulated\n"
         "chips for its values, its time and its energy.\n.B sdla show\nlists the built\\-in chips and model shapes.\n",
         sdla_version());
  for (const sdla_command *const *command = sdla_commands; *command; command++) {
    printf(".TP 14\n.B %s\n", (*command)->name);
    put_roff((*command)->summary);
    putchar('\n');
  }
  fputs(".SH COMMANDS\n", stdout);
  for (const sdla_command *const *command = sdla_commands; *command; command++) {
    printf(".SS %s\n", (*command)->name);
    putchar(toupper((unsigned char)*(*command)->summary));
    put_roff((*command)->summary + 1);
    fputs(". ", stdout);
    put_roff((*command)->details ? (*command)->details : "");
    putchar('\n');
    visit_options(*command, put_manual_option);
    fputs(".PP\n.EX\n", stdout);
    for (int i = 0; i < SDLA_MAX_EXAMPLES && (*command)->examples[i]; i++) {
      fputs("sdla ", stdout);
      put_roff((*command)->examples[i]);
      putchar('\n');
    }
    fputs(".EE\n", stdout);
  }
  fputs(
      ".SH EXIT STATUS\n0 when done; 1 if the simulated program is at fault, or a check or a target failed; 2 for bad\n"
      "usage or input, or work that does not fit.\n"
      ".SH ENVIRONMENT\n.TP\n.BR HF_HOME \", \" HF_TOKEN \", \" HF_HUB_OFFLINE\n"
      "The cache of downloaded models, an access token, and 1 to use only the cache.\n"
      ".SH FILES\nUnder the prefix that sdla is installed in, such as /usr:\n"
      ".TP\n.I share/doc/sdla/README.md\nThe start of the manual.\n"
      ".TP\n.I share/sdla/examples/\nThe files that the examples name.\n",
      stdout);
}

static void put_flag(const sdla_option *option) {
  if (!option->positional) printf(" --%s", option->name);
}

static void put_built_in(const char *folder) {
  for (const sdla_embedded_file *file = sdla_embedded_files; file->path; file++) {
    if (strncmp(file->path, folder, strlen(folder)) != 0) continue;
    const char *name = file->path + strlen(folder);
    printf("%.*s ", (int)(strrchr(name, '.') - name), name);
  }
}

/* A bare word is completed only straight after the command's name. */
static void put_values(const sdla_option *option) {
  const char *form = option->value_name ? option->value_name : "";
  bool format = strncmp(form, "FORMAT", strlen("FORMAT")) == 0, model = strncmp(form, "MODEL", strlen("MODEL")) == 0;
  bool chip = strcmp(form, "NAME|FILE") == 0 || strcmp(form, "CHIP,...") == 0;
  if (option->kind != SDLA_OPTION_CHOICE && !format && !model && !chip) return;
  printf("    --%s%s) words='", option->name, option->positional ? "|\"${name##* }\"" : "");
  for (int i = 0; format && i < SDLA_FORMAT_COUNT; i++)
    if (i != SDLA_INT32) printf("%s ", sdla_formats[i].name);
  for (const char *at = form; option->kind == SDLA_OPTION_CHOICE && *at; at++) putchar(*at == '|' ? ' ' : *at);
  if (model || chip) put_built_in(model ? "models/" : "chips/");
  /* These may be files too. */
  printf("'%s ;;\n", model || chip ? " files=-f" : "");
}

/* Where it offers nothing, bash completes file names. Later commands come first, so "show chip" comes before "show". */
static void put_completion(void) {
  fputs("_sdla() {\n"
        "  local current=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[*]:1:COMP_CWORD-1} name words= flags= files=\n"
        "  [[ $before == sweep*' --' ]] && before=\n"
        "  [[ $before == sweep*' -- '* ]] && before=${before#* -- }\n"
        "  for name in",
        stdout);
  int count = 0;
  for (; sdla_commands[count]; count++) printf(" '%s'", sdla_commands[count]->name);
  fputs("; do\n"
        "    [[ -z $before ]] && words+=\" ${name%% *}\"\n"
        "    [[ $name == \"$before \"* ]] && words+=\" ${name#* }\"\n"
        "  done\n"
        "  case \"$before \" in\n",
        stdout);
  while (count-- > 0) {
    printf("  '%1$s '*)\n    name='%1$s' flags='", sdla_commands[count]->name);
    visit_options(sdla_commands[count], put_flag);
    fputs("'\n    case ${COMP_WORDS[COMP_CWORD-1]} in\n", stdout);
    visit_options(sdla_commands[count], put_values);
    fputs("    esac ;;\n", stdout);
  }
  fputs("  esac\n"
        "  [[ $current == -* ]] && words=$flags\n"
        "  [[ $files ]] && compopt -o filenames 2>/dev/null\n"
        "  mapfile -t COMPREPLY < <(compgen $files -W \"$words\" -- \"$current\")\n"
        "}\n"
        "complete -o default -F _sdla sdla\n",
        stdout);
}

int main(int argc, char **argv) {
  if (argc != 3 || !freopen(argv[2], "w", stdout)) return 2;
  if (strcmp(argv[1], "manual") == 0)
    put_manual();
  else
    put_completion();
  return fclose(stdout) != 0;
}
