sluice_add_example(kv_cache)

# nlohmann/json, from the system or else fetched. FetchContent would stop the whole configuration
# on a machine without a network, where the other examples must still build.
set(json_url https://github.com/nlohmann/json/releases/download/v3.11.3/json.tar.xz)
set(json_sha256 d6c65aca6b1ed68e7a182f4757257b107ae403032760ed6ef121c9d55e81757d)
set(json_archive "${CMAKE_CURRENT_BINARY_DIR}/json.tar.xz")

find_path(SLUICE_JSON_INCLUDE nlohmann/json.hpp DOC "The directory that has nlohmann/json.hpp")
if(NOT SLUICE_JSON_INCLUDE)
  file(DOWNLOAD ${json_url} "${json_archive}" STATUS status TIMEOUT 20)
  list(GET status 0 failed)
  if(NOT failed)
    file(SHA256 "${json_archive}" sha256)
  endif()
  if(failed OR NOT sha256 STREQUAL json_sha256)
    message(NOTICE "sluice: nlohmann/json was not found (apt install nlohmann-json3-dev) and could "
                   "not be fetched, so the example load_checkpoint is neither built nor tested.")
    return()
  endif()
  file(ARCHIVE_EXTRACT INPUT "${json_archive}" DESTINATION "${CMAKE_CURRENT_BINARY_DIR}")
  set_property(CACHE SLUICE_JSON_INCLUDE PROPERTY VALUE
               "${CMAKE_CURRENT_BINARY_DIR}/json/single_include")
endif()
add_library(json_headers INTERFACE IMPORTED)
target_include_directories(json_headers INTERFACE "${SLUICE_JSON_INCLUDE}")

sluice_add_example(load_checkpoint NO_TEST SOURCE ../load_checkpoint.cu LIBRARIES json_headers)
foreach(target IN ITEMS load_checkpoint load_checkpoint_host load_checkpoint_hip)
  sluice_test_example(${target}
    python3 "${PROJECT_SOURCE_DIR}/tests/examples/load_checkpoint_test.py" "$<TARGET_FILE:${target}>")
endforeach()
