cmake_minimum_required(VERSION 4.4)
project(consumer C)

include(FetchContent)
FetchContent_Declare(pca GIT_REPOSITORY "${REPOSITORY}" GIT_TAG "${REVISION}")
FetchContent_MakeAvailable(pca)

add_executable(consumer ../consumer/consumer.c)
target_link_libraries(consumer PRIVATE pca::pca)

set_target_properties(consumer PROPERTIES INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
install(TARGETS consumer)
