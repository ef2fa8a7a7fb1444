#include "kernels/core/parallel.hpp"

#include <gmock/gmock.h>
#include <omp.h>

#include <atomic>
#include <stdexcept>
#include <vector>

namespace incerta {
namespace {

using std::chrono::milliseconds;

class Ledger : public testing::Test {
 protected:
  void run_loop(int elapsed, int work) {
    ledger.enter(now, now + milliseconds(elapsed), milliseconds(work));
    now += milliseconds(elapsed);
  }

  ThreadLedger ledger;
  ThreadLedger::Clock::time_point now{std::chrono::hours(1)};
};

TEST_F(Ledger, RareStallsAmongGainsKeepTheThreads) {
  for (int round = 0; round < 100; ++round) {
    run_loop(15, 0);
    ASSERT_FALSE(ledger.works_alone(now));
    run_loop(20, 40);
  }
}

TEST_F(Ledger, WhereEveryLoopStallsLittleTimeGoesOnTrying) {
  run_loop(1000, 64'000);
  int stalls = 0;
  for (const auto end = now + milliseconds(10'000); now < end; now += milliseconds(1)) {
    if (!ledger.works_alone(now)) run_loop(4, 0), ++stalls;
  }
  EXPECT_GT(stalls, 20);
  EXPECT_LT(stalls * 4, 1000);
}

TEST_F(Ledger, WakingTheThreadsIsNoReasonToLeaveThemAgain) {
  run_loop(100, 0);
  now += milliseconds(500);
  ledger.enter(now - std::chrono::microseconds(100), now, {});
  EXPECT_FALSE(ledger.works_alone(now));
}

TEST_F(Ledger, ThreadsAreBackSoonAfterTheProcessWasStopped) {
  run_loop(3'600'000, 0);
  EXPECT_TRUE(ledger.works_alone(now));
  EXPECT_FALSE(ledger.works_alone(now + milliseconds(500)));
}

ThreadLedger alone() {
  ThreadLedger ledger;
  const auto start = ThreadLedger::Clock::now();
  ledger.enter(start, start + std::chrono::hours(1), {});
  return ledger;
}

TEST(Loops, EachTaskRunsOnceAndNoWorkerTwiceAtATimeWheneverTheThreadsComeBack) {
  for (const Index last_alone : {0, 1, 2, 100, 4997, 4998, 4999}) {
    ThreadLedger ledger = alone();
    std::vector<int> runs(5000);
    std::atomic<int> busy[3] = {};
    run_on_threads(ledger, 3, std::ssize(runs), [&](Index task, int worker) {
      EXPECT_EQ(omp_get_level(), task > last_alone && last_alone < 4998 ? 1 : 0);
      if (task == last_alone) ledger = {};
      runs[task] += ++busy[worker];
      --busy[worker];
    });
    EXPECT_THAT(runs, testing::Each(1)) << last_alone;
  }
}

TEST(Loops, AloneEveryWorkerStillGetsATaskAndTheFirstFailureIsThrown) {
  ThreadLedger ledger = alone();
  std::vector<int> workers;
  const auto body = [&](Index task, int worker) {
    if (task >= 3) throw std::runtime_error(std::to_string(task));
    workers.push_back(worker);
  };
  EXPECT_THAT([&] { run_on_threads(ledger, 3, 9, body); }, testing::ThrowsMessage<std::runtime_error>("3"));
  EXPECT_THAT(workers, testing::ElementsAre(0, 1, 2));
}

}  // namespace
}  // namespace incerta
