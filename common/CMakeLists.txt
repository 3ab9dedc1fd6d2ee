tbhub_library(base LINKS spdlog::spdlog ${DEFLATE_LIBRARY} PkgConfig::sodium PkgConfig::yaml)
target_link_libraries(common_base PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
set_source_files_properties(base/version.cpp TARGET_DIRECTORY common_base
                            PROPERTIES COMPILE_DEFINITIONS TBHUB_VERSION="${PROJECT_VERSION}")

tbhub_library(events USES common/base LINKS PkgConfig::isal)
target_include_directories(common_events SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
tbhub_library(protocol USES common/base)
tbhub_library(metrics USES common/base LINKS PkgConfig::prometheus)

tbhub_library(http USES common/base LINKS Boost::headers OpenSSL::SSL)
target_compile_definitions(common_http PRIVATE BOOST_ASIO_NO_DEPRECATED BOOST_ASIO_SEPARATE_COMPILATION
                                               BOOST_BEAST_SEPARATE_COMPILATION)
# A relayed request has this many coroutine frames at once, and so reuses them all.
target_compile_definitions(common_http PRIVATE BOOST_ASIO_RECYCLING_ALLOCATOR_CACHE_SIZE=8)
