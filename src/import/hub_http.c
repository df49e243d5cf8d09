#include "import/hub_http.h"

#include "base/file.h"

#define CURL_DISABLE_TYPECHECK
#include <ctype.h>
#include <curl/curl.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { REDIRECT_LIMIT = 10, CONNECT_TIMEOUT_S = 10, STALL_TIMEOUT_S = 30, BUFFER_BYTES = 256 << 10 };
enum { UNWANTED_LIMIT_BYTES = 16 << 20 };

struct sdla_http {
  sdla_arena *arena;
  const char *origin; /* as "https://host:port/" */
  const char *token;
  CURL *handle;
  __typeof__(&curl_easy_init) easy_init;
  __typeof__(&curl_easy_setopt) easy_setopt;
  __typeof__(&curl_easy_perform) easy_perform;
  __typeof__(&curl_easy_getinfo) easy_getinfo;
  __typeof__(&curl_easy_cleanup) easy_cleanup;
  __typeof__(&curl_easy_strerror) easy_strerror;
  char cause[CURL_ERROR_SIZE];
  /* Of the request under way. */
  const sdla_http_receiver *receiver;
  sdla_http_reply *reply;
  size_t unwanted_bytes; /* in the bodies of errors and redirects */
};

const char *sdla_environment_first(const char *const *names) {
  for (; *names; names++) {
    const char *value = getenv(*names);
    if (value && *value) return value;
  }
  return NULL;
}

sdla_http *sdla_http_create(sdla_arena *arena, const char *endpoint, const char *token) {
  sdla_http *http = SDLA_NEW(arena, sdla_http, 1);
  const char *host = strchr(endpoint, ':') + strlen("://");
  http->arena = arena;
  http->origin = sdla_arena_format(arena, "%.*s/", (int)(strchrnul(host, '/') - endpoint), endpoint);
  http->token = token;
  return http;
}

/* Copies the value, without blanks, quotes or the mark of a weak etag, if the line is this header. */
static bool copy_header(const char *line, size_t length, const char *name, char value[SDLA_HTTP_FIELD_BYTES]) {
  const char *start = line + strlen(name), *end = line + length;
  if (length < strlen(name) || strncasecmp(line, name, strlen(name)) != 0) return false;
  while (start < end && isspace((unsigned char)*start)) start++;
  if (end - start >= 2 && start[0] == 'W' && start[1] == '/') start += 2;
  if (start < end && *start == '"') start++;
  while (start < end && (isspace((unsigned char)end[-1]) || end[-1] == '"')) end--;
  size_t kept = end - start < SDLA_HTTP_FIELD_BYTES ? (size_t)(end - start) : SDLA_HTTP_FIELD_BYTES - 1;
  *(char *)mempcpy(value, start, kept) = '\0';
  return true;
}

static void read_number(const char *line, size_t length, const char *name, int64_t *out) {
  char value[SDLA_HTTP_FIELD_BYTES];
  if (copy_header(line, length, name, value) && isdigit((unsigned char)value[0])) *out = strtoll(value, NULL, 10);
}

static size_t on_header(char *line, size_t size, size_t count, void *context) {
  sdla_http_reply *reply = ((sdla_http *)context)->reply;
  const size_t length = size * count;
  if (!reply->commit[0]) copy_header(line, length, "x-repo-commit:", reply->commit);
  if (!reply->linked_etag[0]) copy_header(line, length, "x-linked-etag:", reply->linked_etag);
  if (reply->linked_bytes < 0) read_number(line, length, "x-linked-size:", &reply->linked_bytes);
  copy_header(line, length, "etag:", reply->etag);
  copy_header(line, length, "x-error-code:", reply->error_code);
  read_number(line, length, "content-length:", &reply->content_bytes);
  read_number(line, length, "content-range: bytes", &reply->range_start);
  return length;
}

static size_t on_body(char *bytes, size_t size, size_t count, void *context) {
  sdla_http *http = context;
  http->easy_getinfo(http->handle, CURLINFO_RESPONSE_CODE, &http->reply->status);
  const size_t length = size * count;
  if (http->receiver && http->reply->status / 100 == 2)
    return http->receiver->receive(http->receiver->context, http->reply, bytes, length) ? length : 0;
  http->unwanted_bytes += length;
  return http->unwanted_bytes > UNWANTED_LIMIT_BYTES ? 0 : length;
}

static int on_tick(void *context, curl_off_t total, curl_off_t done, curl_off_t upload_total, curl_off_t uploaded) {
  (void)total, (void)done, (void)upload_total, (void)uploaded;
  const sdla_http_receiver *receiver = ((sdla_http *)context)->receiver;
  return receiver && !receiver->tick(receiver->context);
}

static void close_handle(void *resource) {
  sdla_http *http = resource;
  http->easy_cleanup(http->handle);
}

static void close_library(void *library) { dlclose(library); }

static sdla_status load_library(sdla_http *http, sdla_error *error) {
  /* Its TLS library leaves exit handlers behind, so it must stay in memory. */
  const int flags = RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE;
  void *library = dlopen("libcurl.so.4", flags);
  if (!library) library = dlopen("libcurl-gnutls.so.4", flags);
  if (!library)
    return SDLA_FAIL(error, SDLA_IO_FAILED, "downloads need libcurl (apt-get install libcurl4): %s", dlerror());
  sdla_arena_defer(http->arena, close_library, library);
#define FIND(name) (http->name = (__typeof__(http->name))dlsym(library, "curl_" #name))
  bool complete = FIND(easy_init) && FIND(easy_setopt) && FIND(easy_perform) && FIND(easy_getinfo) &&
                  FIND(easy_cleanup) && FIND(easy_strerror);
#undef FIND
  return complete ? SDLA_OK : SDLA_FAIL(error, SDLA_IO_FAILED, "libcurl lacks a function; install libcurl4 again");
}

static void choose_authorities(sdla_http *http) {
  const char *bundle = SDLA_ENVIRONMENT("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE");
  const char *folder = SDLA_ENVIRONMENT("SSL_CERT_DIR");
  if (folder) http->easy_setopt(http->handle, CURLOPT_CAPATH, folder);
  if (bundle) http->easy_setopt(http->handle, sdla_path_is_folder(bundle) ? CURLOPT_CAPATH : CURLOPT_CAINFO, bundle);
}

static sdla_status open_handle(sdla_http *http, sdla_error *error) {
  SDLA_TRY(load_library(http, error));
  CURL *handle = http->easy_init();
  if (!handle) return SDLA_FAIL(error, SDLA_IO_FAILED, "libcurl could not start");
  http->handle = handle;
  sdla_arena_defer(http->arena, close_handle, http);
  const char *patience = SDLA_ENVIRONMENT("HF_HUB_DOWNLOAD_TIMEOUT");
  long stall_s = patience ? strtol(patience, NULL, 10) : 0;
  http->easy_setopt(handle, CURLOPT_USERAGENT, "sdla/" SDLA_VERSION);
  http->easy_setopt(handle, CURLOPT_ERRORBUFFER, http->cause);
  http->easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  http->easy_setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  http->easy_setopt(handle, CURLOPT_BUFFERSIZE, (long)BUFFER_BYTES);
  http->easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
  http->easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
  http->easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, stall_s > 0 ? stall_s : (long)STALL_TIMEOUT_S);
  http->easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
  http->easy_setopt(handle, CURLOPT_HEADERDATA, http);
  http->easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
  http->easy_setopt(handle, CURLOPT_WRITEDATA, http);
  http->easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_tick);
  http->easy_setopt(handle, CURLOPT_XFERINFODATA, http);
  http->easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
  choose_authorities(http);
  return SDLA_OK;
}

static bool starts_with(const char *text, const char *start) { return strncasecmp(text, start, strlen(start)) == 0; }

static sdla_status exchange(sdla_http *http, const char *url, sdla_error *error) {
  sdla_http_reply *reply = http->reply;
  reply->etag[0] = reply->error_code[0] = http->cause[0] = '\0';
  reply->content_bytes = reply->range_start = -1;
  struct curl_slist authorization = {0}, identity = {"Accept-Encoding: identity", NULL};
  if (http->token && starts_with(url, http->origin)) {
    authorization.data = sdla_arena_format(http->arena, "Authorization: Bearer %s", http->token);
    identity.next = &authorization;
  }
  const long long from_byte = http->receiver ? http->receiver->from_byte : 0;
  http->easy_setopt(http->handle, CURLOPT_RANGE, from_byte ? sdla_arena_format(http->arena, "%lld-", from_byte) : NULL);
  http->easy_setopt(http->handle, http->receiver ? CURLOPT_HTTPGET : CURLOPT_NOBODY, 1L);
  http->easy_setopt(http->handle, CURLOPT_URL, url);
  http->easy_setopt(http->handle, CURLOPT_HTTPHEADER, &identity);
  CURLcode result = http->easy_perform(http->handle);
  http->easy_setopt(http->handle, CURLOPT_HTTPHEADER, NULL);
  http->easy_getinfo(http->handle, CURLINFO_RESPONSE_CODE, &reply->status);
  if (result == CURLE_OK) return SDLA_OK;
  if (http->unwanted_bytes > UNWANTED_LIMIT_BYTES)
    return SDLA_FAIL(error, SDLA_IO_FAILED, "the server's answer, HTTP %ld, is longer than the limit of %d bytes",
                     reply->status, UNWANTED_LIMIT_BYTES);
  bool untrusted = result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE;
  return SDLA_FAIL(error, SDLA_IO_FAILED, "%s%s", http->cause[0] ? http->cause : http->easy_strerror(result),
                   untrusted ? " (SSL_CERT_FILE names the certificate authorities to trust)" : "");
}

/* Redirects are followed here and not by libcurl, so that each hop's right to the token is judged by one rule. */
sdla_status sdla_http_request(sdla_http *http, const char *url, const sdla_http_receiver *receiver,
                              sdla_http_reply *reply, sdla_error *error) {
  *reply = (sdla_http_reply){.linked_bytes = -1};
  if (!http->handle) SDLA_TRY(open_handle(http, error));
  http->receiver = receiver;
  http->reply = reply;
  http->unwanted_bytes = 0;
  for (int hop = 0; hop <= REDIRECT_LIMIT; hop++) {
    SDLA_TRY(exchange(http, url, error));
    const char *next = NULL;
    http->easy_getinfo(http->handle, CURLINFO_REDIRECT_URL, &next);
    bool described = reply->commit[0] && reply->linked_etag[0] && reply->linked_bytes >= 0;
    if (!next || reply->status / 100 != 3 || (!receiver && described)) return SDLA_OK;
    if (!starts_with(next, "https://") && !(starts_with(next, "http://") && starts_with(url, "http://")))
      return SDLA_FAIL(error, SDLA_IO_FAILED, "the server redirects to an address that is not https");
    url = sdla_arena_format(http->arena, "%s", next);
  }
  return SDLA_FAIL(error, SDLA_IO_FAILED, "the server redirects more than %d times", REDIRECT_LIMIT);
}
