// Writes an R-MAT edge list of any size to standard output, in little memory.

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>

#include "bench/graphs.hpp"

int main(int argc, char** argv) {
  using incerta::Index;
  using incerta::bench::Rmat;
  const int scale = argc == 2 ? static_cast<int>(std::strtol(argv[1], nullptr, 10)) : 0;
  if (scale < 8 || scale > 30) {
    std::fputs("usage: incerta-rmat SCALE   writes 16 * 2^SCALE edges, for a SCALE from 8 to 30\n", stderr);
    return 2;
  }
  constexpr Index batch = 4096;
  const Rmat generator(scale);
  const Index edges = Rmat::edges_per_node << scale;
  std::printf("# Nodes: %ld Edges: %ld\n", 1L << scale, edges);
  for (Index first = 0; first < edges; first += batch) {
    Rmat::Edge pairs[batch];
    generator.generate(first, pairs);
    char text[24 * batch];
    char* end = text;
    for (const auto& [source, target] : pairs) {
      end = std::to_chars(end, end + 10, source).ptr;
      *end++ = '\t';
      end = std::to_chars(end, end + 10, target).ptr;
      *end++ = '\n';
    }
    std::fwrite(text, 1, end - text, stdout);
  }
  return std::fflush(stdout) == 0 && std::ferror(stdout) == 0 ? 0 : 1;
}
