#include <fmt/core.h>

#include "k8s_auth/data/json.h"
#include "k8s_auth/util/text.h"
#include "providers/azure/logins/methods.h"
#include "providers/azure/logins/person.h"
#include "providers/azure/pop.h"
#include "providers/azure/settings.h"

namespace k8s_auth::azure {
namespace {

constexpr long kHoldSeconds = 300;

// Such an account's password belongs to another identity provider, so Entra is not sent it.
void refuse_federated_account(const Client& client, const Sourced& user, Io& io) {
  const Request request{.url = fmt::format("{}common/UserRealm/{}?api-version=1.0",
                                           client.authority, percent_encode(user.text())),
                        .headers = {{"Accept", "application/json"}},
                        .repeatable = true};
  if (text_at(json_reply(entra(), io.send(request)), "account_type") == "Federated") {
    Diagnostic fault{
        .code = Exit::kRefused,
        .message = user.text() + " is a federated account, which ropc cannot sign in",
        .help = "use interactive, devicecode or azurecli, or an account that Entra manages itself"};
    user.blame(fault);
    fail(std::move(fault));
  }
}

// A wrong password, a locked account, and AD FS's word for either.
bool counts_towards_lockout(const Diagnostic& fault) {
  return fault.code == Exit::kRefused &&
         (fault.provider_code == "AADSTS50126" || fault.provider_code == "AADSTS50053" ||
          fault.provider_code == "invalid_grant");
}

void hold_password(Diagnostic& refusal) {
  refusal.retry_after_seconds = kHoldSeconds;
  refusal.notes.push_back(
      fmt::format("repeated failures lock the account, so this password is not sent again for {} "
                  "s; another one is sent at once",
                  kHoldSeconds));
  refusal.notes.emplace_back(
      "to send this one sooner, run `argocd-k8s-auth cache clear` (with this run's --cache-dir, if "
      "any)");
}

Issued sign_in_by_password(const Client& client, const Sourced& user, const Sourced& password,
                           Io& io) {
  if (!client.is_adfs()) {
    refuse_federated_account(client, user, io);
  }
  const Fields grant{
      {"grant_type", "password"}, {"username", user.text()}, {"password", password.text()}};
  try {
    return redeem(client, client.url("token"), grant, io);
  } catch (Error& error) {
    if (error.first().provider_code == "AADSTS50126") {
      password.blame(error.first());
    }
    if (counts_towards_lockout(error.first())) {
      hold_password(error.first());
    }
    throw;
  }
}

}  // namespace

Login user_password(const Inputs& inputs) {
  Client client = read_person_client(inputs);
  client.pop_cluster = read_pop_cluster(inputs);
  const Sourced user{&kUsername, inputs.settings.require(kUsername)};
  const Sourced password{&kPassword, inputs.settings.require(kPassword)};
  const auto sign_in = [client, user, password](Io& io) {
    return sign_in_by_password(client, user, password, io);
  };
  Login login = person_login(inputs, client, {user.text(), Secret{password.text()}, sign_in});
  login.guards_lockout = true;
  login.lockout_key = {client.authority, client.tenant.text(), to_lower(user.text()),
                       password_part(Secret{password.text()})};
  return login;
}

}  // namespace k8s_auth::azure
