#include <algorithm>
#include <chrono>
#include <cmath>
#include <exception>
#include <fastsc/core/parallel.hpp>
#include <fstream>
#include <limits>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <vector>

#include "linalg/blas_threads.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif
#ifndef _WIN32
#include <pthread.h>
#endif

namespace fastsc {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kMonitorInterval = std::chrono::milliseconds(100);

struct ThreadState {
  int threads = 0;
  const Monitor* monitor = nullptr;
  const Stage* stage = nullptr;
  const std::atomic<bool>* team_failed = nullptr;  // Set while running a task of a team.
  Clock::time_point last_report;
};
thread_local ThreadState state;

// OpenMP's threads do not survive a fork, and a child that waited for them would hang.
bool in_forked_child = false;
#ifndef _WIN32
[[maybe_unused]] const int fork_hook =
    pthread_atfork(nullptr, nullptr, [] { in_forked_child = true; });
#endif

/// Unwinds a task whose team has already failed; the team's first exception is the one rethrown.
struct TeamFailed : std::exception {};

/// The container's CPU limit in cores, from cgroup v2 or v1. No limit reads as "max" or -1.
int cpu_quota() {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::numeric_limits<int>::max();
  return static_cast<int>(std::ceil(quota / period));
}

/// Runs `work`, which does not throw, on this thread and on up to `threads - 1` others.
void run_team(int threads, const std::function<void()>& work) {
#ifdef _OPENMP
  // The team keeps its size even for few tasks: OpenMP ends and restarts threads when it changes.
#pragma omp parallel num_threads(threads)
  work();
#else
  std::vector<std::thread> others;
  others.reserve(threads);
  try {
    while (std::ssize(others) + 1 < threads) others.emplace_back(work);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
  }
  work();
  for (std::thread& other : others) other.join();
#endif
}

}  // namespace

ExecutionScope::ExecutionScope(int threads, Monitor monitor)
    : monitor_(std::move(monitor)), outer_threads_(state.threads), outer_monitor_(state.monitor) {
  if (threads < 0) throw std::invalid_argument("the number of threads must not be negative");
  if (threads > 0) state.threads = threads;
  if (monitor_) {
    state.monitor = &monitor_;
    state.last_report = {};
  }
}

ExecutionScope::~ExecutionScope() {
  state.threads = outer_threads_;
  state.monitor = outer_monitor_;
}

Stage::Stage(std::string_view name, Index total) : name_(name), total_(total) {
  if (state.stage == nullptr && state.team_failed == nullptr) state.stage = this;
}

Stage::~Stage() {
  if (state.stage == this) state.stage = nullptr;
}

int usable_cores() {
  static const int quota = cpu_quota();
#ifdef _OPENMP
  return std::min({omp_get_max_threads(), omp_get_num_procs(), quota});
#else
  static const int cores = static_cast<int>(std::thread::hardware_concurrency());
  return std::clamp(cores, 1, quota);
#endif
}

int thread_count() {
  if (in_forked_child || state.team_failed != nullptr) return 1;
  return state.threads > 0 ? state.threads : usable_cores();
}

void checkpoint() {
  if (state.team_failed != nullptr && state.team_failed->load()) throw TeamFailed();
  if (state.monitor == nullptr) return;
  const auto now = Clock::now();
  if (now - state.last_report < kMonitorInterval) return;
  state.last_report = now;
  (*state.monitor)(state.stage != nullptr ? state.stage->progress() : Progress{});
}

void parallel_for(Index tasks, const std::function<void(Index, int)>& body) {
  const SerialBlas serial_blas;
  const int threads = tasks > 1 ? thread_count() : 1;
  if (threads == 1) {
    for (Index task = 0; task < tasks; ++task) {
      checkpoint();
      body(task, 0);
    }
    return;
  }

  std::atomic<Index> next_task = 0;
  std::atomic<int> next_worker = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  run_team(threads, [&] {
    const int worker = next_worker++;
    state.team_failed = &failed;
    try {
      for (Index task = next_task++; task < tasks; task = next_task++) {
        checkpoint();
        body(task, worker);
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
    state.team_failed = nullptr;
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace fastsc
