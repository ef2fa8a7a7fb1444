#include "kernels/core/parallel.hpp"

#include <gmock/gmock.h>

#include <stdexcept>
#include <vector>

#include "kernels/core/thread_ledger.hpp"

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

TEST_F(Ledger, ThreadsAreBackSoonAfterTheProcessWasStopped) {
  run_loop(3'600'000, 0);
  EXPECT_TRUE(ledger.works_alone(now));
  EXPECT_FALSE(ledger.works_alone(now + milliseconds(500)));
}

ThreadLedger alone(ThreadLedger::Clock::duration for_how_long) {
  ThreadLedger ledger;
  const auto end = ThreadLedger::Clock::now() + for_how_long - milliseconds(500);
  ledger.enter(end - std::chrono::seconds(1), end, {});
  return ledger;
}

TEST(Loops, EachTaskRunsOnceWheneverTheThreadsComeBack) {
  for (const int microseconds : {0, 5, 20, 100, 60'000'000}) {
    ThreadLedger ledger = alone(std::chrono::microseconds(microseconds));
    std::vector<int> runs(5000);
    run_on_threads(ledger, 3, std::ssize(runs), [&](Index task, int worker) { runs[task] += worker < 3 ? 1 : 2; });
    EXPECT_THAT(runs, testing::Each(1)) << microseconds;
  }
}

TEST(Loops, AloneEveryWorkerStillGetsATaskAndTheFirstFailureIsThrown) {
  ThreadLedger ledger = alone(std::chrono::minutes(1));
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
