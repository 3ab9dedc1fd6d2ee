tbhub_library(base LINKS Boost::headers date::date spdlog::spdlog ${DEFLATE_LIBRARY} PkgConfig::sodium PkgConfig::yaml
              HOT)
target_include_directories(common_base SYSTEM PRIVATE ${UTFCPP_INCLUDE_DIR})
target_link_libraries(common_base PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS TBHUB_VERSION="${PROJECT_VERSION}")

tbhub_library(events LINKS PkgConfig::isal HOT)
target_include_directories(common_events SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
tbhub_library(protocol LINKS Boost::url)
tbhub_library(metrics LINKS PkgConfig::prometheus HOT)

tbhub_library(http LINKS Boost::url CURL::libcurl OpenSSL::SSL HOT)
target_compile_definitions(common_http PRIVATE BOOST_ASIO_NO_DEPRECATED BOOST_ASIO_SEPARATE_COMPILATION
                                               BOOST_BEAST_SEPARATE_COMPILATION)
# A relayed request has eight coroutine frames at once, and several requests often end together.
target_compile_definitions(common_http PRIVATE BOOST_ASIO_RECYCLING_ALLOCATOR_CACHE_SIZE=32)
# In a unity build, g++ takes each file for a header, and so objects to its coroutines' private types.
target_compile_options(common_http PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
# Each of these takes as long as a whole folder. Neither is on the path of a board's traffic, so the second, which is
# the slowest file to compile, gets the lightest optimisation.
set_source_files_properties(http/boost_sources.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(http/websocket.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Og>)
