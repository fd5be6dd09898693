// The tarball's bin/rollcall: a static program that starts the real one with the bundled loader and
// libraries, so that the host needs no C library. It passes the environment on unchanged, because
// credential plugins inherit it.

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include <sys/auxv.h>
#include <unistd.h>

namespace {

constexpr int kExitCannotRun = 127;  // As a shell reports it.

// The path of this file, with links resolved. Empty on failure.
std::string OwnPath() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* executed = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  for (const char* path : {"/proc/self/exe", executed}) {  // A chroot may have no /proc.
    if (char* resolved = realpath(path, nullptr)) {
      std::string result = resolved;
      std::free(resolved);
      return result;
    }
  }
  return "";
}

}  // namespace

int main(int argc, char** argv) {
  const std::string self = OwnPath();
  const std::string folder = self.substr(0, self.rfind('/')) + "/../lib/rollcall";
  // The process takes its name from the loader's file.
  const std::string loader = folder + "/loader/rollcall";
  const std::string program = folder + "/rollcall";
  // The loader expands $ORIGIN to the program's folder, which may have a colon in its path.
  std::vector<const char*> arguments = {loader.c_str(), "--inhibit-cache", "--library-path",
                                        "$ORIGIN",      "--argv0",         argv[0],
                                        program.c_str()};
  arguments.insert(arguments.end(), argv + 1, argv + argc + 1);
  execv(loader.c_str(), const_cast<char**>(arguments.data()));
  std::fprintf(stderr,
               "rollcall: cannot run %s: %m; keep the unpacked tarball together, and link to "
               "bin/rollcall instead of copying it\n",
               loader.c_str());
  return kExitCannotRun;
}
