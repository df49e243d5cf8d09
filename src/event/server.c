#include "event/server.h"

void sdla_server_prepare(sdla_arena *arena, sdla_server *server, int32_t capacity) {
  *server = (sdla_server){.due_ps = INT64_MAX, .heap = SDLA_NEW(arena, sdla_server_entry, capacity)};
}

double sdla_server_remaining_ps(const sdla_server *server, const sdla_job *job, int64_t now_ps) {
  return (job->finish - sdla_server_clock_at(server, now_ps)) * (double)server->load;
}

void sdla_server_await(sdla_server *server, sdla_job *job, sdla_agenda *agenda) {
  job->awaited = true;
  server->awaited_count++;
  /* Arrivals only delay the jobs that are there, so the alarm may ring early but never late. */
  sdla_agenda_bring_forward(agenda, &server->alarm, server->due_ps);
}

sdla_job *sdla_server_collect(sdla_server *server, sdla_agenda *agenda, int64_t now_ps) {
  sdla_server_settle(server, now_ps);
  sdla_job *ended = server->ended;
  server->ended = NULL;
  if (server->awaited_count) sdla_agenda_bring_forward(agenda, &server->alarm, server->due_ps);
  return ended;
}
