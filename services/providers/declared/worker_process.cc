#include "services/providers/declared/worker_process.h"

#include <csignal>
#include <cstdlib>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "services/common/files.h"

namespace rollcall::declared {
namespace {

// For a child that uses no CPU, because it needs a lock that another thread held at the fork.
constexpr timeval kMaxWait = {.tv_sec = 60};

// The child starts with this process's data, so its limit is on top of that.
rlimit DataLimit() {
  const std::vector<std::string> pages =
      absl::StrSplit(ReadTextFile("/proc/self/statm").value_or(""), ' ');
  rlim_t data = 0;
  if (pages.size() < 6 || !absl::SimpleAtoi(pages[5], &data)) return {RLIM_INFINITY, RLIM_INFINITY};
  const rlim_t bytes = data * getpagesize() + (WorkerProcess::kMaxMebibytes << 20U);
  return {bytes, bytes};
}

// SIGPROF ends the process when the timer expires.
void RestartCpuTimer() {
  const itimerval timer = {.it_value = {.tv_sec = WorkerProcess::kMaxCpuSeconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

// Leaves only `socket` open, as standard input.
void Confine(int socket, const rlimit& data_limit) {
  dup2(socket, STDIN_FILENO);
  closefrom(STDIN_FILENO + 1);
  environ = nullptr;
  const rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  setrlimit(RLIMIT_DATA, &data_limit);
  sigset_t others;
  sigfillset(&others);
  sigdelset(&others, SIGPROF);
  pthread_sigmask(SIG_SETMASK, &others, nullptr);
  RestartCpuTimer();
}

}  // namespace

absl::StatusOr<std::unique_ptr<WorkerProcess>> WorkerProcess::Start(
    const std::function<void(WorkerProcess&)>& main) {
  int sockets[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
    return absl::ErrnoToStatus(errno, "cannot start a process for jq");
  const rlimit data_limit = DataLimit();
  const pid_t child = fork();
  if (child == 0) {
    Confine(sockets[1], data_limit);
    WorkerProcess parent(STDIN_FILENO, 0);
    main(parent);
    _exit(0);
  }
  const int error = errno;
  close(sockets[1]);
  if (child < 0) {
    close(sockets[0]);
    return absl::ErrnoToStatus(error, "cannot start a process for jq");
  }
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(sockets[0], SOL_SOCKET, option, &kMaxWait, sizeof(kMaxWait));
  return std::unique_ptr<WorkerProcess>(new WorkerProcess(sockets[0], child));
}

WorkerProcess::~WorkerProcess() {
  std::fclose(socket_);
  if (child_ == 0) return;
  kill(child_, SIGKILL);
  waitpid(child_, nullptr, 0);
}

bool WorkerProcess::HasEnded() const {
  char byte = 0;
  return recv(fileno(socket_), &byte, 1, MSG_PEEK | MSG_DONTWAIT) == 0;
}

void WorkerProcess::Send(std::string line) {
  line += '\n';
  for (absl::string_view rest = line; !rest.empty();) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(send(fileno(socket_), rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent < 0) return;
    rest.remove_prefix(sent);
  }
  if (child_ == 0) RestartCpuTimer();
}

absl::StatusOr<std::string> WorkerProcess::Receive() {
  char* buffer = nullptr;
  const absl::Cleanup release = [&buffer] { std::free(buffer); };
  size_t capacity = 0;
  std::string line;
  while (!line.ends_with('\n')) {
    errno = 0;
    std::clearerr(socket_);
    const ssize_t length = getline(&buffer, &capacity, socket_);
    if (length > 0) {
      line.append(buffer, length);
    } else if (errno != EINTR) {
      return absl::AbortedError(absl::StrCat("jq crashed, or needed over ", kMaxCpuSeconds,
                                             " s or ", kMaxMebibytes, " MiB"));
    }
  }
  return line;
}

}  // namespace rollcall::declared
