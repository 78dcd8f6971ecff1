#include "k8s_auth/oauth/prompts.h"

#include "k8s_auth/log/log.h"

namespace k8s_auth::oauth {

Deadline persons_time(const Io& io) {
  return {io.clock(), io.person_present ? Milliseconds{kLongestSignIn} : io.deadline.remaining()};
}

void fail_unfinished_sign_in(const Deadline& end) {
  fail({.code = Exit::kNeedsPerson,
        .message = "nobody finished the sign-in within " +
                   format_duration(std::chrono::ceil<Seconds>(end.length())),
        .help = "run the command again, and follow the link"});
}

void take_turn_to_prompt(std::string_view realm, Io& io, const std::function<void()>& prompt) {
  constexpr Seconds kSilentWait{6};
  const auto in_turn = [&] {
    io.deadline = io.person_present ? io.deadline.renewed() : io.deadline;
    prompt();
  };
  const SignIns sign_ins = io.sign_ins();
  const Deadline end = persons_time(io);
  if (!sign_ins.prompt_in_turn(realm, end.within(kSilentWait), in_turn)) {
    log::tell("Another run has asked you to sign in. Waiting for that sign-in.");
    if (!sign_ins.prompt_in_turn(realm, end, in_turn)) {
      fail_unfinished_sign_in(end);
    }
  }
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
