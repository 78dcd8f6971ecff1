#pragma once

#include <functional>
#include <string>

#include "k8s_auth/azure/entra.h"

// What the logins of people share: a kept sign-in comes first, and a new one is kept.
namespace k8s_auth::azure {

Client read_person_client(const Inputs& inputs);

struct Person {
  std::string name;  // the account that was asked for; may be empty
  Secret password;   // a sign-in that was made with one serves only that password
  std::function<Issued(Io&)> sign_in;
};

Login person_login(const Inputs& inputs, const Client& client, const Person& person);

// Waits for a person, for `patience` at most. It throws 29 if they do not finish in that time.
using Prompt = std::function<Issued(Io&, Milliseconds patience)>;

// The account that --login-hint or --username asks for.
std::string read_account_hint(SettingsReader& settings);

// A login that shows `prompt` when no sign-in serves, or exits 29 when nobody is there to see it.
Login prompting_login(const Inputs& inputs, const Client& client, const Prompt& prompt);

[[noreturn]] void fail_unfinished_sign_in(Milliseconds waited);

}  // namespace k8s_auth::azure
