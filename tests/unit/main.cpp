// Run it from the top of the checkout, where it finds config/ and docs/.

#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

// NOLINTNEXTLINE(bugprone-exception-escape): Catch2 catches what the tests throw
int main(int count, char** arguments) { return Catch::Session().run(count, arguments); }
