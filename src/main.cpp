#include <cstdlib>

#include "k8s_auth/cli/command.h"
#include "k8s_auth/os/system.h"

int main(int count, char** arguments) {
  k8s_auth::harden_process();
  const int status = k8s_auth::cli::run(k8s_auth::process_arguments(count, arguments));
#ifdef K8S_AUTH_STATIC
  // Nothing is buffered, and destructors would only add to a cache hit's time. The other builds
  // end normally, for the leak checker and for coverage.
  std::_Exit(status);
#else
  return status;
#endif
}
