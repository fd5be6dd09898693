#include "services/common/subprocess.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <system_error>

#include <absl/algorithm/container.h>
#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "services/common/files.h"
#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall {
namespace {

constexpr size_t kMaxOutputBytes = size_t{1} << 20U;

class Pipe {
 public:
  Pipe() {
    if (pipe2(ends_.data(), O_CLOEXEC) != 0) ends_ = {-1, -1};
  }
  ~Pipe() {
    close(ends_[0]);
    CloseWriter();
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;

  int reader() const { return ends_[0]; }
  int writer() const { return ends_[1]; }
  void CloseWriter() {
    if (ends_[1] >= 0) close(std::exchange(ends_[1], -1));
  }

 private:
  std::array<int, 2> ends_{};
};

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> ExtendEnvironment(const std::vector<std::string>& extra) {
  std::vector<std::string> all = extra;
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const absl::string_view variable = *inherited;
    const absl::string_view name = variable.substr(0, variable.find('=') + 1);
    const auto overrides = [name](const std::string& own) { return absl::StartsWith(own, name); };
    if (std::none_of(extra.begin(), extra.end(), overrides)) all.emplace_back(variable);
  }
  return all;
}

// Returns 0 or an errno.
int Spawn(const Command& command, const Pipe& out, const Pipe& err, pid_t& child) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  const absl::Cleanup destroy = [&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  };
  posix_spawn_file_actions_adddup2(&actions, out.writer(), STDOUT_FILENO);
  if (!command.interactive) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, err.writer(), STDERR_FILENO);
  }
  // Clear the signal mask, or the child would inherit the signals that Shutdown blocks.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = ExtendEnvironment(command.environment);
  return posix_spawnp(&child, arguments[0].c_str(), &actions, &attributes,
                      Pointers(arguments).data(), Pointers(environment).data());
}

// Waits up to 10 ms for output, and reads it. Returns whether a pipe had any activity.
bool Drain(std::array<pollfd, 2>& pipes, std::array<std::string, 2>& texts, bool shows_errors) {
  if (poll(pipes.data(), pipes.size(), 10) <= 0) return false;
  for (size_t i = 0; i < pipes.size(); ++i) {
    if (pipes[i].revents == 0) continue;
    std::array<char, 4096> buffer{};
    const ssize_t size = read(pipes[i].fd, buffer.data(), buffer.size());
    if (size <= 0) pipes[i].fd = -1;
    if (size > 0 && i == 1 && shows_errors) std::fwrite(buffer.data(), 1, size, stderr);
    if (size > 0 && texts[i].size() < kMaxOutputBytes) texts[i].append(buffer.data(), size);
  }
  return true;
}

}  // namespace

bool IsInPath(const std::string& program) {
  const std::vector<std::string> folders = absl::StrSplit(Environment("PATH"), ':');
  return absl::c_any_of(folders, [&program](const std::string& folder) {
    return access((folder + "/" + program).c_str(), X_OK) == 0;
  });
}

absl::StatusOr<std::string> RunCommand(const Command& command) {
  const std::string& program = command.arguments.at(0);
  Pipe out;
  Pipe err;
  pid_t child = 0;
  if (const int error = Spawn(command, out, err, child); error != 0) {
    return absl::Status(
        error == ENOENT ? absl::StatusCode::kNotFound : absl::StatusCode::kUnauthenticated,
        absl::StrCat("cannot run ", program, ": ", std::generic_category().message(error)));
  }
  out.CloseWriter();
  err.CloseWriter();

  // Wait for the child to exit, not for the pipes to close: it may leave a browser or an agent
  // running with them open.
  std::array<pollfd, 2> pipes = {{{out.reader(), POLLIN, 0}, {err.reader(), POLLIN, 0}}};
  std::array<std::string, 2> texts;
  const absl::Time deadline = absl::Now() + command.timeout;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    Drain(pipes, texts, command.shows_errors);
    if (absl::Now() < deadline && (command.cancelled == nullptr || !*command.cancelled)) continue;
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    return absl::UnauthenticatedError(
        absl::StrCat(program, " did not finish within ", FormatRoundedDuration(command.timeout)));
  }
  while (absl::Now() < deadline && Drain(pipes, texts, command.shows_errors)) {
  }
  if (WIFEXITED(status) && WEXITSTATUS(status) == 0) return std::move(texts[0]);
  const std::string error_output = absl::StrReplaceAll(Excerpt(texts[1], 500), {{"\n", " "}});
  return absl::UnauthenticatedError(
      absl::StrCat(program, " failed", error_output.empty() ? "" : ": ", error_output));
}

}  // namespace rollcall
