/* A resource whose jobs share its rate equally. One virtual clock counts the service that each job has had, so an
 * arrival or a departure touches no other job.
 *
 * Departures are worked out when somebody next looks, and looking changes no result. So a job costs an event only
 * if its owner awaits it. */
#pragma once

#include "base/arena.h"
#include "event/agenda.h"
#include "event/clock.h"

typedef struct sdla_job {
  struct sdla_job *next; /* among the awaited jobs that have ended */
  void *owner;
  double finish;  /* on the virtual clock */
  int64_t weight; /* how many like jobs it stands for */
  int64_t end_ps; /* once it has ended */
  bool running, awaited;
} sdla_job;

typedef struct {
  double finish;
  sdla_job *job;
} sdla_server_entry;

typedef struct {
  sdla_alarm alarm; /* rings no later than an awaited job ends */
  double clock;     /* at since_ps; these two and the load mean nothing without jobs */
  int64_t since_ps;
  int64_t due_ps; /* the next departure, if nothing arrives */
  int64_t load;   /* the running jobs' weights */
  int32_t count, awaited_count;
  sdla_server_entry *heap;
  sdla_job *ended;
} sdla_server;

/* For at most `capacity` jobs at once. */
void sdla_server_prepare(sdla_arena *arena, sdla_server *server, int32_t capacity);

/* Arrivals and departures are most of a simulation's work, so they are inline. */

static inline void sdla_server_plan(sdla_server *server, int64_t since_ps, double clock, int64_t load) {
  server->since_ps = since_ps;
  server->clock = clock;
  server->load = load;
  server->due_ps = since_ps + sdla_duration_ps((server->heap[0].finish - clock) * (double)load);
}

static inline double sdla_server_clock_at(const sdla_server *server, int64_t now_ps) {
  return server->clock + (double)(now_ps - server->since_ps) / (double)server->load;
}

static inline void sdla_server_remove_first(sdla_server *server) {
  int32_t place = 0, count = server->count;
  sdla_server_entry *heap = server->heap, last = heap[count];
  for (int32_t child = 1; child < count; place = child, child = 2 * place + 1) {
    child += heap[child + 1].finish < heap[child].finish;
    if (heap[child].finish >= last.finish) break;
    heap[place] = heap[child];
  }
  heap[place] = last;
}

/* Ends the jobs that are done by now. */
static inline __attribute__((always_inline)) void sdla_server_settle(sdla_server *server, int64_t now_ps) {
  while (server->due_ps <= now_ps) {
    sdla_job *job = server->heap[0].job;
    job->running = false;
    job->end_ps = server->due_ps;
    if (job->awaited) {
      job->awaited = false;
      server->awaited_count--;
      job->next = server->ended;
      server->ended = job;
    }
    if (--server->count == 0) {
      server->due_ps = INT64_MAX;
      return;
    }
    double clock = server->heap[0].finish > server->clock ? server->heap[0].finish : server->clock;
    sdla_server_remove_first(server);
    sdla_server_plan(server, job->end_ps, clock, server->load - job->weight);
  }
}

/* Starts `weight` like jobs, each of which would take work_ps alone. */
static inline __attribute__((always_inline)) void sdla_server_start(sdla_server *server, sdla_job *job, double work_ps,
                                                                    int64_t weight, int64_t now_ps) {
  sdla_server_settle(server, now_ps);
  int32_t place = server->count++;
  double clock = place == 0 ? 0 : sdla_server_clock_at(server, now_ps), finish = clock + work_ps;
  int64_t load = place == 0 ? weight : server->load + weight;
  job->finish = finish;
  job->weight = weight;
  job->running = true;
  sdla_server_entry *heap = server->heap;
  for (; place > 0 && heap[(place - 1) >> 1].finish > finish; place = (place - 1) >> 1)
    heap[place] = heap[(place - 1) >> 1];
  heap[place] = (sdla_server_entry){finish, job};
  sdla_server_plan(server, now_ps, clock, load);
}

/* How long a running job of a settled server would go on at the present load. */
double sdla_server_remaining_ps(const sdla_server *server, const sdla_job *job, int64_t now_ps);

/* Asks to hear of a running job's end, through the server's alarm. */
void sdla_server_await(sdla_server *server, sdla_job *job, sdla_agenda *agenda);
/* When the alarm rings: returns the list of awaited jobs that have ended, and arms it again for the others. */
sdla_job *sdla_server_collect(sdla_server *server, sdla_agenda *agenda, int64_t now_ps);
