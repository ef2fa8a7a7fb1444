// Runs a block's threads as fibers that yield at barriers and warp operations. ThreadSanitizer sees each fiber as a
// thread, ordered only by barriers, so a missing one is a race whatever order the fibers happen to run in.

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <boost/context/detail/fcontext.hpp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>

#include "emulator.hpp"
#include "sanitizers.hpp"

extern "C" __attribute__((weak)) char emulated_shared_begin[], emulated_shared_end[];

namespace emulator {

Position position;

namespace {

namespace fibers = boost::context::detail;

constexpr unsigned warp_size = 32;
constexpr unsigned most_threads = 1024;
constexpr std::size_t stack_bytes = std::size_t{128} << 10;

// A stack with the names that the sanitizers know it by.
struct Fiber {
  fibers::fcontext_t resume_at = nullptr;
  const void* stack = nullptr;
  std::size_t stack_size = 0;
  void* race_identity = nullptr;
};

enum class Status { ready, at_block_barrier, at_warp_operation, finished };

struct Thread {
  Fiber fiber;
  uint3 index{};
  Status status = Status::finished;
  int line = 0;
  WarpOperation operation{};
  unsigned mask = 0;
  unsigned source_lane = 0;
  std::uint64_t offered = 0;
  std::uint64_t received = 0;
};

// Addresses on which threads release and acquire. Successive meetings alternate between two, so that a thread which
// has run on to the next one does not order its later writes before the slower threads.
struct MeetingPoint {
  std::array<std::uint64_t, 2> addresses{};
  unsigned meetings = 0;

  void* current() { return &addresses[meetings % 2]; }
};

std::array<Thread, most_threads> pool;
Thread* running = nullptr;
Fiber scheduler;
const std::function<void()>* current_kernel = nullptr;
MeetingPoint block_start, block_end, block_barrier;
std::array<MeetingPoint, most_threads / warp_size> warp_barriers;
alignas(256) std::array<char, (48 << 10) + 256> dynamic_shared_bytes;

// Comes back when another fiber switches to this one.
void switch_to(Fiber& next) {
  void* fake_stack = nullptr;
  if_linked(__sanitizer_start_switch_fiber, &fake_stack, next.stack, next.stack_size);
  if_linked(__tsan_switch_to_fiber, next.race_identity, __tsan_switch_to_fiber_no_sync);
  next.resume_at = fibers::jump_fcontext(next.resume_at, nullptr).fctx;
  if_linked(__sanitizer_finish_switch_fiber, fake_stack, &next.stack, &next.stack_size);
}

void suspend(Status status) {
  running->status = status;
  switch_to(scheduler);
}

// Fibers are reused from block to block, and never return.
void thread_main(fibers::transfer_t from) {
  scheduler.resume_at = from.fctx;
  if_linked(__sanitizer_finish_switch_fiber, nullptr, &scheduler.stack, &scheduler.stack_size);
  for (;;) {
    if_linked(__tsan_acquire, block_start.current());
    (*current_kernel)();
    if_linked(__tsan_release, block_end.current());
    suspend(Status::finished);
  }
}

Fiber make_fiber(std::size_t number) {
  constexpr std::size_t guard = 4096;
  auto* stack =
      static_cast<char*>(mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (stack == MAP_FAILED || mprotect(stack, guard, PROT_NONE) != 0) fail("no memory for a thread's stack");
  const std::size_t stagger = number % 64 * 64;  // Otherwise every stack's top falls in one cache set.
  return {fibers::make_fcontext(stack + stack_bytes - stagger, stack_bytes - guard - stagger, thread_main), stack,
          stack_bytes, if_linked(__tsan_create_fiber, 0U)};
}

void resume(Thread& thread) {
  const auto number = static_cast<std::size_t>(&thread - pool.data());
  if (thread.fiber.resume_at == nullptr) thread.fiber = make_fiber(number);
  running = &thread;
  position.thread = thread.index;
  position.lane = number % warp_size;
  switch_to(thread.fiber);
  running = nullptr;
}

[[noreturn]] void fail_at(const Thread& thread, const char* cause) {
  std::fprintf(stderr, "in block %u, thread %td, near line %d:\n", position.block.x, &thread - pool.data(),
               thread.line);
  fail(cause);
}

bool in_mask(unsigned mask, std::size_t lane) { return (mask >> lane & 1U) != 0; }

// Completes the operation at which `caller` waits, if every lane that it names has reached it.
bool complete_warp_operation(std::span<Thread> warp, const Thread& caller) {
  const unsigned mask = caller.mask;
  std::uint64_t votes = 0;
  for (std::size_t lane = 0; lane < warp_size; ++lane) {
    if (!in_mask(mask, lane)) continue;
    if (lane >= warp.size() || warp[lane].status == Status::finished)
      fail_at(caller, "a warp operation names a lane that has exited");
    const Thread& other = warp[lane];
    if (other.status != Status::at_warp_operation || other.mask != mask || other.line != caller.line) return false;
    votes |= (other.offered & 1) << lane;
  }
  for (std::size_t lane = 0; lane < warp.size(); ++lane) {
    if (!in_mask(mask, lane)) continue;
    Thread& thread = warp[lane];
    const bool shuffles = thread.operation == WarpOperation::shuffle;
    if (shuffles && !in_mask(mask, thread.source_lane)) fail_at(thread, "a shuffle reads a lane outside its mask");
    thread.received = shuffles ? warp[thread.source_lane].offered : votes;
    thread.status = Status::ready;
  }
  return true;
}

// Runs a warp until each lane has finished or waits for the block.
void run_warp(std::span<Thread> warp, MeetingPoint& barrier) {
  for (bool moved = true; moved;) {
    for (Thread& thread : warp) {
      if (thread.status == Status::ready) resume(thread);
    }
    moved = false;
    for (const Thread& thread : warp) {
      if (thread.status != Status::at_warp_operation || !complete_warp_operation(warp, thread)) continue;
      moved = true;
      if (thread.operation == WarpOperation::barrier) ++barrier.meetings;
    }
  }
  for (const Thread& thread : warp) {
    if (thread.status == Status::at_warp_operation) fail_at(thread, "some lanes never reach a warp operation");
  }
}

void run_block(std::span<Thread> threads) {
  for (;;) {
    for (Thread& thread : threads) thread.status = Status::ready;
    for (std::size_t first = 0; first < threads.size(); first += warp_size) {
      run_warp(threads.subspan(first, std::min<std::size_t>(warp_size, threads.size() - first)),
               warp_barriers[first / warp_size]);
    }
    if (std::ranges::all_of(threads, [](const Thread& thread) { return thread.status == Status::finished; })) return;
    for (const Thread& thread : threads) {
      if (thread.status == Status::finished || thread.line != threads.front().line) {
        fail_at(thread, "some threads never reach a __syncthreads");
      }
    }
    ++block_barrier.meetings;
  }
}

void spoil_shared_memory(std::size_t dynamic_bytes) {
  const auto fill = static_cast<char>(fill_byte());
  std::memset(dynamic_shared_bytes.data(), fill, dynamic_bytes);
  // Byte by byte, stepping over the red zones that AddressSanitizer puts between variables.
  for (volatile char* at = emulated_shared_begin; at < emulated_shared_end; ++at) {
    if (if_linked(__asan_address_is_poisoned, at) == 0) *at = fill;
  }
}

uint3 unflatten(std::uint64_t index, dim3 size) {
  return {static_cast<unsigned>(index % size.x), static_cast<unsigned>(index / size.x % size.y),
          static_cast<unsigned>(index / size.x / size.y)};
}

}  // namespace

void fail(const char* cause) {
  std::fprintf(stderr, "emulator: %s\n", cause);
  std::abort();
}

void* dynamic_shared() { return dynamic_shared_bytes.data(); }

void meet_block(int line) {
  void* address = block_barrier.current();
  running->line = line;
  if_linked(__tsan_release, address);
  suspend(Status::at_block_barrier);
  if_linked(__tsan_acquire, address);
}

std::uint64_t meet_warp(WarpOperation operation, unsigned mask, std::uint64_t value, unsigned source_lane, int line) {
  Thread& thread = *running;
  thread.line = line;
  if (!in_mask(mask, position.lane)) fail_at(thread, "a lane calls a warp operation whose mask leaves it out");
  thread.operation = operation;
  thread.mask = mask;
  thread.offered = value;
  thread.source_lane = source_lane % warp_size;
  // Shuffles and votes do not order memory.
  void* address = warp_barriers[static_cast<std::size_t>(&thread - pool.data()) / warp_size].current();
  if (operation == WarpOperation::barrier) if_linked(__tsan_release, address);
  suspend(Status::at_warp_operation);
  if (operation == WarpOperation::barrier) if_linked(__tsan_acquire, address);
  return thread.received;
}

void run_grid(dim3 blocks, dim3 threads, std::size_t shared_bytes, const std::function<void()>& kernel) {
  const DeviceAccess access;
  const std::span<Thread> block(pool.data(), std::size_t{threads.x} * threads.y * threads.z);
  for (std::size_t i = 0; i < block.size(); ++i) block[i].index = unflatten(i, threads);
  position.block_size = threads;
  position.grid_size = blocks;
  current_kernel = &kernel;
  scheduler.race_identity = if_linked(__tsan_get_current_fiber);
  if_linked(__asan_poison_memory_region, dynamic_shared_bytes.data(), dynamic_shared_bytes.size());
  if_linked(__asan_unpoison_memory_region, dynamic_shared_bytes.data(), shared_bytes);

  // Last block first, so that a kernel which counts on the order of its blocks goes wrong.
  for (std::uint64_t left = std::uint64_t{blocks.x} * blocks.y * blocks.z; left > 0; --left) {
    position.block = unflatten(left - 1, blocks);
    spoil_shared_memory(shared_bytes);
    if_linked(__tsan_release, block_start.current());
    run_block(block);
    if_linked(__tsan_acquire, block_end.current());
  }
}

}  // namespace emulator
