#pragma once

#include <algorithm>
#include <atomic>
#include <fastsc/core/index.hpp>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

namespace fastsc {

struct Progress {
  std::string_view stage;  ///< Empty between stages.
  Index done = 0;
  Index total = 0;
};

/// Called about ten times a second on the thread that entered the library. Throw to cancel.
using Monitor = std::function<void(const Progress&)>;

/// While it lives, calls from this thread use `threads` threads and report to `monitor`.
/// Zero threads or an empty monitor keep the enclosing scope's.
class ExecutionScope {
 public:
  explicit ExecutionScope(int threads, Monitor monitor = {});
  ~ExecutionScope();
  ExecutionScope(const ExecutionScope&) = delete;
  ExecutionScope& operator=(const ExecutionScope&) = delete;

 private:
  Monitor monitor_;
  int outer_threads_;
  const Monitor* outer_monitor_;
};

/// A named piece of work whose progress the monitor sees. Of nested stages it sees the outermost.
class Stage {
 public:
  Stage(std::string_view name, Index total);
  ~Stage();
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  /// Safe from any thread.
  void advance(Index steps = 1) { done_.fetch_add(steps, std::memory_order_relaxed); }
  [[nodiscard]] Progress progress() const { return {name_, done_.load(), total_}; }

 private:
  std::string_view name_;
  Index total_;
  std::atomic<Index> done_ = 0;
};

/// Cores that this process may use, given its affinity mask, CPU quota and OMP_NUM_THREADS.
int usable_cores();

/// Threads that a `parallel_for` started here would get: 1 inside a task or in a forked child.
int thread_count();

/// Lets the monitor run, and throws if the work was cancelled. Long serial loops call it.
void checkpoint();

/// Runs `body(task, worker)` for each task in [0, tasks), with `worker` below `thread_count()`.
/// The first exception stops the remaining tasks and is rethrown.
void parallel_for(Index tasks, const std::function<void(Index task, int worker)>& body);

struct Tile {
  Index index;
  Index begin;
  Index end;
  int worker;
  [[nodiscard]] Index size() const { return end - begin; }
};

/// Runs `body(tile)` over [0, count) cut every `tile_size`. The cuts do not depend on the number of
/// threads, so sums kept per tile and added in order do not either.
template <class Body>
void for_each_tile(Index count, Index tile_size, const Body& body) {
  parallel_for(ceil_div(count, tile_size), [&](Index task, int worker) {
    body(Tile{task, task * tile_size, std::min(count, (task + 1) * tile_size), worker});
  });
}

/// Items per tile that make a tile worth a thread, when each costs about `operations`.
constexpr Index tile_size_for(Index operations) {
  return std::max<Index>(1, (Index{1} << 16) / std::max<Index>(1, operations));
}

/// One workspace for each worker of a `parallel_for`, built when that worker first asks.
template <class Workspace>
class PerWorker {
 public:
  template <class... Args>
  Workspace& get(int worker, Args&&... args) {
    auto& slot = slots_[worker].workspace;
    return slot ? *slot : slot.emplace(std::forward<Args>(args)...);
  }

 private:
  struct alignas(64) Slot {  // A cache line each, or workers would fight over their counters.
    std::optional<Workspace> workspace;
  };
  std::vector<Slot> slots_ = std::vector<Slot>(thread_count());
};

}  // namespace fastsc
