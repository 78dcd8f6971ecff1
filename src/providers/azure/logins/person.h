#pragma once

#include <functional>
#include <string>

#include "providers/azure/entra.h"

// What Entra's logins of people share.
namespace k8s_auth::azure {

Client read_person_client(const Inputs& inputs);

Login person_login(const Inputs& inputs, const Client& client, const oauth::Person& person);

using Prompt = std::function<Issued(Io&)>;

// The account that --login-hint or --username asks for.
std::string read_account_hint(SettingsReader& settings);

// A login that shows `prompt` when no sign-in serves, or exits 29 when nobody is there to see it.
Login prompting_login(const Inputs& inputs, const Client& client, const Prompt& prompt);

}  // namespace k8s_auth::azure
