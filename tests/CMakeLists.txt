file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE gpuready_render GTest::gmock_main)
target_compile_definitions(unit_tests PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data"
                                              TEST_CHILD="$<TARGET_FILE:test_child>")
# Optimising the tests would double their build time. At -O0 MinGW has too many sections, with names too long.
target_compile_options(unit_tests PRIVATE "$<IF:$<BOOL:${MINGW}>,-O1;-Wa$<COMMA>-mbig-obj,-O0>")
# Parsing the headers takes most of a file's time, so the files are one unit, and each has a namespace of its own.
set_target_properties(unit_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_executable(test_child standin/child.cpp)
target_link_libraries(test_child PRIVATE gpuready_host)
add_dependencies(unit_tests test_child)
foreach(name launcher relay)
  add_executable(standin_${name} standin/${name}.cpp)
  target_link_libraries(standin_${name} PRIVATE gpuready_host)
  add_dependencies(unit_tests standin_${name})
endforeach()

# The whole-program tests build these two themselves. The targets give clang-tidy their flags.
add_library(standin_driver OBJECT EXCLUDE_FROM_ALL standin/driver.cpp standin/devices.cpp standin/grid.cpp
            standin/runtime.cpp)
target_link_libraries(standin_driver PRIVATE gpuready_options)
add_library(standin_saboteur OBJECT EXCLUDE_FROM_ALL standin/saboteur.cpp)
target_link_libraries(standin_saboteur PRIVATE gpuready_options)

if(NOT WIN32)
  add_executable(standin_twice standin/twice.cpp)
  target_link_libraries(standin_twice PRIVATE gpuready_cli)
  add_dependencies(unit_tests standin_twice)

  add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/targets.cpp)
  target_link_libraries(fuzzer PRIVATE gpuready_render)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

include(GoogleTest)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120)
