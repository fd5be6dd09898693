#include "clients/cli/output/file.h"

#include <cerrno>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "clients/cli/output/console.h"
#include "services/common/files.h"
#include "services/common/status_macros.h"

namespace rollcall::cli {

OutputFile::OutputFile(std::string path, gzFile_s* file)
    : path_(std::move(path)), file_(file, gzclose) {}

absl::StatusOr<OutputFile> OutputFile::Create(const std::string& path) {
  const int descriptor =
      path == "-" ? dup(STDOUT_FILENO) : open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
  if (descriptor < 0) return WriteError(path, errno);
  if (struct stat file{}; path != "-" && fstat(descriptor, &file) == 0 && file.st_size > 0) {
    close(descriptor);
    return InvalidArgument(path, " exists already; remove it, or choose another name");
  }
  return OutputFile(path, gzdopen(descriptor, path.ends_with(".gz") ? "wb" : "wbT"));
}

bool OutputFile::Write(absl::string_view text) {
  std::string escaped;
  if (path_ == "-") text = escaped = EscapeCiCommands(text);
  const bool written = gzfwrite(text.data(), text.size(), 1, file_.get()) == 1 &&
                       (path_.ends_with(".gz") || gzflush(file_.get(), Z_SYNC_FLUSH) == Z_OK);
  if (!written) status_.Update(WriteError(path_, errno));
  return status_.ok();
}

absl::Status OutputFile::Close() {
  if (gzclose(file_.release()) != Z_OK) status_.Update(WriteError(path_, errno));
  return status_;
}

}  // namespace rollcall::cli
