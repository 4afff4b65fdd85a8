#!/usr/bin/env bash
# cross_build.sh FOLDER builds shoal for 64-bit Arm there, and runs the CPU backend's tests under qemu-user.
# Arm's libraries are unpacked in FOLDER, so the computer's own packages do not change.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
if ! command -v aarch64-linux-gnu-g++ qemu-aarch64 | wc -l | grep -qx 2; then
  echo "This needs the packages g++-aarch64-linux-gnu and qemu-user."
  exit 77
fi
mkdir -p "$1"
cd "$1"
export SHOAL_ARM_ROOT=$PWD/root

if [[ ! -d root ]]; then
  mkdir -p apt/lists/partial apt/archives/partial
  touch apt/status
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64 -o Dir::State::Lists="$PWD/apt/lists"
    -o Dir::State::status="$PWD/apt/status" -o Dir::Cache="$PWD/apt" -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update
  # The cross-compiler brings its own C and C++ libraries.
  mapfile -t wanted < <(grep -h '^lib' "$root"/scripts/{,test-}packages.txt | grep -v 'netcdf\|mpi\|x86_64 only')
  "${apt[@]}" install --download-only --no-install-recommends -y "${wanted[@]}"
  for package in apt/archives/*.deb; do
    [[ ${package##*/} =~ ^(libc6|libstdc\+\+|libgcc|linux-libc) ]] || dpkg -x "$package" unpacked
  done
  mv unpacked root
fi

cmake -S "$root" -B build -G Ninja --toolchain "$root/cmake/aarch64-linux-gnu.cmake" -DBUILD_SHARED_LIBS=ON \
  -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE="-O2 -DNDEBUG" -DCMAKE_COMPILE_WARNING_AS_ERROR=ON \
  -DSHOAL_WITH_OPENCL=OFF -DSHOAL_WITH_MPI=OFF -DSHOAL_WITH_NETCDF=OFF -DSHOAL_INSTALL=OFF
cmake --build build --target test_cpu test_backend
# The sweeps must be NEON's: a fused multiply-add of four floats, and Philox's widening multiply.
aarch64-linux-gnu-objdump -d "$(find build -name baseline.cpp.o)" >sweeps.s
grep -q 'fmla.*\.4s' sweeps.s
grep -q 'umull.*\.2d' sweeps.s
ctest --test-dir build --tests-regex '^(cpu|backend)$' --timeout 3000 --output-on-failure
