#include "command/sweep/store.h"

#include <dlfcn.h>
#include <sqlite3.h>

/* SQLite is loaded when a sweep needs it, since linking it slows every start by a third of a millisecond. */
/* clang-format off */
#define EACH_FUNCTION(X) \
  X(bind_double) X(bind_int64) X(bind_text) X(clear_bindings) X(close) X(column_double) X(column_int) X(column_text) \
  X(errmsg) X(exec) X(finalize) X(open) X(prepare_v2) X(reset) X(step)
/* clang-format on */

enum { APPLICATION_ID = 0x73646c61 /* "sdla" */ };
enum { ENLIST, FIND, PUT, GET, STATEMENT_COUNT };

struct sdla_store {
  const char *path;
  sqlite3 *database;
  sqlite3_stmt *statements[STATEMENT_COUNT];
#define DECLARE(name) __typeof__ (&sqlite3_##name)(name);
  EACH_FUNCTION(DECLARE)
#undef DECLARE
};

static const char *const statement_texts[STATEMENT_COUNT] = {
    [ENLIST] = "INSERT INTO temp.points VALUES (?1, ?2, ?3, ?4, ?5)",
    [FIND] = "SELECT 1 FROM results WHERE key = ?1 AND result IS NOT NULL",
    [PUT] = "INSERT OR REPLACE INTO results VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, json(?8), ?9)",
    [GET] = ("SELECT result, error, p.area_mm2, p.power_limit_w, p.price_dollars"
             " FROM temp.points AS p JOIN results USING (key) WHERE number = ?1"),
};

static sdla_status check(const sdla_store *store, int code, sdla_error *error) {
  if (code == SQLITE_OK || code == SQLITE_DONE || code == SQLITE_ROW) return SDLA_OK;
  const char *advice = code == SQLITE_BUSY     ? "; is another sweep writing to it?"
                       : code == SQLITE_NOTADB ? "; name another with --db"
                                               : "";
  return SDLA_REFUSE(error, "%s: %s%s", store->path, store->errmsg(store->database), advice);
}

static sdla_status execute(const sdla_store *store, const char *sql, sdla_error *error) {
  return check(store, store->exec(store->database, sql, NULL, NULL, NULL), error);
}

static sdla_status ask(const sdla_store *store, const char *sql, int *out, sdla_error *error) {
  sqlite3_stmt *statement;
  SDLA_TRY(check(store, store->prepare_v2(store->database, sql, -1, &statement, NULL), error));
  *out = store->step(statement) == SQLITE_ROW ? store->column_int(statement, 0) : 0;
  return check(store, store->finalize(statement), error);
}

static void close_store(void *resource) {
  sdla_store *store = resource;
  for (int i = 0; i < STATEMENT_COUNT; i++) store->finalize(store->statements[i]);
  /* So that a finished database is one file, which can be read from a folder that cannot be written. */
  if (store->statements[0]) store->exec(store->database, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
  store->close(store->database);
}

static sdla_status make_ours(sdla_arena *arena, const sdla_store *store, sdla_error *error) {
  int application, version, tables;
  SDLA_TRY(ask(store, "PRAGMA application_id", &application, error));
  SDLA_TRY(ask(store, "PRAGMA user_version", &version, error));
  SDLA_TRY(ask(store, "SELECT count(*) FROM sqlite_master", &tables, error));
  if (application == APPLICATION_ID && version == SDLA_STORE_VERSION) return SDLA_OK;
  if (application == APPLICATION_ID)
    return SDLA_REFUSE(error,
                       "%s has format version %d, and this sdla reads %d; use a later sdla, or name another with --db",
                       store->path, version, SDLA_STORE_VERSION);
  if (application || tables)
    return SDLA_REFUSE(error, "%s is a database, but not a sweep's; name another with --db", store->path);
  return execute(
      store,
      sdla_arena_format(
          arena,
          "BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d;"
          "CREATE TABLE results (key TEXT PRIMARY KEY, sdla_version TEXT NOT NULL, command TEXT NOT NULL,"
          " point TEXT NOT NULL, area_mm2 REAL, power_limit_w REAL, price_dollars REAL, result TEXT, error TEXT);"
          "COMMIT",
          APPLICATION_ID, SDLA_STORE_VERSION),
      error);
}

static sdla_status load_library(sdla_store *store, sdla_error *error) {
  void *library = dlopen("libsqlite3.so.0", RTLD_NOW | RTLD_LOCAL);
  bool found = library != NULL;
#define FIND_FUNCTION(name) found = found && (*(void **)&store->name = dlsym(library, "sqlite3_" #name));
  EACH_FUNCTION(FIND_FUNCTION)
#undef FIND_FUNCTION
  return found ? SDLA_OK
               : SDLA_FAIL(error, SDLA_IO_FAILED, "sweeps need SQLite (apt-get install libsqlite3-0): %s", dlerror());
}

sdla_status sdla_store_open(sdla_arena *arena, const char *path, sdla_store **out, sdla_error *error) {
  sdla_store *store = *out = SDLA_NEW(arena, sdla_store, 1);
  store->path = path ? path : "the sweep's temporary database";
  /* SQLite gives names such as ":memory:" and "file:x" meanings of its own. */
  const char *name = path ? sdla_arena_format(arena, "%s%s", *path == '/' ? "" : "./", path) : "";
  SDLA_TRY(load_library(store, error));
  sdla_arena_defer(arena, close_store, store);
  SDLA_TRY(check(store, store->open(name, &store->database), error));
  /* A log commits without waiting for the disk, and with the lock held throughout it works on network drives too. */
  SDLA_TRY(execute(store, "PRAGMA locking_mode = EXCLUSIVE", error));
  SDLA_TRY(make_ours(arena, store, error));
  SDLA_TRY(execute(store,
                   "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; BEGIN EXCLUSIVE; COMMIT;"
                   "CREATE TEMP TABLE points (number INTEGER PRIMARY KEY, key, area_mm2, power_limit_w, price_dollars)",
                   error));
  for (int i = 0; i < STATEMENT_COUNT; i++)
    SDLA_TRY(
        check(store, store->prepare_v2(store->database, statement_texts[i], -1, &store->statements[i], NULL), error));
  return SDLA_OK;
}

static void bind_text(const sdla_store *store, sqlite3_stmt *statement, int place, const char *text) {
  store->bind_text(statement, place, text, -1, SQLITE_STATIC);
}

static void bind_footprint(const sdla_store *store, sqlite3_stmt *statement, int first,
                           const sdla_footprint *footprint) {
  const double figures[] = {footprint->area_mm2, footprint->power_limit_w, footprint->price_dollars};
  for (int i = 0; i < SDLA_COUNT(figures); i++)
    if (figures[i] > 0) store->bind_double(statement, first + i, figures[i]);
}

static sdla_status step_once(const sdla_store *store, sqlite3_stmt *statement, bool *out_has_row, sdla_error *error) {
  int code = store->step(statement);
  sdla_status status = check(store, code, error);
  if (out_has_row) *out_has_row = code == SQLITE_ROW;
  store->reset(statement);
  store->clear_bindings(statement);
  return status;
}

sdla_status sdla_store_enlist(sdla_store *store, const sdla_point *point, bool *out_known, sdla_error *error) {
  sqlite3_stmt *enlist = store->statements[ENLIST], *find = store->statements[FIND];
  store->bind_int64(enlist, 1, point->number);
  bind_text(store, enlist, 2, point->key);
  bind_footprint(store, enlist, 3, &point->footprint);
  SDLA_TRY(step_once(store, enlist, NULL, error));
  bind_text(store, find, 1, point->key);
  return step_once(store, find, out_known, error);
}

sdla_status sdla_store_put(sdla_store *store, const sdla_point *point, const char *outcome, sdla_error *error) {
  sqlite3_stmt *put = store->statements[PUT];
  const char *texts[] = {point->key, sdla_version(), point->command, point->point};
  for (int i = 0; i < SDLA_COUNT(texts); i++) bind_text(store, put, 1 + i, texts[i]);
  bind_footprint(store, put, 5, &point->footprint);
  bind_text(store, put, *outcome == SDLA_POINT_RESULT ? 8 : 9, outcome + 1);
  return step_once(store, put, NULL, error);
}

sdla_status sdla_store_get(sdla_store *store, int64_t number, sdla_stored *out, sdla_error *error) {
  sqlite3_stmt *get = store->statements[GET];
  store->reset(get);
  store->bind_int64(get, 1, number);
  SDLA_TRY(check(store, store->step(get), error));
  *out = (sdla_stored){(const char *)store->column_text(get, 0),
                       (const char *)store->column_text(get, 1),
                       {.area_mm2 = store->column_double(get, 2),
                        .power_limit_w = store->column_double(get, 3),
                        .price_dollars = store->column_double(get, 4)}};
  if (!out->result && !out->error)
    return SDLA_REFUSE(error, "%s has lost the row of point %lld", store->path, (long long)number + 1);
  return SDLA_OK;
}
