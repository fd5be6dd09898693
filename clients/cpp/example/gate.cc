// Usage: gate SERVER KIND NAMESPACE NAME SECONDS
// Waits for one pool, and prints the reason codes if it is not ready.
#include <cstdlib>
#include <iostream>
#include <sstream>

#include <rollcall/client.h>

namespace v1 = rollcall::v1;

int main(int argc, char** argv) {
  std::istringstream timeout(argc == 6 ? argv[5] : "");
  int seconds = 0;
  if (!(timeout >> seconds) || !timeout.eof()) {
    std::cerr << "usage: gate SERVER KIND NAMESPACE NAME SECONDS\n";
    return 2;
  }
  rollcall::ClientOptions options;
  options.server = argv[1];
  if (const char* token = std::getenv("ROLLCALL_TOKEN")) options.token = token;
  if (const char* ca_file = std::getenv("ROLLCALL_TLS_CA")) options.ca_file = ca_file;
  const auto client = rollcall::Connect(options);
  if (!client.ok()) {
    std::cerr << client.status() << "\n";
    return 2;
  }

  v1::WaitForReadyRequest request;
  v1::Target& target = *request.add_targets();
  target.set_kind(argv[2]);
  target.set_namespace_(argv[3]);
  target.set_name(argv[4]);
  request.mutable_timeout()->set_seconds(seconds);
  const auto last = (*client)->WaitForReady(request, [](const v1::WaitForReadyResponse& update) {
    std::cout << v1::State_Name(update.state()) << std::endl;
  });
  if (!last.ok()) {
    std::cerr << last.status() << "\n";
    return 3;
  }

  std::cout << v1::State_Name(last->state()) << "\n";
  for (const v1::Reason& reason : last->reasons()) std::cout << reason.code() << "\n";
  for (const v1::Verdict& verdict : last->verdicts()) {
    for (const v1::Reason& reason : verdict.reasons()) std::cout << reason.code() << "\n";
  }
  return last->state() == v1::READY ? 0 : 1;
}
