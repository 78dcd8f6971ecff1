#include <gtest/gtest.h>

#include <map>

#include "k8s_auth/cache/store.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/data/yaml.h"
#include "k8s_auth/os/process.h"
#include "k8s_auth/settings/flags.h"
#include "k8s_auth/settings/reader.h"
#include "k8s_auth/settings/settings.h"
#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/text.h"
#include "random_text.h"

namespace k8s_auth {
namespace {

constexpr int kRounds = 1000;
constexpr Setting kTwoNames{.flag = "thing",
                            .variables = {"STRONG", "WEAK"},
                            .kind = Kind::kSecret,
                            .fallback = "fallback",
                            .letter = 't'};

TEST(Property, TheStrongestDefinitionWinsEvenWhenEmpty) {
  using Rank = Layer::Rank;
  constexpr std::array kRanks{Rank::kCommandLine, Rank::kClusterArguments,   Rank::kFile,
                              Rank::kFile,        Rank::kClusterEnvironment, Rank::kProcess};
  // Layer and name, strongest first. The last two layers are one environment.
  const std::vector<std::pair<std::size_t, std::string>> order{
      {0, "thing"}, {1, "thing"},  {3, "STRONG"}, {3, "WEAK"}, {2, "STRONG"},
      {2, "WEAK"},  {4, "STRONG"}, {5, "STRONG"}, {4, "WEAK"}, {5, "WEAK"}};
  RandomText random{1};
  for (int round = 0; round < kRounds; ++round) {
    std::array<Layer, kRanks.size()> layers;
    std::vector<std::string> defined;
    for (const auto& [layer, name] : order) {
      if (random.below(5) == 0) {
        defined.push_back(random.below(4) == 0 ? "" : name + std::to_string(layer));
        layers.at(layer).assignments.push_back({name, defined.back()});
      }
    }
    Settings layered;
    for (const std::size_t layer : {5U, 2U, 0U, 4U, 3U, 1U}) {
      layers.at(layer).rank = kRanks.at(layer);
      layered = layered.with(layers.at(layer));
    }
    const Deadline deadline{real_clock(), Seconds{20}};
    SettingsReader settings{layered, FileAccess{deadline}};
    const bool falls_back = defined.empty() || defined.front().empty();
    ASSERT_EQ(settings.get(kTwoNames).text, falls_back ? "fallback" : defined.front()) << round;
    ASSERT_EQ(settings.readings().at(0).hidden.size(), defined.size() - (falls_back ? 0 : 1));
  }
}

TEST(Property, TextSurvivesYaml) {
  RandomText random{2};
  for (int round = 0; round < kRounds; ++round) {
    const Json written{{"list", Json::array({random.text(), random.text()})},
                       {"k" + random.text(), random.text()}};
    Json read;
    read_documents(to_yaml_text(written), "it",
                   [&read](Json document, int) { read = std::move(document); });
    ASSERT_EQ(read, written);
  }
}

TEST(Property, TextSurvivesAForm) {
  RandomText random{3};
  for (int round = 0; round < kRounds; ++round) {
    const Fields fields{{random.text(), random.text()}, {random.text(), random.text()}};
    ASSERT_EQ(decode_form(encode_form(fields)), fields);
  }
}

TEST(Property, QuotedTextSurvivesAnEnvFile) {
  RandomText random{4};
  for (int round = 0; round < kRounds; ++round) {
    const std::string text = random.text();
    ASSERT_EQ(parse_env_file("export K=" + shell_quote(text) + "\n", "it").at(0).value, text);
  }
}

TEST(Property, AFlagsValueIsNeverAltered) {
  RandomText random{5};
  const SettingList settings{&kTwoNames};
  for (int round = 0; round < kRounds; ++round) {
    const std::string value = random.text() + (random.below(4) == 0 ? "]" : "");
    for (const auto& arguments : {std::vector<std::string>{"--thing", value},
                                  {"--thing=" + value},
                                  {"-t", value},
                                  {"-t=" + value}}) {
      ASSERT_EQ(parse_arguments(arguments, settings).flags.at(0).value, value) << arguments[0];
    }
  }
}

TEST(Property, DifferentCacheKeysAreSpeltDifferently) {
  // Few pieces, and those the spelling itself uses, so that any ambiguity would be met.
  constexpr std::array<std::string_view, 6> kParts{"", "1", ":", "1:", "0:", "1:1"};
  RandomText random{6};
  std::map<std::string, CacheKey> seen;
  for (int round = 0; round < 10 * kRounds; ++round) {
    CacheKey key(random.below(5));
    for (std::string& part : key) {
      part = kParts.at(random.below(kParts.size()));
    }
    ASSERT_EQ(seen.try_emplace(spell_key(key), key).first->second, key);
  }
}

}  // namespace
}  // namespace k8s_auth
