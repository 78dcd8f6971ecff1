#include <string>
#include <vector>

#include "k8s_auth/base/process.h"
#include "k8s_auth/cli/command.h"

int main(int count, char** arguments) {
  k8s_auth::harden_process();
  return k8s_auth::cli::run(std::vector<std::string>{arguments, arguments + count});
}
