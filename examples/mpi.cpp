// PageRank of a ring with shortcuts, of which each rank makes only its own edges: mpirun -n 4 incerta-example-mpi

#include <cstdio>
#include <incerta/incerta.hpp>
#include <incerta/mpi.hpp>
#include <numeric>

void rank_a_ring(incerta::MpiCommunicator& world) {
  constexpr incerta::Index nodes = 1000;
  std::vector<incerta::Index> sources;
  std::vector<incerta::Index> targets;
  for (incerta::Index node = world.rank(); node < nodes; node += world.size()) {
    sources.insert(sources.end(), {node, node});
    targets.insert(targets.end(), {(node + 1) % nodes, node / 2});
  }

  incerta::Context ctx = world.context();
  const auto graph = incerta::Graph::from_shares(ctx, world, incerta::view(sources), incerta::view(targets));
  const incerta::Array<double> ranks(ctx, {graph.nodes()});
  incerta::pagerank(ctx, graph, ranks);
  const std::vector<double> own = incerta::download(ctx, ranks);
  const double total = world.sum(std::reduce(own.begin(), own.end()));
  std::printf("rank %d has %ld nodes from %ld on; all scores sum to %.4f\n", world.rank(), graph.nodes(),
              graph.first_node(), total);
}

int main(int argc, char** argv) {
  int provided = 0;
  int status = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  try {
    incerta::MpiCommunicator world(MPI_COMM_WORLD);
    world.together([&] { rank_a_ring(world); });
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    status = 1;
  }
  MPI_Finalize();
  return status;
}
