cmake_minimum_required(VERSION 4.4)
project(consumer C)

find_package(pca 1.0 QUIET)
if(pca_FOUND)
  message(FATAL_ERROR "libpca ${pca_VERSION} must not satisfy a request for version 1.0")
endif()

find_package(pca 0.1 REQUIRED)
add_executable(consumer consumer.c)
target_link_libraries(consumer PRIVATE pca::pca)

find_package(pca 0.1 REQUIRED COMPONENTS static)
add_executable(consumer-static consumer.c)
target_link_libraries(consumer-static PRIVATE pca::static)
