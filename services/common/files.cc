#include "services/common/files.h"

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <system_error>
#include <utility>

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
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

void AppendUtf8(char32_t code, std::string& text) {
  constexpr std::array<char32_t, 4> kFirstByte = {0x00, 0xC0, 0xE0, 0xF0};
  size_t more = 0;
  for (const char32_t limit : {0x80, 0x800, 0x10000}) more += code >= limit ? 1 : 0;
  text += static_cast<char>(kFirstByte[more] | code >> (6 * more));
  while (more-- > 0) text += static_cast<char>(0x80U | (code >> (6 * more) & 0x3FU));
}

// `bytes` starts with a byte order mark. iconv would need a module from the host's C library.
absl::StatusOr<std::string> FromUtf16(absl::string_view bytes) {
  const size_t high = bytes[0] == '\xFE' ? 0 : 1;
  const auto unit = [&](size_t at) -> char32_t {
    return static_cast<uint8_t>(bytes[at + high]) * 256U +
           static_cast<uint8_t>(bytes[at + 1 - high]);
  };
  std::string text;
  text.reserve(bytes.size() / 2);
  size_t at = 2;
  for (; at + 1 < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if (code >= 0xD800 && code < 0xE000) {
      const char32_t low = at + 3 < bytes.size() ? unit(at + 2) : 0;
      if (code >= 0xDC00 || low < 0xDC00 || low >= 0xE000) break;
      code = 0x10000 + (code - 0xD800) * 0x400 + (low - 0xDC00);
      at += 2;
    }
    AppendUtf8(code, text);
  }
  if (at != bytes.size())
    return InvalidArgument("the UTF-16 text is damaged or cut short; save it again as UTF-8");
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
    return FromUtf16(bytes);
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
