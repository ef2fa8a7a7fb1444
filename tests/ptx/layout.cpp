// A weak topological order of the basic blocks (Bourdoncle, 1993): strongly connected components in topological order,
// each with its head first and the rest ordered in the same way.

#include <algorithm>
#include <climits>

#include "tests/ptx/passes.hpp"

namespace ptx {
namespace {

bool falls_through(const BasicBlock& block) {
  if (block.empty() || block.back().is_guarded) return true;
  const Flow flow = block.back().flow;
  return flow != Flow::branch && flow != Flow::indexed_branch && flow != Flow::exit;
}

class WeakTopologicalOrder {
 public:
  explicit WeakTopologicalOrder(const std::vector<BasicBlock>& blocks)
      : successors_(blocks.size()), numbers_(blocks.size(), unvisited) {
    // The successor that is visited last is placed first, which keeps most blocks before those they fall into.
    for (int at = 0; at < std::ssize(blocks); ++at) {
      if (!blocks[at].empty()) successors_[at] = blocks[at].back().targets;
      if (falls_through(blocks[at])) successors_[at].push_back(at + 1);
    }
    visit(0);
    std::ranges::reverse(order_);
  }

  /// The blocks that can be reached.
  [[nodiscard]] const std::vector<int>& blocks() const { return order_; }

 private:
  static constexpr int unvisited = 0;
  static constexpr int placed = INT_MAX;

  // Tarjan's search. Returns the least number that the block leads back to.
  int visit(int block) {
    stack_.push_back(block);
    const int number = ++last_number_;
    numbers_[block] = number;
    int least = placed;
    for (const int next : successors_[block]) {
      least = std::min(least, numbers_[next] == unvisited ? visit(next) : numbers_[next]);
    }
    if (least < number) return least;

    for (; stack_.back() != block; stack_.pop_back()) numbers_[stack_.back()] = unvisited;
    stack_.pop_back();
    numbers_[block] = placed;
    for (const int next : successors_[block]) {
      if (numbers_[next] == unvisited) visit(next);
    }
    order_.push_back(block);
    return placed;
  }

  std::vector<std::vector<int>> successors_;
  std::vector<int> numbers_;
  std::vector<int> stack_;
  std::vector<int> order_;
  int last_number_ = 0;
};

Instruction jump_to(int block) {
  Instruction jump;
  jump.flow = Flow::branch;
  jump.is_counted = false;
  jump.targets = {block};
  return jump;
}

}  // namespace

std::vector<Instruction> lay_out(std::vector<BasicBlock> blocks) {
  const std::vector<int> order = WeakTopologicalOrder(blocks).blocks();
  std::vector<Instruction> instructions;
  std::vector<int> starts(blocks.size());
  for (std::size_t at = 0; at < order.size(); ++at) {
    BasicBlock& block = blocks[order[at]];
    const int following = order[at] + 1;
    const bool is_next = at + 1 < order.size() && order[at + 1] == following;
    if (falls_through(block) && !is_next) block.push_back(jump_to(following));
    starts[order[at]] = static_cast<int>(instructions.size());
    std::ranges::move(block, std::back_inserter(instructions));
  }
  for (Instruction& instruction : instructions) {
    for (int& target : instruction.targets) target = starts[target];
  }
  return instructions;
}

}  // namespace ptx
