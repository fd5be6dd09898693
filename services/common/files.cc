#include "services/common/files.h"

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "services/common/status_macros.h"

namespace rollcall {
namespace {

absl::Status LastError() { return InvalidArgument(std::generic_category().message(errno)); }

absl::Status TooLarge() {
  return InvalidArgument(
      "it is larger than 1 GiB; keep only the kinds and namespaces that you need");
}

absl::StatusOr<std::string> ReadBytes(const std::string& path) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return LastError();
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  std::string bytes;
  if (struct stat file{}; fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode)) {
    if (std::cmp_greater(file.st_size, kMaxFileBytes)) return TooLarge();
    bytes.reserve(file.st_size);
  }
  std::array<char, 65536> buffer{};
  for (ssize_t size = 0; (size = read(descriptor, buffer.data(), buffer.size())) != 0;) {
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) return LastError();
    if (bytes.size() + size > kMaxFileBytes) return TooLarge();
    bytes.append(buffer.data(), size);
  }
  return bytes;
}

// Returns the size of the contents, and appends them to `text` unless that is null.
absl::StatusOr<size_t> Gunzip(std::string& compressed, std::string* text) {
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(compressed.data()),
                  .avail_in = static_cast<uInt>(compressed.size())};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK)
    return InvalidArgument("there is not enough memory to decompress it");
  const absl::Cleanup end = [&stream] { inflateEnd(&stream); };
  std::array<char, 65536> buffer{};
  for (size_t total = 0;;) {
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    const int result = inflate(&stream, Z_NO_FLUSH);
    if (result == Z_BUF_ERROR)
      return InvalidArgument("the gzip data is cut short; copy the file again");
    if (result != Z_OK && result != Z_STREAM_END)
      return InvalidArgument("the gzip data is damaged; copy the file again");
    const size_t size = buffer.size() - stream.avail_out;
    total += size;
    if (total > kMaxFileBytes) return TooLarge();
    if (text != nullptr) text->append(buffer.data(), size);
    if (result != Z_STREAM_END) continue;
    if (stream.avail_in == 0) return total;
    inflateReset(&stream);  // Concatenated gzip files.
  }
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
    return InvalidArgument("the UTF-16 text is damaged or cut short; save it again as UTF-8");
  }
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

absl::StatusOr<std::string> ReadTextFile(const std::string& path) {
  ASSIGN_OR_RETURN(std::string bytes, ReadBytes(path));
  return DecodeText(std::move(bytes));
}

absl::StatusOr<std::string> DecodeText(std::string bytes) {
  if (bytes.starts_with("\x1F\x8B")) {
    // Measure the size first, so that a decompression bomb is rejected without allocating memory.
    ASSIGN_OR_RETURN(const size_t size, Gunzip(bytes, nullptr));
    std::string text;
    text.reserve(size);
    RETURN_IF_ERROR(Gunzip(bytes, &text).status());
    bytes = std::move(text);
  }
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    return FromUtf16(std::move(bytes));
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

absl::Status WriteError(absl::string_view path, int error_number) {
  absl::StatusCode code = absl::StatusCode::kInvalidArgument;
  if (error_number == ENOSPC || error_number == EDQUOT || error_number == EFBIG)
    code = absl::StatusCode::kResourceExhausted;
  if (error_number == EIO) code = absl::StatusCode::kUnavailable;
  return {code,
          absl::StrCat("cannot write ", path, ": ", std::generic_category().message(error_number))};
}

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace rollcall
