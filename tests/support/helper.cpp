// A program for the tests to start, on any system.
//   test-helper sleep
//   test-helper print WORD...         prints the words as a JSON array
//   test-helper record FILE WORD...   adds that array to FILE, as a line
//   test-helper encrypt FILE          prints FILE as DPAPI encrypts it
#include <string>
#include <vector>

#include "k8s_auth/data/json.h"
#include "k8s_auth/os/console.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/os/secrets.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/os/user_file.h"

namespace k8s_auth {
namespace {

void help_with(const std::vector<std::string>& words) {
  const auto line_from = [&words](int first) {
    return to_json_text(std::vector<std::string>{words.begin() + first, words.end()}) + "\n";
  };
  if (words.at(1) == "sleep") {
    real_clock().sleep(Seconds{600});
  } else if (words.at(1) == "print") {
    write_all(kStdout, line_from(2));
  } else if (words.at(1) == "record") {
    append_to_file(words.at(2), line_from(3));
  } else {
    write_all(kStdout, encrypt_for_account(read_bytes_if_present(words.at(2)).value()).value());
  }
}

}  // namespace
}  // namespace k8s_auth

int main(int count, char** arguments) try {
  k8s_auth::help_with(k8s_auth::process_arguments(count, arguments));
} catch (const std::exception&) {
  return 1;
}
