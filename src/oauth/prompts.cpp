#include "k8s_auth/oauth/prompts.h"

namespace k8s_auth::oauth {

Deadline persons_time(const Io& io) {
  return Deadline{io.person_present ? Milliseconds{kLongestSignIn} : io.deadline.remaining()};
}

void fail_unfinished_sign_in(const Deadline& end) {
  fail({.code = Exit::kNeedsPerson,
        .message = "nobody finished the sign-in within " +
                   format_duration(std::chrono::ceil<Seconds>(end.length())),
        .help = "run the command again, and follow the link"});
}

Secret ask_person(std::string_view question, Echo echo, Io& io) {
  Secret answer{read_typed_line(question, echo, persons_time(io))};
  if (answer.empty()) {
    fail({.code = Exit::kNeedsPerson,
          .message = "this login asks a person to type something, and got no answer",
          .help = "run it from a terminal; a kubeconfig needs `interactiveMode: IfAvailable`"});
  }
  io.deadline = io.deadline.renewed();
  return answer;
}

}  // namespace k8s_auth::oauth
