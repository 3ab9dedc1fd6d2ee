#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "common/base/json.hpp"
#include "common/base/paths.hpp"
#include "common/base/process.hpp"
#include "common/base/time.hpp"
#include "common/http/forwarded.hpp"
#include "common/http/message.hpp"
#include "common/http/url.hpp"
#include "common/protocol/messages.hpp"
#include "tests/unit/support.hpp"

namespace tbhub {

TEST_CASE("only a near miss counts as a likely typo") {
  const Strings words{"digits", "val", "baseline-large"};
  CHECK(likely_meant("digtis", words) == "digits");
  CHECK(likely_meant("VAL", words) == "val");
  CHECK(likely_meant("baselin-larg", words) == "baseline-large");
  for (const char* other : {"widgets", "vae", "baseline-small", ""}) CHECK_FALSE(likely_meant(other, words));
  CHECK_FALSE(likely_meant("digits", {}));
}

TEST_CASE("a shell reads a quoted word back as it was") {
  CHECK(shell_word("runs/lr=0.1") == "runs/lr=0.1");
  for (const std::string text : {"", "a b", "it's", "$(id) `id` *", "~", "ü;\\"})
    CHECK(output_of({{"/bin/sh", "-c", "printf '[%s]' " + shell_word(text)}}, 10s) == "[" + text + "]");
}

TEST_CASE("durations are read as people write them") {
  CHECK(parse_duration("300") == 300s);
  CHECK(parse_duration("1.5m") == 90s);
  CHECK(parse_duration(" 1H 5m ") == 65min);
  CHECK(parse_duration("10 minutes") == 10min);
  CHECK(parse_duration("250ms") == 250ms);
  for (const char* bad : {"", "-1", "5x", "m", "1h30", "nan", "1e99", "5 5"})
    CHECK_FALSE(parse_duration(bad));
  for (const Duration duration : {Duration(0), Duration(1500ms), Duration(26h + 5s)}) {
    CHECK(parse_duration(format_duration(duration)) == duration);
  }
}

TEST_CASE("sizes are powers of 1024, however they are spelt") {
  for (const char* text : {"4G", "4g", "4 GB", "4Gi", "4GiB", "4096M", "4294967296"})
    CHECK(parse_size(text) == 4 * kGiB);
  for (const char* bad : {"", "G", "-1G", "4X", "4kmb", "1e30"}) CHECK_FALSE(parse_size(bad));
  CHECK(format_size(1536 * kMiB) == "1.5 GiB");
}

TEST_CASE("times are RFC 3339") {
  const Time time = from_micros(1700000000123456);
  CHECK(format_time(time) == "2023-11-14T22:13:20.123456Z");
  CHECK(parse_time("2023-11-14T22:13:20.123456789Z") == time);
  CHECK(parse_time("2023-11-14T23:13:20.123456+01:00") == time);
  CHECK_FALSE(parse_time("2023-11-14"));
  CHECK(parse_time("2023-11-14T16:43:20.1234569-0530") == time);
  CHECK(parse_time("2023-11-14T21:43:20.123456-00:30") == time);
  for (const char* text : {"0001-01-01T00:00:00.000000Z", "9999-12-31T23:59:59.999999Z"})
    CHECK(format_time(parse_time(text).value_or(Time())) == text);
  for (const char* bad : {"", "Z", "2023-02-30T00:00:00Z", "2023-11-14T24:13:20Z", "2023-11-14T22:13:20",
                          "2023-11-14T22:13:20ZZ"})
    CHECK_FALSE(parse_time(bad));
}

TEST_CASE("printable text is one line of valid UTF-8") {
  CHECK(printable("größe 损失") == "größe 损失");
  CHECK(printable("a\nb\x1b[2J") == "a\\nb\\x1b[2J");
  CHECK(printable("\xff\xc0\xaf\xc2\x9b\xe2\x82") == "\\xff\\xc0\\xaf\\xc2\\x9b\\xe2\\x82");
}

TEST_CASE("a path is within a root only at a slash") {
  CHECK(normal_path("/a//b/./../c/") == "/a/c");
  CHECK(normal_path("/../..") == "/");
  CHECK(is_within("/srv/ml/a", "/srv/ml"));
  CHECK(is_within("/srv/ml", "/"));
  CHECK_FALSE(is_within("/srv/ml2", "/srv/ml"));
}

TEST_CASE("deep JSON is refused, and a parse error does not repeat the input") {
  CHECK_THROWS_WITH(parse_json(std::string(100000, '[')), says("nested"));
  CHECK(parse_json(R"(["\"[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[["])").size() == 1);
  CHECK_THROWS_WITH(parse_json(R"({"password": "hunter2)"), says("not valid JSON") && !says("hunter2"));
}

TEST_CASE("addresses") {
  CHECK(http::parse_address("HTTP://hub:9000/", 1).url() == "http://hub:9000");
  CHECK(http::parse_address("hub", 8080).url() == "http://hub:8080");
  CHECK(http::parse_address("[::1]:81", 1).host == "::1");
  CHECK_THROWS_WITH(http::parse_address("hub:99999", 1), says("not an address"));
  CHECK(http::parse_address("https://hub", 1) == http::Address{.host = "hub", .port = 443, .tls = true});
}

TEST_CASE("an address may have any host name, and only a port that exists") {
  CHECK(http::parse_address("10.0.0.1.nip.io:81", 1).host == "10.0.0.1.nip.io");
  CHECK(http::parse_address("[fe80::1%eth0]", 1).host == "fe80::1%eth0");
  CHECK(http::parse_address("https://hub/Lab/tb/", 1).url() == "https://hub/Lab/tb");
  for (const char* bad :
       {"", "hub:", "hub:0", "hub:65617", "ftp://hub", "ada@hub", "hub/path?x", "hub?x", "[::1", "a b"})
    CHECK_THROWS_WITH(http::parse_address(bad, 1), says("not an address"));
}

TEST_CASE("a URL keeps its path and query as they were written") {
  for (const std::string target : {"", "/", "/a%20b/?x=[1]|{2}"})
    CHECK(http::parse_url("https://hub:81" + target).target == target);
  CHECK_THROWS_WITH(http::parse_url("https://hub:x/?sig=hunter2"),
                    says("not an address") && !says("hunter2"));
}

TEST_CASE("a query may hold what browsers leave unescaped") {
  const http::Query query("tag=a[0]|{b}^`&&run_name=x+y%2B%C3%B6=&flag");
  CHECK(query.get("tag") == "a[0]|{b}^`");
  CHECK(query.get("runName") == "x y+ö=");
  CHECK(query.all("flag") == Strings{""});
  CHECK(http::percent_encode("a/b c+%ö~") == "a/b%20c%2B%25%C3%B6~");
  CHECK(http::percent_decode("a+b%2500") == "a+b%00");
  for (const char* bad : {"%", "a%4", "%zz", "a%00"})
    CHECK_THROWS_WITH(http::Query(bad), says("broken % escape"));
}

TEST_CASE("an object's key is taken literally") {
  const protocol::ObjectUri uri = protocol::split_uri("s3://logs/lr=1% a?#[b]//c").value();
  CHECK(Strings{uri.scheme, uri.bucket, uri.key} == Strings{"s3", "logs", "lr=1% a?#[b]//c"});
  CHECK(protocol::split_uri("s3://").value().bucket.empty());
  CHECK_FALSE(protocol::split_uri("/srv/s3://logs"));
}

TEST_CASE("gzip is accepted unless its weight is zero") {
  const auto accepts = [](const char* codings) {
    return http::Request{.headers = {{"Accept-Encoding", codings}}}.accepts_gzip();
  };
  for (const char* codings : {"gzip", "deflate, GZIP;q=0.5, br", "br;q=0, gzip"}) CHECK(accepts(codings));
  for (const char* codings : {"", "br", "gzip;q=0", "br;q=1, gzip ; q=0.0"}) CHECK_FALSE(accepts(codings));
}

TEST_CASE("a network holds the addresses under its prefix, however they are written") {
  const auto holds = [](const char* network, const char* address) {
    return http::Network::parse(network).value().contains(address);
  };
  CHECK(holds("10.1.2.3/9", "10.127.0.1"));
  CHECK(holds("10.0.0.0/9", "::ffff:10.0.0.1"));
  CHECK(holds("2001:db8::/32", "2001:db8:1::1"));
  CHECK_FALSE(holds("10.0.0.0/9", "10.128.0.1"));
  CHECK_FALSE(holds("10.0.0.1", "10.0.0.2"));
  CHECK_FALSE(holds("0.0.0.0/0", "::1"));
  CHECK_FALSE(holds("::/0", "::1%text"));
  CHECK_FALSE(holds("::/0", "text"));
  for (const char* bad : {"", "10.0.0/8", "10.0.0.0/33", "10.0.0.0/", "::/129"})
    CHECK_FALSE(http::Network::parse(bad));
}

TEST_CASE("a digest always gives the same UUID") {
  CHECK(uuid_from_digest("0123456789abcdef0123456789abcdef") == "01234567-89ab-8cde-8f01-23456789abcd");
}

TEST_CASE("a command's output leaves out what it says on standard error, unless it fails") {
  CHECK(output_of({{"/bin/sh", "-c", "echo '{remark}' >&2; echo answer"}}, 1min) == "answer\n");
  CHECK_THROWS_WITH(output_of({{"/bin/sh", "-c", "echo why >&2; echo noise; exit 1"}}, 1min),
                    says("failed: why"));
}

TEST_CASE("removing a cookie keeps the others") {
  http::Request request{.headers = {{"cookie", "a=1; auth=secret"}, {"Cookie", "auth =again;oauth=2"}}};
  CHECK(request.cookies("auth") == std::vector<std::string_view>{"secret", "again"});
  CHECK(request.cookies_without([](std::string_view name) { return name == "auth"; }) == "a=1; oauth=2");
}

TEST_CASE("link messages ignore fields from later releases, and refuse unknown types") {
  const auto stop = protocol::decode_master_message(R"({"type":"stop","allocation_id":"a.1","later":1})");
  CHECK(std::get<protocol::Stop>(stop).allocation_id == "a.1");
  CHECK_THROWS_WITH(protocol::decode_agent_message(R"({"type":"stop"})"), says("unknown message type"));
}

}  // namespace tbhub
