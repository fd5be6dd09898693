#include "services/common/files.h"

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <iconv.h>
#include <unistd.h>
#include <zlib.h>

#include "services/common/status_macros.h"

namespace rollcall {
namespace {

absl::Status LastError() { return Invalid(std::generic_category().message(errno)); }

// zlib passes through what is not gzip, so this reads both.
absl::StatusOr<std::string> ReadBytes(const std::string& path) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return LastError();
  gzFile file = gzdopen(descriptor, "rb");
  if (file == nullptr) return LastError();
  const absl::Cleanup close = [file] { gzclose(file); };

  std::string bytes;
  std::array<char, 65536> buffer{};
  for (int size = 0; (size = gzread(file, buffer.data(), buffer.size())) > 0;) {
    if (bytes.size() + size > kLargestFile) {
      return Invalid("it holds more than 1 GiB; keep only the kinds and namespaces in question");
    }
    bytes.append(buffer.data(), size);
  }
  int error = Z_OK;
  gzerror(file, &error);
  if (error == Z_ERRNO) return LastError();
  if (error == Z_BUF_ERROR) return Invalid("the gzip data is cut short; copy the file again");
  if (error != Z_OK) return Invalid("the gzip data is damaged; copy the file again");
  return bytes;
}

absl::StatusOr<std::string> FromUtf16(std::string bytes) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  const absl::Cleanup close = [converter] { iconv_close(converter); };
  std::string text(bytes.size() / 2 * 3, '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  if (iconv(converter, &in, &in_left, &out, &out_left) == static_cast<size_t>(-1)) {
    return Invalid("the UTF-16 text is damaged or cut short; save it again as UTF-8");
  }
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

absl::StatusOr<std::string> ReadTextFile(const std::string& path) {
  ASSIGN_OR_RETURN(std::string bytes, ReadBytes(path));
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    return FromUtf16(std::move(bytes));
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace rollcall
