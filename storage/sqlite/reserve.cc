#include "storage/sqlite/reserve.h"

#include <algorithm>
#include <filesystem>

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

namespace rollcall::sqlite {
namespace {

// Enough to copy a full write-ahead log into the database.
constexpr uintmax_t kMaxReserveBytes = uintmax_t{16} << 20U;

}  // namespace

bool Reserve::Acquire() {
  if (acquired_) return true;
  std::error_code error;
  const auto space = std::filesystem::space(std::filesystem::path(path_).parent_path(), error);
  if (error) return acquired_ = true;
  rlimit file_size{};
  getrlimit(RLIMIT_FSIZE, &file_size);
  const uintmax_t size =
      std::min({kMaxReserveBytes, space.capacity / 3, uintmax_t{file_size.rlim_cur}});
  if (std::filesystem::file_size(path_, error) == size) return acquired_ = true;
  // Leave some room, or the next commit would only release it again.
  if (space.available < size + size / 2) return false;
  if (const int file = open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600); file >= 0) {
    // If this fails, as on a file system that cannot allocate, there is no reserve to wait for.
    posix_fallocate(file, 0, static_cast<off_t>(size));
    close(file);
  }
  return acquired_ = true;
}

bool Reserve::Release() {
  acquired_ = false;
  return unlink(path_.c_str()) == 0;
}

}  // namespace rollcall::sqlite
