#include "master/proxy/assets.hpp"

#include "tests/unit/support.hpp"

namespace tbhub::master {

TEST_CASE("a flood of files cannot push out one that a browser is on its way to") {
  Assets assets(200);
  const Time start = from_micros(1700000000000000);
  const auto key_of = [](const std::string& content) { return Assets::Key(digest(content) + "/index.js"); };
  REQUIRE(assets.add(key_of("honest"), "honest", start));
  int taken = 0;
  for (int i = 0; i < 20; ++i)
    taken += assets.add(key_of(std::to_string(i)), std::to_string(i), start + 1s) ? 1 : 0;
  CHECK((taken > 0 && taken < 20));
  CHECK(assets.promise(key_of("honest"), start + 50s));
  CHECK(assets.add(key_of("later"), "later", start + 70s));
  CHECK(assets.promise(key_of("honest"), start + 70s));
}

}  // namespace tbhub::master
