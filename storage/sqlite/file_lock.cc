#include "storage/sqlite/file_lock.h"

#include <system_error>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "services/common/files.h"
#include "services/common/status_macros.h"

namespace rollcall::sqlite {

FileLock::~FileLock() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::Status FileLock::Acquire(const std::string& path) {
  descriptor_ = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0640);
  if (descriptor_ < 0) {
    const int error_number = errno;
    const absl::StatusCode code = WriteError(path, error_number).code();
    return {code, std::generic_category().message(error_number) +
                      (code == absl::StatusCode::kInvalidArgument
                           ? "; name a file in a directory that exists and that you may write to"
                           : "")};
  }
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "another service is using it; stop that one, or choose another file");
}

}  // namespace rollcall::sqlite
