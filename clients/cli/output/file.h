#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>

struct gzFile_s;

namespace rollcall::cli {

// An output file, which must be new or empty. It is compressed if its name ends in .gz. "-" means
// standard output.
class OutputFile {
 public:
  static absl::StatusOr<OutputFile> Create(const std::string& path);

  // Returns false if this or any earlier write failed.
  bool Write(absl::string_view text);
  absl::Status Close();

 private:
  OutputFile(std::string path, gzFile_s* file);

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  absl::Status status_;  // The first failure.
};

}  // namespace rollcall::cli
