// incerta::io as a program uses it, through its public header alone.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <incerta/io.hpp>

namespace incerta::io {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;

class Library : public testing::Test {
 protected:
  Library() { std::filesystem::create_directories(folder_); }
  ~Library() override { std::filesystem::remove_all(folder_); }

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ / name; }
  [[nodiscard]] std::string file(const std::string& name, const std::string& text) const {
    std::ofstream(path(name)) << text;
    return path(name);
  }
  /// Prices of 2 a unit of size, and 10 more in town, give or take a tenth.
  [[nodiscard]] std::string houses() const {
    std::string text = "size,place,price\n";
    for (int row = 0; row < 60; ++row) {
      const int size = row * 7 % 23;
      const bool in_town = row % 3 == 0;
      const double price = 2 * size + (in_town ? 10 : 0) + 0.1 * std::sin(row * row);
      text += std::to_string(size) + (in_town ? ",town," : ",farm,") + std::to_string(price) + "\n";
    }
    return file("houses.csv", text);
  }

  Context ctx = Context::cpu();

 private:
  std::filesystem::path folder_ = testing::TempDir() + "incerta-io-" + std::to_string(getpid());
};

std::vector<std::string> ids_in_order(const LabelledGraph& graph, const Ranking& ranking) {
  std::vector<std::string> ids;
  ids.reserve(ranking.nodes.size());
  for (const std::int32_t node : ranking.nodes) ids.push_back(graph.ids.spelled(node));
  return ids;
}

Error refusal_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error;
  }
  return {ErrorCode::device_failure, "nothing was thrown"};
}

TEST_F(Library, AFittedModelIsSavedLoadedAndUsedOnColumnsInAnyOrder) {
  const EncodedTable data = read_training_set(houses(), "price");
  const StoredModel fitted = fit_model(ctx, data, {.hidden = {}, .likelihood = Likelihood::constant_noise});
  save_model(fitted, path("houses.model"));
  const StoredModel model = load_model(path("houses.model"));
  EXPECT_EQ(model.posterior.weights, fitted.posterior.weights);
  const SetPrediction got = predict(ctx, model, file("new.csv", "place,size\ntown,5\nfarm,20\n"));
  EXPECT_THAT(got.means, ElementsAre(DoubleNear(20, 0.1), DoubleNear(40, 0.1)));
  EXPECT_EQ(column_importance(ctx, model, data).front().name, "size");

  const ReportInput input = read_report_input(houses(), {.models = {path("houses.model")}});
  EXPECT_THAT(report_html(make_report(ctx, input)), HasSubstr("<svg"));
}

TEST_F(Library, AFrameIsEncodedAsItsFileIs) {
  const std::vector<float> size{1.5, NAN, 4, 8, 2};
  const std::vector<std::int8_t> place{1, 0, -1, 1, 0};
  const std::vector<double> price{3.5, 1, 7, 2, 9};
  const Frame frame{{{"size", view(size)}, {"place", view(place), Words{"town", "farm", "unused"}}}};
  const EncodeOptions options{.missing = Missing::impute};
  const EncodedTable ours = encode_training_set(frame, {"price", view(price)}, options);
  const std::string text = "size,place,price\n1.5,farm,3.5\n,town,1\n4,,7\n8,farm,2\n2,town,9\n";
  const EncodedTable read = read_training_set(file("houses.csv", text), "price", options);
  EXPECT_EQ(ours.predictors, read.predictors);
  EXPECT_EQ(ours.inputs, read.inputs);

  const StoredModel model = model_from_bytes(bytes_of_model(
      fit_model(ctx, ours, NetworkRequest{.hidden = std::vector<Index>()}.spec_for(ours.target), {.draws = 5})));
  const Frame other{{{"place", view(place), Words{"Town", "city"}}, {"size", view(size)}}};
  const TableCases cases = encode_cases(other, model, Missing::impute);
  EXPECT_THAT(cases.novel, ElementsAre(true, false, false, true, false));
  EXPECT_THAT(std::span(cases.inputs[0]).subspan(4, 4), ElementsAre(4, 1, 0, 1));

  const auto refusal = [&](const Frame& bad) { return refusal_of([&] { encode_cases(bad, model, Missing::impute); }); };
  EXPECT_THAT(refusal({{other.columns[1]}}).what(), HasSubstr("has no column \"place\""));
  EXPECT_THAT(refusal({{{"place", view(place), Words{"town"}}, other.columns[1]}}).what(), HasSubstr("not the index"));
  EXPECT_THAT(refusal({{other.columns[0], {"size", view(size).slice(0, 0, 2)}}}).what(), HasSubstr("2 rows, not 5"));
}

TEST_F(Library, CasesServeOnlyTheModelsThatTheyWereReadFor) {
  const auto fit = [&](const std::vector<std::string>& features) {
    const EncodedTable data = read_training_set(houses(), "price", {.features = features});
    return fit_model(ctx, data, {.hidden = {}, .likelihood = Likelihood::constant_noise}, {.draws = 50});
  };
  const Models models = {fit({"place"}), fit({"size", "place"})};
  const std::string table = file("new.csv", "place,size\ntown,5\n");
  const TableCases cases = read_cases(table, models);
  double action = 0;
  decide(ctx, draws_of(models[1], cases), Loss{}, [&](const ResultRows& rows) { action = rows.values(0, 0); });
  EXPECT_NEAR(action, 20, 0.1);

  const ModelSet set = weigh_as_given({"a", "b"});
  EXPECT_EQ(refusal_of([&] { predict(ctx, {models[1], models[0]}, set, cases); }).argument(), "cases");
  EXPECT_EQ(refusal_of([&] { predict(ctx, models, set, read_cases(table, {models[0]})); }).argument(), "cases");
  EXPECT_EQ(refusal_of([&] { (void)predict(ctx, models, set, cases).mean(1); }).argument(), "point");
}

TEST_F(Library, AFileThatCouldNotBeReadBackIsNeverWritten) {
  const EncodedTable data = read_training_set(houses(), "price");
  const StoredModel stopped = fit_model(ctx, data, {}, {.progress = [](double) { return false; }});
  EXPECT_EQ(refusal_of([&] { save_model(stopped, path("model")); }).argument(), "model");
  EXPECT_FALSE(std::filesystem::exists(path("model")));

  TableWriter table(path("table.npy"));
  table.start({{"a"}});
  EXPECT_THAT(refusal_of([&] { table.add(1, [](Index, Cells& cells) { cells << 1.0 << 2.0; }); }).what(),
              HasSubstr("one cell for each column"));

  OutputFile done(path("done"));
  done.commit();
  EXPECT_EQ(refusal_of([&] { done.write("more"); }).reason(), Reason::usage);
}

TEST_F(Library, IdsInMemoryMayBeAny64BitNumbers) {
  const std::vector<std::uint64_t> sources = {UINT64_MAX};
  const std::vector<std::uint64_t> targets = {std::uint64_t{1} << 40};
  const LabelledGraph graph = graph_from_ids(ctx, sources, targets);
  const Ranking ranking = rank_nodes(ctx, graph, {.pagerank = {.damping = 0.5}});
  EXPECT_THAT(ids_in_order(graph, ranking), ElementsAre("1099511627776", "18446744073709551615"));
  EXPECT_THAT(ranking.scores, ElementsAre(DoubleNear(0.6, 1e-6), DoubleNear(0.4, 1e-6)));

  const std::vector<std::int64_t> least = {INT64_MIN};
  const std::vector<std::int64_t> seven = {7};
  const LabelledGraph signed_graph = graph_from_ids(ctx, least, seven);
  EXPECT_THAT(ids_in_order(signed_graph, rank_nodes(ctx, signed_graph)), ElementsAre("7", "-9223372036854775808"));
  EXPECT_TRUE(signed_graph.ids.find(INT64_MIN));
}

TEST_F(Library, AGraphRanksAlikeFromMemoryTextAndItsSavedForm) {
  const std::vector<std::string> sources = {"a", "b", "c", "c"};
  const std::vector<std::string> targets = {"b", "c", "a", "b"};
  const LabelledGraph graph = graph_from_ids(ctx, sources, targets);
  save_graph(ctx, graph, path("links.graph"));
  for (const std::string& from : {file("links.txt", "c b\nc a\nb c\na b\n"), path("links.graph")}) {
    const LabelledGraph read = read_graph(ctx, from);
    const Ranking ranking = rank_nodes(ctx, read, {.top = 2});
    EXPECT_THAT(ids_in_order(read, ranking), ElementsAre("b", "c"));
    EXPECT_EQ(ranking.scores, rank_nodes(ctx, graph, {.top = 2}).scores);
  }
}

TEST_F(Library, DrawsGoFromNpyToASplit) {
  const std::vector<float> means = {1, 10, 3, 10};
  write_npy(path("means.npy"), view(means), {2, 2});
  EXPECT_THAT(NpyFile(path("means.npy")).read_all(), ElementsAre(1, 10, 3, 10));
  std::vector<DrawFiles> models = DrawFiles::open_set({path("means.npy")});
  const ColumnSummary spread = split_draws(ctx, models).parts.back();
  EXPECT_EQ(spread.mean, 0.5);
  EXPECT_EQ(spread.greatest_at, 0);
}

TEST_F(Library, AChainIsReadWithItsNamesAndAnalysed) {
  const LabelledChain chain = read_chain(ctx, file("weather.csv", ",sun,rain\nsun,0.9,0.1\nrain,0.5,0.5\n"));
  const ChainAnalysis got = analyze_chain(ctx, chain, {.targets = find_states(chain.ids, "rain")});
  EXPECT_THAT(got.stationary, ElementsAre(DoubleNear(5.0 / 6, 1e-9), DoubleNear(1.0 / 6, 1e-9)));
  EXPECT_THAT(got.hitting_times, ElementsAre(DoubleNear(10, 1e-8), 0));
}

TEST_F(Library, AMarketIsTheMeansAndSampleCovarianceOfItsReturns) {
  const std::vector<double> returns = {0.01, 0.04, 0.03, 0, 0.05, 0.02};
  const Market market = estimate_market(view(returns, {3, 2}));
  EXPECT_THAT(market.means, testing::Pointwise(DoubleNear(1e-15), {0.03, 0.02}));
  EXPECT_THAT(market.covariance, testing::Pointwise(DoubleNear(1e-15), {4e-4, -2e-4, -2e-4, 4e-4}));
  const std::string table = file("returns.csv", "a,b\n0.01,0.04\n0.03,0\n0.05,0.02\n");
  EXPECT_EQ(read_market(table, {.returns = true}).market.covariance, market.covariance);
}

TEST_F(Library, FormulasAreOptimisedAndDocumentsSearched) {
  const OptimizeResult best = optimize(ctx, {.maximize = {"n * (9 - n^2)"}, .integer = {"n=0:9"}});
  EXPECT_THAT(best.best.at(0).genes, ElementsAre(2));

  SearchIndex index(file("pages.jsonl", R"({"id": "a", "text": "ranking graphs"})"
                                        "\n"
                                        R"({"id": "b", "text": "fitting nets"})"));
  EXPECT_THAT(index.search("Graph"), ElementsAre(testing::Field(&SearchHit::id, "a")));
}

TEST_F(Library, ARefusalIsDataThatNamesOptionsAndNoFlags) {
  EXPECT_EQ(refusal_of([&] { load_model(path("absent")); }).reason(), Reason::file_system);
  EXPECT_EQ(refusal_of([&] { read_graph(ctx, std::string(300, 'a')); }).reason(), Reason::file_system);

  const std::string gaps = file("gaps.csv", "size,price\n1,2\n2,4.5\n,6\n4,8\n5,9\n");
  const Error gap = refusal_of([&] { read_training_set(gaps, "price"); });
  EXPECT_EQ(gap.reason(), Reason::needs_setting);
  EXPECT_THAT(gap.file_place(), testing::FieldsAre(gaps, 4, 3, "size"));
  EXPECT_THAT(gap.message().settings(), testing::Contains(testing::FieldsAre("missing", "drop|impute")));
  EXPECT_THAT(gap.what(), testing::Not(HasSubstr("--")));
  EXPECT_EQ(read_training_set(gaps, "price", {.missing = Missing::drop}).size(), 4);
}

TEST_F(Library, DrawsAreSavedAsAZarrStoreThatReplacesOnlyItsOwnKind) {
  ModelDraws draws;
  draws.draws = 2;
  draws.chains.resize(1);
  draws.statistics = {{.energy = 3}, {.energy = 4, .diverged = true}};
  draws.quantities = {{"mu", {}, {0, 1}}, {"z", {2}, {1, 2}}};
  draws.names = {"mu", "z[0]", "z[1]"};
  draws.values = {1, 2, 3, 4, 5, 6};
  const auto contents = [&](const std::string& name) {
    std::ifstream file(path(name));
    return std::string(std::istreambuf_iterator<char>(file), {});
  };
  save_for_arviz(draws, path("draws.zarr"));
  draws.values[5] = 7;
  save_for_arviz(draws, path("draws.zarr/"));
  const double z[] = {2, 3, 5, 7};
  EXPECT_EQ(contents("draws.zarr/posterior/z/0.0.0"), std::string(reinterpret_cast<const char*>(z), sizeof z));
  EXPECT_THAT(contents("draws.zarr/posterior/z/.zarray"), HasSubstr(R"("shape":[1,2,2])"));
  EXPECT_THAT(contents("draws.zarr/posterior/z/.zattrs"), HasSubstr(R"(["chain","draw","z_dim_0"])"));
  EXPECT_EQ(contents("draws.zarr/sample_stats/diverging/0.0"), std::string("\0\1", 2));
  std::filesystem::create_directory(path("mine"));
  EXPECT_THROW(save_for_arviz(draws, path("mine")), Error);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(path(".")), {}), 2);
}

}  // namespace
}  // namespace incerta::io
