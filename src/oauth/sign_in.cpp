#include "k8s_auth/oauth/sign_in.h"

#include <fmt/core.h>

#include "k8s_auth/base/log.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/crypto/digest.h"

namespace k8s_auth::oauth {
namespace {

// Each way to ask for an account (by its name, or by none) has one sign-in. So signing in as a
// second account never changes whom the first one's contexts log in as.
class KeptSignIn {
 public:
  KeptSignIn(const Client& client, const Person& person)
      : unnamed_realm_(client.realm),
        name_(to_lower(person.name)),
        password_(person.password),
        realm_(name_.empty() ? unnamed_realm_
                             : fmt::format("{} for {}{}", unnamed_realm_, name_,
                                           password_.empty() ? "" : " by password")) {}

  [[nodiscard]] std::optional<SignIn> find(const SignIns& sign_ins) const {
    if (auto own = sign_ins.in_realm(realm_); !own.empty()) {
      return own.front();
    }
    if (!name_.empty() && password_.empty()) {
      for (const SignIn& other : sign_ins.in_realm(unnamed_realm_)) {
        if (equals_ignoring_case(other.account, name_)) {
          return other;
        }
      }
    }
    return std::nullopt;
  }

  // Empty when the sign-in was made with another password.
  [[nodiscard]] Secret refresh_token(const SignIn& sign_in) const {
    const std::string& kept = sign_in.refresh_token.reveal();
    const Secret token{password_.empty() ? kept : kept.substr(kept.find(' ') + 1)};
    return sealed(token).reveal() == kept ? token : Secret{};
  }

  [[nodiscard]] Secret sealed(const Secret& token) const {
    return password_.empty() ? token
                             : Secret{to_hex(hmac_sha256(token.reveal(), password_.reveal())) +
                                      " " + token.reveal()};
  }

  [[nodiscard]] bool replace(const SignIns& sign_ins, const Issued& issued, TimePoint now) const {
    for (const SignIn& earlier : sign_ins.in_realm(realm_)) {
      sign_ins.forget(earlier);
    }
    return issued.refresh_token.empty() ||
           sign_ins.save({realm_, issued.token.identity, sealed(issued.refresh_token), now});
  }

 private:
  std::string unnamed_realm_;
  std::string name_;
  Secret password_;
  std::string realm_;
};

// Nothing when only a new sign-in can help; `refusal` then says why. An outage throws, and costs
// nobody their sign-in.
std::optional<Token> renew(const Client& client, const KeptSignIn& kept, Io& io,
                           Diagnostic& refusal) {
  const SignIns sign_ins = io.sign_ins();
  auto sign_in = kept.find(sign_ins);
  const Secret refresh_token = sign_in ? kept.refresh_token(*sign_in) : Secret{};
  if (!sign_in || refresh_token.empty()) {
    return std::nullopt;
  }
  try {
    Issued issued = client.redeem(
        {{"grant_type", "refresh_token"}, {"refresh_token", refresh_token.reveal()}}, io);
    issued.token.identity = sign_in->account;
    sign_in->refresh_token = kept.sealed(issued.refresh_token);
    if (!issued.refresh_token.empty() && !sign_ins.save(*sign_in)) {
      log::debug("the new refresh token could not be kept");
    }
    return issued.token;
  } catch (Error& error) {
    if (error.code() != Exit::kRefused && error.code() != Exit::kNeedsPerson &&
        !client.ends_sign_in(error.first())) {
      throw;
    }
    refusal = error.first();
    log::debug("the sign-in of {} no longer serves: {}", sign_in->account, refusal.message);
    if (client.ends_sign_in(refusal)) {
      sign_ins.forget(*sign_in);
    }
    return std::nullopt;
  }
}

Issued sign_in_afresh(const Person& person, const Diagnostic& refusal, Io& io) {
  try {
    return person.sign_in(io);
  } catch (Error& error) {
    Diagnostic& fault = error.first();
    if (fault.provider_code.empty() && !refusal.message.empty()) {
      fault.provider_code = refusal.provider_code;
      fault.correlation_id = refusal.correlation_id;
      fault.notes.push_back("the earlier sign-in was refused: " + refusal.message);
      // Were this an outage, the cache would serve the refused sign-in's last token.
      if (fault.code == Exit::kNetwork || fault.code == Exit::kProviderDown) {
        fault.code = refusal.code;
      }
    }
    throw;
  }
}

void warn_of_other_account(const Person& person, const Token& token, Io& io) {
  if (!person.name.empty() && person.password.empty() &&
      !equals_ignoring_case(person.name, token.identity)) {
    io.warn({.message = fmt::format("signed in as {}, though {} was asked for", token.identity,
                                    person.name)});
  }
}

}  // namespace

Login person_login(Login login, const Client& client, const Person& person, bool wants_cache) {
  const KeptSignIn kept{client, person};
  login.costly = true;
  if (!person.name.empty()) {
    login.source.identity = person.name;
  }
  extend(login.source.key, {to_lower(person.name), person.password.reveal()});
  // A login to another cluster may have replaced the account since this token was cached.
  login.confirm = [kept](const Token& token, Io& io) {
    const auto sign_in = kept.find(io.sign_ins());
    return !sign_in || sign_in->account == token.identity;
  };
  login.source.fetch = [client, person, kept, wants_cache](Io& io) {
    Diagnostic refusal;
    if (auto token = renew(client, kept, io, refusal)) {
      return *token;
    }
    const Issued issued = sign_in_afresh(person, refusal, io);
    warn_of_other_account(person, issued.token, io);
    if (!kept.replace(io.sign_ins(), issued, io.now()) && wants_cache && person.password.empty()) {
      io.warn({.message = "the sign-in could not be kept, so you will be asked again",
               .help = "make ~/.cache writable, or pass --cache-dir"});
    }
    return issued.token;
  };
  return login;
}

}  // namespace k8s_auth::oauth
