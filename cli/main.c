/* The sdla command: hands its words to the library, and looks after the terminal and signals. */
#include "heap.h"
#include "progress_bar.h"
#include "prompt.h"

#include <sdla/sdla.h>

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_ERROR = 2 };

typedef struct {
  progress_bar bar;
  prompt prompt;
  bool streamed;
  int write_errno; /* of the first write to standard output that failed */
} console;

static volatile sig_atomic_t caught_signal;

static void note_signal(int number) { caught_signal = number; }

/* The first signal stops the work at its next callback, which leaves no partial files. The second one kills. */
static void catch_once(int number) {
  struct sigaction action = {.sa_handler = note_signal, .sa_flags = (int)SA_RESETHAND}, inherited;
  if (sigaction(number, NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN) sigaction(number, &action, NULL);
}

static void write_output(console *out, const char *text, size_t length) {
  if (!out->write_errno && (fwrite(text, 1, length, stdout) != length || fflush(stdout) != 0)) out->write_errno = errno;
}

static bool on_text(void *context, const char *text, size_t length) {
  console *out = context;
  if (!out->streamed && isatty(STDOUT_FILENO)) {
    progress_bar_clear(&out->bar);
    out->bar.enabled = false; /* it would draw over the text */
  }
  out->streamed = true;
  write_output(out, text, length);
  return (!caught_signal || (caught_signal == SIGINT && out->prompt.line)) && !out->write_errno;
}

static bool on_progress(void *context, const char *task, int64_t done, int64_t total, const char *unit) {
  progress_bar_update(&((console *)context)->bar, task, done, total, unit);
  return !caught_signal;
}

/* As in gdb, Ctrl-C on a terminal only leads back to the prompt. */
static const char *on_prompt(void *context, const char *text) {
  console *out = context;
  for (;;) {
    if (caught_signal == SIGINT && isatty(STDIN_FILENO)) {
      caught_signal = 0;
      catch_once(SIGINT);
    }
    const char *line = caught_signal ? NULL : prompt_read(&out->prompt, text);
    if (line || caught_signal != SIGINT || !isatty(STDIN_FILENO)) return line;
    write_output(out, "\n", 1);
  }
}

static int finish(console *out, const sdla_result *result) {
  const char *text = sdla_result_text(result);
  if (!caught_signal) write_output(out, text, strlen(text));
  if (out->write_errno) {
    if (!caught_signal) fprintf(stderr, "sdla: cannot write to standard output: %s\n", strerror(out->write_errno));
    return EXIT_ERROR;
  }
  if (sdla_result_status(result) != SDLA_OK)
    fprintf(stderr, "%ssdla: %s\n", out->streamed ? "\n" : "", sdla_result_error(result));
  return sdla_result_exit_status(result);
}

int main(int argc, char **argv) {
  heap_prefer_huge_pages();
  catch_once(SIGINT);
  catch_once(SIGTERM);
  catch_once(SIGHUP);
  catch_once(SIGPIPE);
  signal(SIGXFSZ, SIG_IGN); /* so that a limit on files' sizes is reported as a full disk is */
  console out = {.bar = progress_bar_create()};
  sdla_request *request = sdla_request_from_words(argc - 1, (const char *const *)argv + 1);
  sdla_request_on_text(request, on_text, &out);
  sdla_request_on_progress(request, on_progress, &out);
  sdla_request_on_prompt(request, on_prompt, &out);
  sdla_result *result = sdla_request_execute(request);
  prompt_destroy(&out.prompt);
  progress_bar_clear(&out.bar);
  int exit_status = finish(&out, result);
  sdla_result_destroy(result);
  sdla_request_destroy(request);
  if (caught_signal) raise(caught_signal); /* so that a shell sees how we ended, and stops its script */
  return exit_status;
}
