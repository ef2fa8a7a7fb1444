// A fuzzy controller and a certainty rule base, each with its rules as text.

#include <cstdio>
#include <incerta/array.hpp>
#include <incerta/certainty.hpp>
#include <incerta/fuzzy.hpp>

int main() try {
  using namespace incerta;
  auto ctx = Context::automatic();
  const Array<double, 2> results(ctx, {2, 1});

  const FuzzyVariable temperature{
      "temperature", {{10, 40}}, {{"cold", Curve::ramp, {30, 10}}, {"hot", Curve::ramp, {20, 40}}}};
  const FuzzyVariable fan{
      "fan", {{0, 100}}, {{"low", Curve::triangle, {0, 20, 40}}, {"high", Curve::triangle, {60, 80, 100}}}};
  const RuleBlock rules{{{"if temperature is cold then fan is low"}, {"if temperature is hot then fan is high"}}};
  const FuzzySystem system(ctx, {{temperature}, {{fan}}, {rules}});
  const std::vector<double> degrees{25, 35};
  system.evaluate(ctx, upload(ctx, view(degrees, {2, 1})), results);
  for (const double speed : download(ctx, results)) std::printf("fan %.1f\n", speed);
  for (const RuleTrace& rule : system.explain({25}).rules) std::printf("%.2f: %s\n", rule.strength, rule.text.c_str());

  const CertaintyRules flu(ctx, "if fever and cough then flu cf 0.7\nif not fever then flu cf -0.5",
                           {"fever", "cough"});
  const std::vector<double> patients{1, 0.8, -1, 1};
  flu.evaluate(ctx, upload(ctx, view(patients, {2, 2})), results);
  for (const double certainty : download(ctx, results)) std::printf("flu %.2f\n", certainty);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
