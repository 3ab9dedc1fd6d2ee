cmake_minimum_required(VERSION 3.22)
project(tbhub VERSION 0.2.0 LANGUAGES CXX)

# Other compilers have other warnings, which should not stop a user's build.
string(REGEX MATCH "^GNU 12\\." tested_compiler "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
string(COMPARE NOTEQUAL "${tested_compiler}" "" is_tested_compiler)
option(TBHUB_WERROR "Treat compiler warnings as errors" ${is_tested_compiler})
option(CMAKE_UNITY_BUILD "Compile each folder's files together" ON)
option(TBHUB_WHOLE_PROGRAMS "Compile each of master/, agent/ and cli/ as one unit" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_program(CCACHE ccache)
if(CCACHE)
  # With a base directory, checkouts in different places share one cache.
  # Depend mode spares each miss a second run of the preprocessor.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_DEPEND=1 ${CCACHE})
endif()

# Designated initialisers leave fields to their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -fstack-protector-strong)
if(TBHUB_WERROR)
  add_compile_options(-Werror)
endif()

find_package(Threads REQUIRED)
# Boost's libraries have no stable ABI, and the program uses only a small part of Boost.URL.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS url)
find_package(CLI11 REQUIRED)
find_package(CURL 7.87 REQUIRED)
find_package(date REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(spdlog REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_path(UTFCPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(cjose REQUIRED IMPORTED_TARGET cjose)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(md REQUIRED IMPORTED_TARGET libmd)
pkg_check_modules(pq REQUIRED IMPORTED_TARGET libpq)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)

include(cmake/library.cmake)

add_subdirectory(common)
add_subdirectory(master)
add_subdirectory(agent)
add_subdirectory(cli)
add_subdirectory(tests/unit)
add_subdirectory(tests/sim)
add_subdirectory(tests/fuzz)

include(cmake/install.cmake)
