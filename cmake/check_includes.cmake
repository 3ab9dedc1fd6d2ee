# Fails if one of FILES includes a header of this project from outside FOLDERS, or if a folder there
# other than the first two (the files' own, and common/base) is never included.
cmake_minimum_required(VERSION 3.22)

list(GET FOLDERS 0 own)
set(unused ${FOLDERS})
list(REMOVE_ITEM unused ${own} common/base)
foreach(file IN LISTS FILES)
  file(STRINGS ${file} lines REGEX "^[ \t]*#[ \t]*include[ \t]*(\"|<(\\.|agent/|cli/|common/|master/|tests/))")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE "^[^\"<]*[\"<]([^\">]*).*" "\\1" header "${line}")
    get_filename_component(folder ${header} DIRECTORY)
    if(NOT folder IN_LIST FOLDERS)
      message(SEND_ERROR "${file} includes ${header}, but the USES of ${own} do not name that folder. "
                         "Write the path from the top of the checkout, and add its folder there.")
    endif()
    list(REMOVE_ITEM unused "${folder}")
  endforeach()
endforeach()
if(unused)
  message(SEND_ERROR "${own} includes nothing from ${unused}; take that out of its USES.")
endif()
