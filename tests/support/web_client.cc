#include "tests/support/web_client.h"

namespace rollcall::testing {

Fetched Fetch(const std::string& url, std::vector<std::string> flags) {
  flags.insert(flags.begin(), {"curl", "--silent", "--write-out", "%{stderr}%{http_code}", url});
  const Outcome outcome = Process(std::move(flags)).Finish();
  return {std::stoi(outcome.err), outcome.out};
}

std::string AwaitUrl(Process& process) {
  if (!process.Prints(" at http")) throw std::runtime_error(process.Err());
  const std::string out = process.Out();
  const size_t start = out.find(" at http") + 4;
  return out.substr(start, out.find('\n', start) - start);
}

}  // namespace rollcall::testing
