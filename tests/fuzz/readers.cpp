// libFuzzer's targets, of which INCERTA_FUZZ_READER names one. A reader may refuse its input, and do nothing worse.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include "host/io/cell_values.hpp"
#include "host/io/chain_file.hpp"
#include "host/io/column.hpp"
#include "host/io/column_kind.hpp"
#include "host/io/configuration_file.hpp"
#include "host/io/documents.hpp"
#include "host/io/formula.hpp"
#include "host/io/graph_file.hpp"
#include "host/io/knapsack_file.hpp"
#include "host/io/loss_table.hpp"
#include "host/io/market_file.hpp"
#include "host/io/model_file.hpp"
#include "host/io/node_tables.hpp"
#include "host/io/npy_file.hpp"
#include "host/io/pla_file.hpp"
#include "host/io/sequences.hpp"
#include "incerta/incerta.hpp"

namespace incerta::io {
namespace {

struct Sample {
  std::string text;
  std::string path;
  Context& ctx;
  Reading reading;
};

void try_fuzzy(const Sample& sample) {
  const FuzzySystem system(sample.ctx, parse_fuzzy_model(sample.text));
  const std::vector<double> row(system.model().inputs.size(), 0.5);
  std::vector<double> results(system.model().outputs.size());
  system.evaluate(sample.ctx, view(row, {1, std::ssize(row)}), view(results, {1, std::ssize(results)}));
  static_cast<void>(system.explain(row));
}

void try_certainty(const Sample& sample) {
  const std::vector<std::string> names = names_in_rules(sample.text);
  static_cast<void>(CertaintyRules(sample.ctx, sample.text, names).explain(std::vector(names.size(), 0.5)));
}

void try_table(const Sample& sample) {
  const DataTable table(sample.path, {"y"}, Header::unstated, sample.reading);
  for (Index column = 0; column < table.columns(); ++column) {
    kind_of_column(table, column);
    numbers_in(table, column, decimal_mark_of(table, column));
  }
}

void try_configuration(const Sample& sample) {
  const TruthTable table(2, 1);
  CircuitOptions options{.evaluations = 3};
  read_configuration(sample.path, table, options);
  evolve_circuit(sample.ctx, table, options);
}

void try_graph(const Sample& sample) {
  const StoredGraph stored = open_graph_file(sample.path, 1);
  Graph::from_arrays(sample.ctx, stored.arrays);
}

void try_formula(const Sample& sample) {
  double values[] = {1, 2};
  Formula(violation_formula(sample.text, 0.1), {"x", "y"}, values)();
}

const std::map<std::string, void (*)(const Sample&)> readers{
    {"certainty", try_certainty},
    {"chain", [](const Sample& s) { read_chain(s.path, Header::unstated, false, s.reading); }},
    {"checkpoint", [](const Sample& s) { Population<double>::load(s.ctx, s.path); }},
    {"column", [](const Sample& s) { read_column(s.path, 3, "weight", "draw"); }},
    {"configuration", try_configuration},
    {"documents", [](const Sample& s) { for_each_document(s.path, [](const Document& /*document*/) {}); }},
    {"edges", [](const Sample& s) { read_edges({s.path}, {}, s.reading); }},
    {"formula", try_formula},
    {"fuzzy", try_fuzzy},
    {"graph", try_graph},
    {"knapsack",
     [](const Sample& s) {
       read_knapsack(s.path, {{"5"}, "", {}}, s.reading);
     }},
    {"loss", [](const Sample& s) { read_loss_table(s.path, s.reading); }},
    {"market", [](const Sample& s) { read_market(s.path, {}, s.reading); }},
    {"model", [](const Sample& s) { read_model_file(s.path); }},
    {"npy", [](const Sample& s) { static_cast<void>(NpyFile(s.path).read_all()); }},
    {"pla", [](const Sample& s) { read_pla(s.path); }},
    {"seeds", [](const Sample& s) { read_node_weights(s.path, NodeIds::counting_from_one(9), false, "a node"); }},
    {"sequences", [](const Sample& s) { read_sequences(s.path, {}); }},
    {"table", try_table}};

}  // namespace
}  // namespace incerta::io

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t count) {
  using namespace incerta;
  static const auto reader = io::readers.at(std::getenv("INCERTA_FUZZ_READER"));
  static const int file = memfd_create("sample", 0);
  static Context ctx = Context::cpu({.threads = 1});
  static Communicator alone;
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes, count, 0) != static_cast<ssize_t>(count)) std::abort();
  try {
    reader({{bytes, count},
            "/proc/self/fd/" + std::to_string(file),
            ctx,
            {1, [](double /*share*/) {}, [](std::string_view /*notice*/) {}, &alone}});
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
