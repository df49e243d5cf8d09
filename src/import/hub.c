/* The cache, as huggingface_hub lays it out, under models--OWNER--NAME:
 *   refs/REVISION          the commit that a branch or tag stood at
 *   blobs/ETAG             a file's content
 *   snapshots/COMMIT/FILE  a relative link to its blob
 *   .no_exist/COMMIT/FILE  the commit has no such file */
#include "import/hub.h"

#include "base/file.h"
#include "base/text.h"
#include "import/hub_blob.h"
#include "import/hub_settings.h"

#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { COMMIT_LENGTH = 40, NAME_LIMIT = 96, ETAG_LIMIT = 128, PATH_LIMIT = 1024 };
enum { HTTP_UNAUTHORIZED = 401, HTTP_FORBIDDEN = 403, HTTP_NOT_FOUND = 404 };

struct sdla_hub_model {
  sdla_arena *arena;
  const sdla_progress *progress;
  sdla_hub_settings settings;
  const char *name, *revision;
  const char *folder, *locks;
  const char *commit;  /* NULL until the cache or the hub has told */
  const char *witness; /* a file that the commit is known to have */
  sdla_http *http;     /* NULL until the first request */
  const char *token;
  const char *unreachable; /* why, once a request has had no answer */
  bool served;             /* the hub has described a file of this commit */
};

static bool is_word(const char *text, size_t length, size_t limit) {
  static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
  return length > 0 && length <= limit && strspn(text, allowed) >= length && text[0] != '.' && text[0] != '-';
}

static bool is_commit(const char *text) {
  return strlen(text) == COMMIT_LENGTH && strspn(text, "0123456789abcdef") == COMMIT_LENGTH;
}

/* Whether the path, joined to a folder, names something inside it. */
static bool stays_inside(const char *path) {
  for (const char *at = path; *at; at++)
    if (iscntrl((unsigned char)*at) || *at == '\\' || at - path >= PATH_LIMIT) return false;
  for (const char *part = path;; part++) {
    size_t length = strcspn(part, "/");
    if (length <= 2 && strspn(part, ".") == length) return false;
    part += length;
    if (!*part) return true;
  }
}

bool sdla_hub_is_id(const char *text) {
  const char *slash = strchr(text, '/'), *end = strchrnul(text, '@');
  if (!slash || slash > end || (*end && !stays_inside(end + 1))) return false;
  /* The cache spells the slash as two dashes. */
  return is_word(text, (size_t)(slash - text), NAME_LIMIT) &&
         is_word(slash + 1, (size_t)(end - slash - 1), NAME_LIMIT) && !memmem(text, (size_t)(end - text), "--", 2) &&
         !memmem(text, (size_t)(end - text), "..", 2);
}

sdla_status sdla_hub_open(sdla_arena *arena, const char *id, const sdla_progress *progress, sdla_hub_model **out,
                          sdla_error *error) {
  if (!sdla_hub_is_id(id))
    return SDLA_REFUSE(error, "\"%s\" is not a hub id; write OWNER/NAME or OWNER/NAME@REVISION", id);
  sdla_hub_model *model = SDLA_NEW(arena, sdla_hub_model, 1);
  SDLA_TRY(sdla_hub_settings_read(arena, &model->settings, error));
  const char *slash = strchr(id, '/'), *end = strchrnul(id, '@');
  const char *folder =
      sdla_arena_format(arena, "models--%.*s--%.*s", (int)(slash - id), id, (int)(end - slash - 1), slash + 1);
  model->arena = arena;
  model->progress = progress;
  model->name = sdla_arena_format(arena, "%.*s", (int)(end - id), id);
  model->revision = *end ? sdla_arena_format(arena, "%s", end + 1) : "main";
  model->commit = is_commit(model->revision) ? model->revision : NULL;
  model->folder = sdla_arena_format(arena, "%s/%s", model->settings.cache, folder);
  model->locks = sdla_arena_format(arena, "%s/.locks/%s", model->settings.cache, folder);
  *out = model;
  return SDLA_OK;
}

static const char *ref_path(const sdla_hub_model *model) {
  return sdla_arena_format(model->arena, "%s/refs/%s", model->folder, model->revision);
}

static const char *commit_path(const sdla_hub_model *model, const char *kind, const char *file) {
  return sdla_arena_format(model->arena, "%s/%s/%s/%s", model->folder, kind, model->commit, file);
}

static sdla_status create_parent(sdla_arena *arena, const char *path, sdla_error *error) {
  SDLA_TRY_IN(sdla_folder_create(arena, dirname(sdla_arena_format(arena, "%s", path)), error), error,
              "the cache must be writable (HF_HOME moves it)");
  return SDLA_OK;
}

static sdla_status write_note(sdla_arena *arena, const char *path, const char *text, sdla_error *error) {
  SDLA_TRY(create_parent(arena, path, error));
  return sdla_file_write(arena, path, text, strlen(text), error);
}

/* A ref that is missing or damaged is asked for again. */
static void recall_commit(sdla_hub_model *model) {
  sdla_bytes ref;
  sdla_error ignored;
  if (sdla_file_read(model->arena, ref_path(model), PATH_LIMIT, &ref, &ignored) != SDLA_OK) return;
  const char *commit = sdla_arena_format(model->arena, "%.*s", (int)strcspn(ref.bytes, "\r\n"), ref.bytes);
  if (is_commit(commit)) model->commit = commit;
}

static void append_escaped(sdla_text *url, const char *text, const char *plain) {
  for (; *text; text++) {
    unsigned byte = (unsigned char)*text;
    if (byte < 0x80 && (isalnum((int)byte) || strchr(plain, *text))) {
      sdla_text_append(url, text, 1);
    } else {
      sdla_text_print(url, "%%%02X", byte);
    }
  }
}

static const char *url_of(const sdla_hub_model *model, const char *file) {
  sdla_text url = {.arena = model->arena};
  sdla_text_print(&url, "%s/%s/resolve/", model->settings.endpoint, model->name);
  append_escaped(&url, model->commit ? model->commit : model->revision, "-_.~");
  sdla_text_print(&url, "/");
  append_escaped(&url, file, "-_.~/");
  return sdla_text_string(&url);
}

/* A hub that gave no answer is not waited for twice. */
static sdla_status ask(sdla_hub_model *model, const char *file, sdla_http_reply *reply, sdla_error *error) {
  *reply = (sdla_http_reply){0};
  if (model->settings.offline)
    return SDLA_FAIL(error, SDLA_IO_FAILED,
                     "not in the cache (%s), and HF_HUB_OFFLINE is set; unset it to download, or give a local folder",
                     model->settings.cache);
  if (!model->http) {
    SDLA_TRY(sdla_hub_token_read(model->arena, &model->settings, &model->token, error));
    model->http = sdla_http_create(model->arena, model->settings.endpoint, model->token);
  }
  if (!model->unreachable) {
    sdla_status status = sdla_http_request(model->http, url_of(model, file), NULL, reply, error);
    if (status == SDLA_OK || reply->status) return status;
    model->unreachable = sdla_arena_format(model->arena, "%s", error->message);
  }
  return SDLA_FAIL(error, SDLA_IO_FAILED,
                   "not in the cache, and the hub at %s cannot be reached (%s); if you are offline, give a local "
                   "folder, or else check the network, https_proxy and HF_ENDPOINT",
                   model->settings.endpoint, model->unreachable);
}

static bool says(const sdla_http_reply *reply, const char *code) { return strcmp(reply->error_code, code) == 0; }

static bool is_found(const sdla_http_reply *reply) {
  return reply->status / 100 == 2 || (reply->status / 100 == 3 && reply->linked_bytes >= 0);
}

static bool is_denied(const sdla_http_reply *reply) {
  return reply->status == HTTP_UNAUTHORIZED || reply->status == HTTP_FORBIDDEN;
}

static sdla_status explain(const sdla_hub_model *model, const sdla_http_reply *reply, sdla_error *error) {
  const char *endpoint = model->settings.endpoint;
  const char *token_remedy = model->token
                                 ? "check that your token (HF_TOKEN, or `hf auth login`) is valid and may read it"
                                 : "set HF_TOKEN to an access token, or run `hf auth login`";
  if (says(reply, "GatedRepo"))
    return SDLA_REFUSE(error, "the model is gated; accept its terms at %s/%s, then %s", endpoint, model->name,
                       token_remedy);
  if (reply->status == HTTP_NOT_FOUND && model->commit && model->commit != model->revision &&
      !says(reply, "RepoNotFound"))
    return SDLA_REFUSE(error, "%s does not have the cached commit %s; delete %s to move to the latest", endpoint,
                       model->commit, ref_path(model));
  if (says(reply, "RevisionNotFound"))
    return SDLA_REFUSE(error, "the model has no revision \"%s\"; its branches and tags are at %s/%s", model->revision,
                       endpoint, model->name);
  if (is_denied(reply) || reply->status == HTTP_NOT_FOUND)
    return SDLA_REFUSE(error,
                       "%s has no such model, or does not let you read it (HTTP %ld); check the spelling, and if it is "
                       "private or gated, %s",
                       endpoint, reply->status, token_remedy);
  return SDLA_FAIL(error, SDLA_IO_FAILED, "%s answered HTTP %ld; try again later", endpoint, reply->status);
}

static sdla_status adopt_commit(sdla_hub_model *model, const sdla_http_reply *reply, sdla_error *error) {
  if (!is_commit(reply->commit) || (model->commit && strcmp(model->commit, reply->commit) != 0))
    return SDLA_FAIL(error, SDLA_IO_FAILED,
                     "%s did not answer with the file's commit, as a hub does; check HF_ENDPOINT and any proxy",
                     model->settings.endpoint);
  model->served = true;
  if (model->commit) return SDLA_OK;
  model->commit = sdla_arena_format(model->arena, "%s", reply->commit);
  return write_note(model->arena, ref_path(model), model->commit, error);
}

/* Mirrors give one bare 404 for a missing file and for a missing model; a file that must be there tells them apart. */
static bool lacks_only_the_file(sdla_hub_model *model, const sdla_http_reply *reply) {
  if (reply->status != HTTP_NOT_FOUND || reply->linked_etag[0]) return false;
  if (reply->error_code[0]) return says(reply, "EntryNotFound");
  sdla_http_reply check;
  sdla_error ignored;
  if (!model->served && model->witness && ask(model, model->witness, &check, &ignored) == SDLA_OK)
    model->served = is_found(&check);
  return model->served;
}

static sdla_status note_absence(sdla_hub_model *model, const char *file, const sdla_http_reply *reply,
                                sdla_error *error) {
  if (reply->commit[0]) SDLA_TRY(adopt_commit(model, reply, error));
  sdla_error ignored; /* a read-only cache costs only this question again */
  if (model->commit) write_note(model->arena, commit_path(model, ".no_exist", file), "", &ignored);
  return SDLA_OK;
}

static sdla_status link_blob(sdla_hub_model *model, const char *file, const char *etag, const char *blob_path,
                             sdla_error *error) {
  const char *path = commit_path(model, "snapshots", file);
  SDLA_TRY(create_parent(model->arena, path, error));
  sdla_text target = {.arena = model->arena};
  for (const char *slash = strchr(file, '/'); slash; slash = strchr(slash + 1, '/')) sdla_text_print(&target, "../");
  sdla_text_print(&target, "../../blobs/%s", etag);
  if (!sdla_path_exists(path)) unlink(path); /* a link whose blob is gone */
  if (symlink(sdla_text_string(&target), path) == 0 || errno == EEXIST) return SDLA_OK;
  /* On a file system without links, the snapshot holds the file itself. */
  if ((errno == EPERM || errno == EOPNOTSUPP) && rename(blob_path, path) == 0) return SDLA_OK;
  return SDLA_FAIL(error, SDLA_IO_FAILED, "cannot create %s: %s", path, strerror(errno));
}

/* No reader would take more text. */
static int64_t most_bytes_of(const char *file) {
  const char *extension = strrchr(file, '.');
  bool is_text = extension && (strcmp(extension, ".json") == 0 || strcmp(extension, ".jinja") == 0);
  return is_text ? (int64_t)256 << 20 : (int64_t)4 << 40;
}

static sdla_status download(sdla_hub_model *model, const char *file, const sdla_http_reply *reply, sdla_error *error) {
  const char *etag = reply->linked_etag[0] ? reply->linked_etag : reply->etag;
  const int64_t bytes = reply->linked_bytes >= 0 ? reply->linked_bytes : reply->content_bytes;
  if (!is_word(etag, strlen(etag), ETAG_LIMIT) || strchr(etag, '.') || bytes < 0)
    return SDLA_FAIL(error, SDLA_IO_FAILED,
                     "%s did not answer with the file's etag and size, as a hub does; check HF_ENDPOINT and any proxy",
                     model->settings.endpoint);
  if (bytes > most_bytes_of(file))
    return SDLA_REFUSE(error, "%s says that it has %lld bytes, and the limit for this kind of file is %lld",
                       model->settings.endpoint, (long long)bytes, (long long)most_bytes_of(file));
  SDLA_TRY(adopt_commit(model, reply, error));
  const sdla_hub_blob blob = {.url = url_of(model, file),
                              .path = sdla_arena_format(model->arena, "%s/blobs/%s", model->folder, etag),
                              .lock_path = sdla_arena_format(model->arena, "%s/%s.lock", model->locks, etag),
                              .name = file,
                              .bytes = bytes};
  SDLA_TRY(create_parent(model->arena, blob.path, error));
  SDLA_TRY(create_parent(model->arena, blob.lock_path, error));
  SDLA_TRY(sdla_hub_blob_download(model->arena, model->http, &blob, model->progress, error));
  return link_blob(model, file, etag, blob.path, error);
}

static const char *find_cached(const sdla_hub_model *model, const char *file) {
  const char *path = model->commit ? commit_path(model, "snapshots", file) : NULL;
  return path && sdla_path_exists(path) ? path : NULL;
}

/* Brings the file into the cache, unless the model lacks it. */
static sdla_status bring(sdla_hub_model *model, const char *file, bool required, sdla_error *error) {
  if (!model->commit) recall_commit(model);
  if (find_cached(model, file) || (model->commit && sdla_path_exists(commit_path(model, ".no_exist", file))))
    return SDLA_OK;
  sdla_http_reply reply;
  sdla_status status = ask(model, file, &reply, error);
  /* Other clients do not note every absent file, so a cached model that cannot be asked about is taken as it is. */
  bool cannot_ask = model->settings.offline || model->unreachable || is_denied(&reply);
  if (cannot_ask && !required && !model->served && find_cached(model, ".")) return SDLA_OK;
  SDLA_TRY(status);
  if (is_found(&reply)) return download(model, file, &reply, error);
  return lacks_only_the_file(model, &reply) ? note_absence(model, file, &reply, error) : explain(model, &reply, error);
}

sdla_status sdla_hub_fetch(sdla_hub_model *model, const char *file, bool required, const char **out_path,
                           sdla_error *error) {
  *out_path = NULL;
  if (!stays_inside(file))
    return SDLA_REFUSE(error, "%s: \"%s\" is not the name of a file inside the model", model->name, file);
  SDLA_TRY_IN(bring(model, file, required, error), error, "%s: %s", model->name, file);
  *out_path = find_cached(model, file);
  if (*out_path) model->witness = sdla_arena_format(model->arena, "%s", file);
  if (*out_path || !required) return SDLA_OK;
  return SDLA_REFUSE(error, "%s: the model has no file %s; see what it has at %s/%s/tree/%s", model->name, file,
                     model->settings.endpoint, model->name, model->revision);
}
