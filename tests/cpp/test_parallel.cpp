#include <chrono>
#include <fastsc/core/parallel.hpp>
#include <thread>

#include "check.hpp"

namespace fastsc::test {
namespace {

TEST(tiles_cover_the_range_once) {
  const ExecutionScope scope(3);
  std::vector<int> visits(1000);
  for_each_tile(1000, 7, [&](Tile tile) {
    CHECK(tile.worker < 3 && thread_count() == 1);
    for (Index i = tile.begin; i < tile.end; ++i) ++visits[i];
  });
  CHECK(visits == std::vector<int>(1000, 1));
}

TEST(an_exception_leaves_the_team) {
  const ExecutionScope scope(3);
  const auto fail_at_40 = [](Index task, int) {
    if (task == 40) throw std::domain_error("task 40");
  };
  CHECK_THROWS(std::domain_error, parallel_for(100, fail_at_40));
  CHECK(thread_count() == 3);
}

TEST(the_monitor_sees_the_outer_stage_and_cancels) {
  std::string seen;
  const ExecutionScope scope(2, [&](const Progress& progress) {
    seen = progress.stage;
    throw std::domain_error("cancelled");
  });
  const Stage outer("outer", 1);
  const Stage inner("inner", 1);
  std::atomic<Index> done = 0;
  const auto work = [&](Index, int) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    ++done;
  };
  CHECK_THROWS(std::domain_error, parallel_for(20000, work));
  CHECK(seen == "outer" && done < 20000);
}

TEST(scopes_nest) {
  const ExecutionScope outer(5);
  {
    const ExecutionScope inner(2);
    const ExecutionScope inheriting(0);
    CHECK(thread_count() == 2);
  }
  CHECK(thread_count() == 5);
}

}  // namespace
}  // namespace fastsc::test
