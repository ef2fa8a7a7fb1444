// Parts of the CUDA back end that no public call of one process shows.

#include <filesystem>
#include <fstream>

#include "host/core/dispatch.hpp"
#include "kernels/core/cuda/libraries.hpp"
#include "kernels/graph/vectors.hpp"
#include "tests/support/every_target.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Halo);

TEST_P(Halo, TheOutflowsOfTheRowsThatAreSentArePackedInOrder) {
  const auto check = [&]<class Real>(const std::vector<Real>& values) {
    const auto outflows = put(values);
    const auto rows = put<NodeId>({2, 0});
    const Array<Real> parcels(ctx, {2 * vectors_per_pass});
    for (const int width : {1, vectors_per_pass}) {
      const PackOutflows<Real> pack{outflows.data, rows.data, width, parcels.data};
      dispatch(ctx, [&](auto backend) { for_each_index(backend, 2 * width, pack); });
      std::vector<Real> want(&values[2 * width], &values[2 * width] + width);
      want.insert(want.end(), values.begin(), values.begin() + width);
      EXPECT_EQ(get(parcels.slice(0, 0, 2 * width)), want);
    }
  };
  check(normals<float>(3 * vectors_per_pass, 1));
  check(normals<double>(3 * vectors_per_pass, 2));
}

TEST(CudaLibraries, AreFoundInAToolkitAndInPythonWheelsButNeverByARelativePath) {
  const auto root = std::filesystem::path(testing::TempDir()) / ("incerta-libraries-" + std::to_string(getpid()));
  const std::vector<std::string> files{root / "toolkit/lib64/libcublas.so.13",
                                       root / "venv/lib/python3.12/site-packages/nvidia/cu13/lib/libcublas.so.13",
                                       root / "usr/lib/python3.11/dist-packages/nvidia/cublas/lib/libcublas.so.13"};
  for (const std::filesystem::path file : files) {
    create_directories(file.parent_path());
    std::ofstream(file) << '\n';
  }
  EXPECT_EQ(find_cuda_library("libcublas.so.13", {"", root / "toolkit", root / "none", root / "venv", root / "usr"}),
            files);
  EXPECT_THAT(find_cuda_library("libcublas.so.12", {root / "toolkit", root / "venv"}), testing::IsEmpty());
  EXPECT_THAT(find_cuda_library("libcublas.so.13", {relative(root / "toolkit")}), testing::IsEmpty());
  remove_all(root);
}

TEST(CudaContext, HasThreadsForItsStepsOnTheHost) {
  if (cuda_devices().empty()) GTEST_SKIP() << "no CUDA device";
  const auto host_threads_of = [](Context ctx) { return host_backend(ctx).threads; };
  EXPECT_EQ(host_threads_of(Context::cuda()), Context::cpu().threads());
  EXPECT_EQ(host_threads_of(Context::cuda({.host_threads = 5})), 5);
  EXPECT_EQ(host_threads_of(Context::automatic({}, {.threads = 7})), 7);
}

}  // namespace
}  // namespace incerta::test
