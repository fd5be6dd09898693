#include "tests/support/process.h"

#include <csignal>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "services/common/files.h"

namespace rollcall::testing {
namespace {

std::vector<char*> NullTerminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::transform(strings.begin(), strings.end(), pointers.begin(),
                 [](std::string& text) { return text.data(); });
  return pointers;
}

}  // namespace

Process::Process(std::vector<std::string> arguments, std::vector<std::string> environment,
                 const std::string& input) {
  environment.insert(environment.end(),
                     {"PATH=" + Environment("PATH"), "HOME=" + scratch_.Path("home"), "TZ=UTC"});
  const std::string in = scratch_.Write("in", input);
  const std::string out = scratch_.Write("out", "");
  const std::string err = scratch_.Write("err", "");
  const std::vector<char*> argv = NullTerminated(arguments);
  const std::vector<char*> envp = NullTerminated(environment);
  pid_ = fork();
  if (pid_ < 0) throw std::runtime_error("cannot fork");
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(open(in.c_str(), O_RDONLY), STDIN_FILENO);
  dup2(open(out.c_str(), O_WRONLY), STDOUT_FILENO);
  dup2(open(err.c_str(), O_WRONLY), STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  execvpe(argv[0], argv.data(), envp.data());
  _exit(127);
}

Process::~Process() {
  if (code_) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Process::Running() {
  if (int status = 0; !code_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !code_;
}

bool Process::Prints(const std::string& text) {
  const auto printed = [&] {
    return absl::StrContains(Out(), text) || absl::StrContains(Err(), text);
  };
  Eventually([&] { return !Running() || printed(); });
  return printed();
}

void Process::Signal(int signal) const {
  if (!code_) kill(pid_, signal);
}

Outcome Process::Finish() {
  Eventually([this] { return !Running(); });
  return {code_.value_or(-1), Out(), Err()};
}

std::vector<std::string> RollcallCommand(const std::string& words,
                                         const std::vector<std::string>& more) {
  std::vector<std::string> arguments = absl::StrSplit(words, ' ', absl::SkipEmpty());
  arguments.insert(arguments.begin(), RollcallBinary());
  arguments.insert(arguments.end(), more.begin(), more.end());
  return arguments;
}

Outcome Rollcall(const std::string& words, const std::vector<std::string>& more,
                 const std::string& input) {
  return Process(RollcallCommand(words, more), {}, input).Finish();
}

std::string AwaitAddress(Process& service) {
  if (!service.Prints("listening on "))
    throw std::runtime_error("the service did not start: " + service.Err());
  const std::string line = service.Out().substr(0, service.Out().find('\n'));
  return std::string(absl::StripAsciiWhitespace(line.substr(line.rfind(' '))));
}

int FreePort() {
  const int socket_fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(socket_fd, generic, size) != 0 || getsockname(socket_fd, generic, &size) != 0) {
    throw std::runtime_error("no port is free");
  }
  close(socket_fd);
  return ntohs(address.sin_port);
}

}  // namespace rollcall::testing
