#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <vector>

#include "attempts.h"
#include "fake_clock.h"
#include "http/connection.h"
#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/http/client.h"
#include "k8s_auth/log/render.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/util/encoding.h"
#include "scratch_folder.h"

namespace k8s_auth {

// Where test-helper is.
inline std::string helpers_folder() { return parent_folder(real_path(running_binary())); }

// Ways for a server to answer one attempt.
inline Transport replying(int status, const std::string& body = "", const Fields& headers = {}) {
  return [response = Response{status, headers, body}](const Request&, const Deadline&) {
    return response;
  };
}

inline Response breaks_off(const Request& /*request*/, const Deadline& /*deadline*/) {
  throw TransientError{{.code = Exit::kNetwork, .message = "the connection broke off"}, true};
}

inline Response does_not_listen(const Request& /*request*/, const Deadline& /*deadline*/) {
  throw TransientError{{.code = Exit::kNetwork, .message = "cannot connect"}, false};
}

// It is cut short as a connection would cut it.
inline Transport taking(Milliseconds time, const Transport& answer) {
  return [=](const Request& request, const Deadline& deadline) {
    const Milliseconds allowed = request.retry.attempt_limit.value_or(time);
    deadline.clock().sleep(std::min({time, allowed, deadline.remaining()}));
    if (deadline.passed()) {
      deadline.expire("waiting for the server", "raise --timeout");
    }
    if (allowed < time) {
      throw TransientError{{.code = Exit::kNetwork, .message = "no answer in time"}, true};
    }
    return answer(request, deadline);
  };
}

inline Transport stalling() { return taking(Seconds{86'400}, breaks_off); }

// A home with a cache, a clock and a server, for whole logins that take no real time.
class World : public testing::Test {
 protected:
  struct Result {
    Exit code = Exit::kOk;
    std::string token;
    TimePoint expires_at{};
    TokenSource source = TokenSource::kFresh;
    std::string said;  // its faults or its warnings
    Milliseconds took{};
  };

  struct Sent : Request {
    Milliseconds at;
  };

  Result log_in(std::string_view command, const std::vector<Assignment>& flags = {}) {
    const Milliseconds start = clock.elapsed;
    Result result;
    std::vector<Diagnostic> said;
    try {
      Attempt attempt{settings_from(variables, flags), Deadline{clock, Seconds{20}}};
      attempt.configure(find_provider(command), nullptr);
      if (server) {
        attempt.io().transport = with_retries(std::bind_front(&World::answer, this));
      }
      attempt.resolve();
      const Grant grant = attempt.obtain();
      result = {.token = grant.token.bearer().reveal(),
                .expires_at = grant.token.expires_at,
                .source = grant.source};
      said = attempt.settings().take_warnings();
    } catch (const Error& error) {
      result.code = error.code();
      said = error.faults();
    }
    for (const Diagnostic& each : said) {
      result.said += to_line(each) + "\n";
    }
    result.took = clock.elapsed - start;
    return result;
  }

  void set(const std::vector<Assignment>& more) {
    variables.insert(variables.end(), more.begin(), more.end());
  }

  // Returns its path.
  std::string write(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = home + "/" + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream{path, std::ios::binary} << text;
    return path.string();
  }

  // An outage that starts now, and then ends.
  void fail_for(Milliseconds length, const Transport& fault) {
    server = [=, this, end = clock.elapsed + length, healthy = server](const Request& request,
                                                                       const Deadline& deadline) {
      return (clock.elapsed < end ? fault : healthy)(request, deadline);
    };
  }

  FakeClock clock;
  ScratchFolder scratch;
  std::string home = scratch.path;
  CacheFolder cache = open_cache();
  std::vector<Assignment> variables{{std::string{kHomeVariable}, home}};

  std::deque<Transport> script;  // answers the next requests
  Transport server;              // answers the rest; with none, requests are really sent
  std::vector<Sent> requests;

 private:
  Response answer(const Request& request, const Deadline& deadline) {
    requests.push_back({request, clock.elapsed});
    if (script.empty()) {
      return server(request, deadline);
    }
    const Transport next = script.front();
    script.pop_front();
    return next(request, deadline);
  }

  [[nodiscard]] CacheFolder open_cache() const {
    std::vector<std::string> problems;
    return CacheFolder::open({.home = home}, CacheFolder::Missing::kCreate, problems).value();
  }
};

// A service principal, and an Entra whose tokens are numbered.
class AzureWorld : public World {
 protected:
  AzureWorld() {
    set({{"AAD_LOGIN_METHOD", "spn"},
         {"AZURE_CLIENT_ID", "client"},
         {"AZURE_TENANT_ID", "tenant"},
         {"AZURE_CLIENT_SECRET", "a generated secret of the usual length"},
         {"AZURE_AUTHORITY_HOST", "https://login.example.test/"}});
    server = entra;
  }

  Result azure(const std::vector<Assignment>& flags = {}) { return log_in("azure", flags); }

  int issued = 0;
  Transport entra = [this](const Request& request, const Deadline& /*deadline*/) {
    if (request.url.ends_with("/devicecode")) {
      return Response{200, {}, R"({"device_code": "a-device-code", "interval": 1,
                                   "message": "Enter the code ABCD"})"};
    }
    const std::string number = std::to_string(++issued);
    return Response{200,
                    {},
                    R"({"expires_in": 3599, "access_token": "access-)" + number +
                        R"(", "refresh_token": "refresh-)" + number + R"("})"};
  };
};

}  // namespace k8s_auth
