#include "k8s_auth/cli/command.h"
#include "k8s_auth/doctor/explain/explain.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::cli {
namespace {

Exit run_explain(Invocation& invocation) {
  doctor::Page page = doctor::Page::for_stdout();
  if (invocation.words.empty()) {
    doctor::list_exit_codes(page);
  } else {
    const std::string words = join(invocation.words, " ");
    doctor::explain(words == "-"
                        ? read_text_input("-", {"the message", Exit::kInvalid}, invocation.deadline)
                        : words,
                    page);
  }
  print(page.text());
  return Exit::kOk;
}

}  // namespace

Command explain_command() {
  return {.name = "explain",
          .operands = "[CODE | MESSAGE | -]",
          .summary = "Say what an exit code, a provider's code or a client's message means",
          .examples =
              "argocd-k8s-auth explain 27\n"
              "argocd-k8s-auth explain AADSTS700213\n"
              "argocd-k8s-auth explain 'executable argocd-k8s-auth failed with exit code 23'\n",
          .run = run_explain};
}

}  // namespace k8s_auth::cli
