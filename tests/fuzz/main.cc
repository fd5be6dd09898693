// libFuzzer's entry points. ROLLCALL_FUZZ_TARGET names the target, and its seeds are written to the
// corpus, which is the last argument.

#include <cstdio>
#include <fstream>

#include <spdlog/spdlog.h>

#include "services/common/files.h"
#include "tests/fuzz/targets.h"

namespace {

rollcall::fuzz::Target target = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  spdlog::set_level(spdlog::level::off);
  const std::string name = rollcall::Environment("ROLLCALL_FUZZ_TARGET");
  if (!rollcall::fuzz::Targets().contains(name)) {
    for (const auto& [known, function] : rollcall::fuzz::Targets()) std::puts(known.c_str());
    std::exit(name.empty() ? 0 : 2);
  }
  target = rollcall::fuzz::Targets().at(name);
  int number = 0;
  for (const std::string& seed : rollcall::fuzz::SeedsOf(name))
    std::ofstream(std::string((*argv)[*argc - 1]) + "/seed-" + std::to_string(++number)) << seed;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
