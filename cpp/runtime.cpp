#include "runtime.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <numeric>
#include <stdexcept>
#include <thread>

namespace fenpde {
namespace {

using Clock = std::chrono::steady_clock;

struct Abandoned {};

struct Team {
  std::atomic<Index> next{0};
  std::atomic<Index> finished{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
};

std::atomic<int> threads{omp_get_max_threads()};
std::atomic<bool> forked{false};
[[maybe_unused]] const int fork_watch = pthread_atfork(nullptr, nullptr, [] { forked = true; });

void (*interrupt_hook)() = nullptr;
thread_local Team* current_team = nullptr;
thread_local bool is_worker = false;

void take_tasks(Team& team, Index count, const std::function<void(Index)>& task) {
  current_team = &team;
  is_worker = omp_get_thread_num() != 0;
  try {
    for (Index i = team.next++; i < count; i = team.next++) {
      checkpoint();
      task(i);
      ++team.finished;
    }
    // Only the calling thread can see an interrupt, so it keeps watch until the others finish.
    while (!is_worker && team.finished < count) {
      checkpoint();
      std::this_thread::yield();
    }
  } catch (...) {
    if (!team.failed.exchange(true)) team.failure = std::current_exception();
  }
  current_team = nullptr;
}

}  // namespace

int thread_count() { return forked ? 1 : threads.load(); }

void set_thread_count(int count) {
  if (count < 1) throw std::invalid_argument("at least one thread is needed");
  threads = count;
}

void set_interrupt_hook(void (*hook)()) { interrupt_hook = hook; }

void checkpoint() {
  if (current_team && current_team->failed) throw Abandoned{};
  if (is_worker || !interrupt_hook) return;
  thread_local Clock::time_point last_poll;
  const auto now = Clock::now();
  if (now - last_poll < std::chrono::milliseconds(100)) return;
  last_poll = now;
  interrupt_hook();
}

void parallel_for(Index count, const std::function<void(Index)>& task, bool worthwhile) {
  const int size = static_cast<int>(std::min<Index>(thread_count(), count));
  if (size < 2 || current_team || !worthwhile) {
    for (Index i = 0; i < count; ++i) {
      checkpoint();
      task(i);
    }
    return;
  }
  Team team;
#pragma omp parallel num_threads(size)
  take_tasks(team, count, task);
  if (team.failure) std::rethrow_exception(team.failure);
}

void share_out(const std::vector<double>& costs, const std::function<void(Index)>& task) {
  std::vector<Index> order(costs.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return costs[a] > costs[b]; });
  const double total = std::accumulate(costs.begin(), costs.end(), 0.0);
  auto next = order.begin();
  while (next != order.end() && costs[*next] > std::max(1e8, 0.62 * total / thread_count()))
    task(*next++);
  parallel_for(order.end() - next, [&](Index i) { task(next[i]); }, total > 1e6);
}

}  // namespace fenpde
