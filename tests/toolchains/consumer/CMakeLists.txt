# A project outside the tree, built against the installed package by ../run.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX CUDA)

find_package(sluice REQUIRED)

add_executable(with_nvcc ../../../examples/first_pipeline.cu)
target_link_libraries(with_nvcc PRIVATE sluice::sluice)

add_executable(without_nvcc round_trip.cpp)
target_link_libraries(without_nvcc PRIVATE sluice::sluice)

add_executable(on_host round_trip.cpp)
target_link_libraries(on_host PRIVATE sluice::host)

add_executable(compiled ../../../examples/first_pipeline.cu)
target_link_libraries(compiled PRIVATE sluice::compiled)
