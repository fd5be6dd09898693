#pragma once

#include <functional>
#include <stdexcept>
#include <string>

#include <absl/status/statusor.h>

namespace rollcall::testing {

std::string RollcallBinary();
// A path in the checkout.
std::string SourcePath(const std::string& relative);
std::string RecordingPath(const std::string& name);
// A path to an upstream project's sample file, outside the checkout. Empty if it does not exist.
std::string UpstreamPath(const std::string& relative);
bool IsOnPath(const std::string& program);

int IntFromEnvironment(const char* name, int default_value);

std::string ReadFile(const std::string& path);

// A temporary directory, which the destructor removes with its contents.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::string Path(const std::string& name) const { return root_ + "/" + name; }
  // Returns the path.
  std::string Write(const std::string& name, const std::string& contents,
                    bool executable = false) const;

 private:
  std::string root_;
};

// Polls until `condition` is true. Returns false after a long timeout, which only keeps a failing
// test from hanging.
bool Eventually(const std::function<bool()>& condition);

// For set-up that must succeed. A failure ends the test.
template <typename Value>
Value Must(absl::StatusOr<Value> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

}  // namespace rollcall::testing
