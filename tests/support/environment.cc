#include "tests/support/environment.h"

#include <filesystem>
#include <fstream>
#include <sstream>

#include <absl/strings/str_split.h>
#include <absl/time/clock.h>
#include <unistd.h>

#include "services/common/files.h"

namespace rollcall::testing {

namespace fs = std::filesystem;

std::string RollcallBinary() { return ROLLCALL_BINARY; }

std::string SourcePath(const std::string& relative) { return ROLLCALL_SOURCE_DIR "/" + relative; }

std::string RecordingPath(const std::string& name) {
  return SourcePath("tests/data/recordings/" + name + ".jsonl.gz");
}

std::string UpstreamPath(const std::string& relative) {
  const std::string path = SourcePath("../shared/upstream/" + relative);
  return fs::exists(path) ? path : "";
}

bool IsOnPath(const std::string& program) {
  const std::vector<std::string> directories = absl::StrSplit(Environment("PATH"), ':');
  return std::any_of(directories.begin(), directories.end(),
                     [&program](const std::string& directory) {
                       return access((directory + "/" + program).c_str(), X_OK) == 0;
                     });
}

int IntFromEnvironment(const char* name, int default_value) {
  const std::string text = Environment(name);
  return text.empty() ? default_value : std::stoi(text);
}

std::string ReadFile(const std::string& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

Scratch::Scratch() : root_(fs::temp_directory_path() / "rollcall-XXXXXX") {
  if (mkdtemp(root_.data()) == nullptr) throw std::runtime_error("cannot make " + root_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

std::string Scratch::Write(const std::string& name, const std::string& contents,
                           bool executable) const {
  std::string path = Path(name);
  fs::create_directories(fs::path(path).parent_path());
  std::ofstream(path, std::ios::binary) << contents;
  if (executable) fs::permissions(path, fs::perms::owner_all);
  return path;
}

bool Eventually(const std::function<bool()>& condition) {
  const absl::Time limit = absl::Now() + absl::Seconds(90);
  while (!condition()) {
    if (absl::Now() > limit) return false;
    absl::SleepFor(absl::Milliseconds(10));
  }
  return true;
}

}  // namespace rollcall::testing
