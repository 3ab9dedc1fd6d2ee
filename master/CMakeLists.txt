# A folder may use only those above it.

tbhub_library(core/model USES common/protocol)
tbhub_library(core/scheduler USES common/protocol master/core/model HOT)
tbhub_library(config USES common/http common/protocol master/core/model)

# These two parts of features hold no SQL, so the command line can check a user's config file with them.
tbhub_library(boards/config USES master/config master/core/model)
tbhub_library(experiments/model USES common/events common/protocol master/config master/core/model)

tbhub_library(core/database USES master/config LINKS PkgConfig::pq)
file(GLOB migrations CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/migrations/*.sql)
tbhub_embed(master_core_database tbhub::master::migration_files ${migrations})

tbhub_library(core/tables USES master/core/database master/core/model)
tbhub_library(core/control USES common/http common/metrics master/core/model master/core/scheduler master/core/tables
              HOT)
tbhub_library(http USES common/http common/protocol master/config master/core/control master/core/model HOT)

tbhub_library(web USES common/http master/core/model master/http)
file(GLOB web_files CONFIGURE_DEPENDS web/static/*)
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
          DOC "The bundle of Chart.js 3, which Debian has in libjs-chart.js")
tbhub_embed(master_web tbhub::master::web_files ${web_files} ${CHART_JS})
file(GLOB ui_files CONFIGURE_DEPENDS web/ui/*)
tbhub_embed(master_web tbhub::master::ui_files ${ui_files})

find_program(SYSTEM_PYTHON python3 HINTS /usr/bin REQUIRED DOC "A Python that has flit_core, which Debian has in flit")
file(GLOB python_package CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/tbhub/*.py ${PROJECT_SOURCE_DIR}/python/*.*)
set(wheel ${PROJECT_BINARY_DIR}/tbhub-${PROJECT_VERSION}-py3-none-any.whl)
add_custom_command(
  OUTPUT ${wheel}
  COMMAND ${CMAKE_COMMAND} -E env SOURCE_DATE_EPOCH=315532800 ${SYSTEM_PYTHON} -m flit_core.wheel --outdir ${PROJECT_BINARY_DIR}
          ${PROJECT_SOURCE_DIR}/python
  DEPENDS ${python_package}
  VERBATIM)
tbhub_embed(master_web tbhub::master::wheel_files ${wheel})

tbhub_library(logs USES common/protocol master/core/control master/core/database master/core/model master/http)
tbhub_library(accounts/auth USES common/protocol master/core/database master/core/model master/http HOT)
tbhub_library(accounts USES common/http master/accounts/auth master/config master/core/database master/core/model
              master/core/scheduler master/http master/web LINKS PkgConfig::cjose)
tbhub_library(cluster USES common/http common/metrics common/protocol master/accounts/auth master/config
              master/core/control master/core/database master/core/model master/core/scheduler master/http master/logs)
tbhub_library(experiments USES master/experiments/model common/events common/protocol master/accounts master/cluster master/config
              master/core/control master/core/database master/core/model master/http master/logs)
tbhub_library(summaries USES master/cluster master/config master/experiments
              master/experiments/model master/http)
tbhub_library(boards USES master/summaries master/boards/config master/experiments/model master/accounts master/accounts/auth master/cluster master/config master/core/control
              master/core/model master/core/tables master/experiments master/http master/logs)
tbhub_library(uploads USES common/events common/http common/protocol master/accounts master/boards master/boards/config
              master/cluster master/core/control master/core/database master/core/model master/http)
tbhub_library(jobs USES master/experiments/model master/cluster master/config master/core/control master/core/model
              master/experiments master/http master/logs)
tbhub_library(compat/determined USES master/experiments/model common/http master/boards master/cluster master/config master/core/tables
              master/experiments master/http)
tbhub_library(compat/vertex USES master/experiments/model common/http master/accounts master/config master/core/database master/experiments
              master/http master/jobs)
tbhub_library(proxy USES common/http common/metrics common/protocol master/accounts/auth master/cluster master/config
              master/core/control master/core/model master/http master/web HOT)
tbhub_library(app USES common/protocol master/accounts master/boards master/cluster master/compat/determined
              master/compat/vertex master/config master/core/control master/core/tables master/experiments master/http
              master/jobs master/logs master/proxy master/uploads master/web)
