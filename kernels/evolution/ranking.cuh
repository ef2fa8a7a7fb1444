#pragma once

// Finds each island's best on a GPU without a sort. A small island counts who beats whom. A large one first finds the
// least key that it keeps, by a radix select that skips the bits in which all keys agree.

#include <cub/block/block_scan.cuh>

#include "kernels/core/cuda/grid_team.cuh"
#include "kernels/evolution/genome.hpp"
#include "kernels/evolution/survival.hpp"

namespace incerta::inline evolution {

class GridRanker {
 public:
  /// The most members of an island that are ranked by counting.
  static constexpr Index most_counted = 1024;

  /// Takes the working memory for rankings of this pool, or of one of its generations.
  GridRanker(Scratch::Frame& frame, const Pool& pool, const GridTeam& team) {
    if (pool.generations() * pool.islands.size(0) <= most_counted) return;
    const Index islands = pool.islands.count;
    parts_ = static_cast<int>(ceil_div(team.blocks(), islands));
    thresholds_ = frame.take<Threshold>(islands);
    histograms_ = frame.take<unsigned>(islands * buckets);
    kept_in_part_ = frame.take<int>(islands * parts_);
    kept_ = frame.take<Index>(pool.islands.individuals);
  }

  __device__ void operator()(GridTeam& team, const Ranking& ranking) const {
    const Pool& pool = ranking.pool;
    if (ranking.count == 1 && ranking.from == Ranking::From::best) {
      const Candidate fittest = team.sum(pool.size(), [&](Index at) { return Candidate{pool.key(at), at}; });
      if (team.leads()) ranking.ranked[0] = fittest.individual;
      return team.sync();
    }
    const bool is_large = pool.generations() * pool.islands.size(0) > most_counted;
    if (is_large) {
      const Order varying = find_thresholds(team, ranking);
      const bool keeps_few = ranking.wanted_of(0) <= most_counted;
      compact(team, ranking, varying, keeps_few ? kept_ : ranking.ranked);
      if (!keeps_few) return;
    }
    place_by_counting(team, ranking, is_large ? kept_ : nullptr);
  }

 private:
  /// A member's key and then its number, as one integer that is greatest for the first of the ranking.
  using Order = __uint128_t;
  static constexpr int digit_bits = 8;
  static constexpr int buckets = 1 << digit_bits;

  /// The digits so far of the least order that an island keeps, and how many of the members with those it still needs.
  /// It needs 0 once it keeps them all.
  struct Threshold {
    Order digits;
    Index needed;
  };

  struct DifferingBits {
    FitnessKey bits;
    __device__ friend DifferingBits operator+(DifferingBits a, DifferingBits b) { return {a.bits | b.bits}; }
  };

  __device__ static Order order_of(const Ranking& ranking, Index at) {
    const FitnessKey flip = ranking.from == Ranking::From::best ? 0 : ~FitnessKey{0};
    return Order{ranking.pool.key(at) ^ flip} << 32 | static_cast<std::uint32_t>(~static_cast<FitnessKey>(at) ^ flip);
  }

  // Ranks the members in `listed` [count], or else the whole pool. A warp's lanes are split evenly among neighbouring
  // members, which are on neighbouring islands, so together they read a contiguous run of rivals.
  __device__ static void place_by_counting(const GridTeam& team, const Ranking& ranking, const Index* listed) {
    const Pool& pool = ranking.pool;
    const Islands islands = pool.islands;
    int lanes = warp_lanes;
    while (lanes > 1 && lanes * islands.count > warp_lanes) lanes /= 2;
    const LaneGroup group(lanes);
    const Index members = listed != nullptr ? ranking.count : pool.size();
    const Index length = listed != nullptr ? ranking.count : islands.individuals;
    const auto member = [&](Index i) { return listed != nullptr ? listed[i] : i; };
    team.each_by_warp(ceil_div(members * lanes, warp_lanes), [&](Index warp) {
      const Index i = (warp * warp_lanes + block_thread() % warp_lanes) / lanes;
      const Index at = member(smaller(i, members - 1));
      const std::uint32_t island = islands.of(pool.row_of(at));
      const Order own = order_of(ranking, at);
      int place = 0;
      for (Index offset = 0; offset < members; offset += length) {
#pragma unroll 2
        for (Index rival = islands.member(island, group.member()); rival < length; rival += lanes * islands.count)
          place += order_of(ranking, member(offset + rival)) > own ? 1 : 0;
      }
      place = group.reduce(place);
      const Index target = Index{place} * islands.count + island;
      if (i < members && group.member() == 0 && target < ranking.count) ranking.ranked[target] = at;
    });
    team.sync();
  }

  // Calls `body(island, item, places)` on a whole block for each part of each island.
  template <class Body>
  __device__ void each_part(const GridTeam& team, const Pool& pool, const Body& body) const {
    for (Index item = blockIdx.x; item < Index{pool.islands.count} * parts_; item += team.blocks()) {
      const auto island = static_cast<std::uint32_t>(item / parts_);
      const Index size = pool.generations() * pool.islands.size(island);
      body(island, item, piece_of(size, round_up(ceil_div(size, parts_), warp_lanes), item % parts_));
    }
  }

  __device__ static int leading_bit(Order bits) {
    const auto high = static_cast<std::uint64_t>(bits >> 64);
    return high != 0 ? 64 + highest_bit(high) : highest_bit(static_cast<std::uint64_t>(bits));
  }

  // Returns the bits of an order that the thresholds are about.
  __device__ Order find_thresholds(GridTeam& team, const Ranking& ranking) const {
    const Pool& pool = ranking.pool;
    const Index islands = pool.islands.count;
    team.each(islands, [&](Index island) { thresholds_[island] = {0, ranking.wanted_of(island)}; });
    team.each(islands * buckets, [&](Index i) { histograms_[i] = 0; });
    const FitnessKey any = pool.key(0);
    const FitnessKey differing =
        team.sum(pool.size(), [&](Index at) { return DifferingBits{pool.key(at) ^ any}; }).bits;
    const Order varying = Order{differing} << 32 | low_bits(highest_bit(pool.size() - 1) + 1);
    for (Order left = varying;;) {
      const int shift = larger(leading_bit(left) + 1 - digit_bits, 0);
      count_digits(team, ranking, varying & ~left, left, shift);
      const Index unsettled = team.sum(islands * warp_lanes, [&](Index i) { return narrow(i / warp_lanes, shift); });
      if (unsettled == 0) return varying;
      left &= (Order{1} << shift) - 1;
    }
  }

  // Adds to each island's histogram the next digit of the members that match its threshold in the `settled` bits.
  __device__ void count_digits(const GridTeam& team, const Ranking& ranking, Order settled, Order left,
                               int shift) const {
    __shared__ unsigned counts[buckets];
    each_part(team, ranking.pool, [&](std::uint32_t island, Index /*item*/, Range places) {
      const Threshold threshold = thresholds_[island];
      if (threshold.needed == 0) return;
      if (block_thread() < buckets) counts[block_thread()] = 0;
      __syncthreads();
#pragma unroll 1
      for (Index place = places.first + block_thread(); place < places.end(); place += GridTeam::block_threads) {
        const Order order = order_of(ranking, ranking.pool.member(island, place));
        if ((order & settled) == threshold.digits)
          atomicAdd(&counts[static_cast<unsigned>((order & left) >> shift)], 1);
      }
      __syncthreads();
      if (block_thread() < buckets && counts[block_thread()] > 0)
        atomicAdd(&histograms_[island * buckets + block_thread()], counts[block_thread()]);
    });
    team.sync();
  }

  // A warp appends to an island's threshold the digit at which its histogram, from the top, reaches what is needed, and
  // clears the histogram. One lane returns 1 if that is not yet the whole threshold.
  __device__ Index narrow(Index island, int shift) const {
    const Threshold before = thresholds_[island];
    const int lane = block_thread() % warp_lanes;
    Index unsettled = 0;
    Index above = 0;
#pragma unroll 1
    for (int digit = buckets - 1 - lane; digit >= 0; digit -= warp_lanes) {
      const unsigned own = histograms_[island * buckets + digit];
      histograms_[island * buckets + digit] = 0;
      unsigned through = own;
      for (int distance = 1; distance < warp_lanes; distance *= 2) {
        const unsigned earlier = __shfl_up_sync(whole_warp, through, distance);
        through += lane >= distance ? earlier : 0;
      }
      __syncwarp();
      if (const Index needed = before.needed - above - (through - own); needed > 0 && needed <= own) {
        unsettled = needed < own ? 1 : 0;
        thresholds_[island] = {before.digits | static_cast<Order>(digit) << shift, unsettled * needed};
      }
      above += __shfl_sync(whole_warp, through, warp_lanes - 1);
    }
    return unsettled;
  }

  // Lists the members at or above their island's threshold, in the pool's order.
  __device__ void compact(const GridTeam& team, const Ranking& ranking, Order varying, Index* kept) const {
    using Scan = cub::BlockScan<int, GridTeam::block_threads, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ Scan::TempStorage storage;
    const Pool& pool = ranking.pool;
    const auto is_kept = [&](std::uint32_t island, Index place, Range places) {
      return place < places.end() &&
             (order_of(ranking, pool.member(island, place)) & varying) >= thresholds_[island].digits;
    };
    each_part(team, pool, [&](std::uint32_t island, Index item, Range places) {
      int count = 0;
#pragma unroll 1
      for (Index place = places.first + block_thread(); place < places.end(); place += GridTeam::block_threads)
        count += is_kept(island, place, places) ? 1 : 0;
      count = reduce_block(count);
      if (block_thread() == 0) kept_in_part_[item] = count;
    });
    team.sync();
    each_part(team, pool, [&](std::uint32_t island, Index item, Range places) {
      int earlier = 0;
      for (Index part = Index{island} * parts_ + block_thread(); part < item; part += GridTeam::block_threads)
        earlier += kept_in_part_[part];
      earlier = reduce_block(earlier);
      for (Index first = places.first; first < places.end() && kept_in_part_[item] > 0;
           first += GridTeam::block_threads) {
        const Index place = first + block_thread();
        const bool is_own_kept = is_kept(island, place, places);
        int before = 0;
        int count = 0;
        Scan(storage).ExclusiveSum(is_own_kept ? 1 : 0, before, count);
        if (is_own_kept) kept[pool.islands.member(island, earlier + before)] = pool.member(island, place);
        earlier += count;
        __syncthreads();
      }
    });
    team.sync();
  }

  /// Each island is cut into this many parts, so that all blocks have work.
  int parts_ = 0;
  /// [islands], [islands, buckets], [islands, parts] and [individuals].
  Threshold* thresholds_ = nullptr;
  unsigned* histograms_ = nullptr;
  int* kept_in_part_ = nullptr;
  Index* kept_ = nullptr;
};

}  // namespace incerta::inline evolution
