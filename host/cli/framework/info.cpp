#include "host/cli/framework/run.hpp"

namespace incerta::cli {
namespace {

Exit run_info(const CommonFlags& common) {
  Run run(common);
  run.enter(Phase::prepare);
  run.prefer_gpu();
  const int threads = run.context().host_threads();
  run.summary = {{"version", version()},
                 {"vector_target", vector_target()},
                 {"threads", threads},
                 {"built_with_cuda", built_with_cuda()},
                 {"devices", Json::array()}};
  run.say("incerta {}", version());
  run.say("cpu:    {} vectors, {} threads", vector_target(), threads);

  const std::vector<DeviceInfo> devices = cuda_devices();
  if (devices.empty())
    run.say("cuda:   {}", built_with_cuda() ? "built in, but no device or driver was found" : "not built in");
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const auto& [name, capability, multiprocessors, bytes] = devices[i];
    run.summary["devices"].push_back({{"name", name},
                                      {"compute_capability", capability},
                                      {"multiprocessors", multiprocessors},
                                      {"memory_bytes", bytes}});
    run.say("cuda {}: {}, sm_{}, {} multiprocessors, {} MiB", i, name, capability, multiprocessors, bytes >> 20);
  }
  run.finish();
  return Exit::success;
}

}  // namespace

Command info_command() {
  return {.name = "info",
          .help = "Show the devices, and the vector instructions in use",
          .writes = Writes::nothing,
          .flags = {},
          .run = run_info,
          .reads = Reads::no_text};
}

}  // namespace incerta::cli
