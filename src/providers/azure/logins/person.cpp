#include "providers/azure/logins/person.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "k8s_auth/settings/common.h"
#include "providers/azure/settings.h"

namespace k8s_auth::azure {
namespace {

bool ends_sign_in(const Diagnostic& fault) {
  // Not every invalid_grant: some concern one server id, and the sign-in serves the others.
  constexpr std::array kExpiredOrRevoked{"AADSTS50034", "AADSTS50132", "AADSTS50133", "AADSTS50173",
                                         "AADSTS70008", "AADSTS70043", "AADSTS700082"};
  return std::ranges::count(kExpiredOrRevoked, fault.provider_code) > 0;
}

}  // namespace

Client read_person_client(const Inputs& inputs) {
  Client client = read_client(inputs);
  client.for_person = true;
  if (Diagnostic* fault = inputs.settings.fault_of(kClientId);
      fault != nullptr && fault->code == Exit::kMissing) {
    fault->help = "pass --client-id; for AKS it is 80faf920-1908-4b52-b5ef-a8e7bedfc67a";
  }
  return client;
}

Login person_login(const Inputs& inputs, const Client& client, const oauth::Person& person) {
  const oauth::Client application{
      .realm = fmt::format("{}{} client {}{}", client.authority, client.tenant.text(),
                           client.id.text(), client.legacy ? " legacy" : ""),
      .redeem = [client](const Fields& grant,
                         Io& io) { return redeem(client, client.url("token"), grant, io); },
      .ends_sign_in = ends_sign_in};
  Login login = client_login(client);
  if (Identity& identity = login.source.identity; person.name.empty()) {
    identity.description =
        std::exchange(identity.account, "");  // the application is not who signs in
  }
  return oauth::person_login(std::move(login), application, person,
                             !is_switched_on(inputs.settings, kNoCache));
}

std::string read_account_hint(SettingsReader& settings) {
  return settings.observe(settings.peek(kLoginHint) ? kLoginHint : kUsername).text;
}

Login prompting_login(const Inputs& inputs, const Client& client, const Prompt& prompt) {
  // kubectl reports no terminal whenever its input is piped, and kubelogin prompts all the same,
  // until its timeout.
  const bool prompts_anyway = inputs.dialect == Dialect::kKubelogin &&
                              std::ranges::none_of(inputs.settings.layers(), &Layer::from_cluster);
  const auto sign_in = [prompt, prompts_anyway](Io& io) {
    if (!io.person_present && !prompts_anyway) {
      fail({.code = Exit::kNeedsPerson,
            .message = "this login needs a person to sign in, and nobody is there",
            .help = "sign in once from a terminal; for Argo CD, use workloadidentity, spn or msi"});
    }
    return prompt(io);
  };
  return person_login(inputs, client,
                      {.name = read_account_hint(inputs.settings), .sign_in = sign_in});
}

}  // namespace k8s_auth::azure
