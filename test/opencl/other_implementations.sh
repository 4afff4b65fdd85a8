#!/usr/bin/env bash
# other_implementations.sh rusticl|intel BUILD PRELOAD checks shoal on a second OpenCL implementation, on the CPU.
# It is unpacked under BUILD and named to the loader alone, so the computer's own list of devices does not change.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
bin=$2/bin
own=$2/other_opencl/$1
mkdir -p "$own/no_vendors"
cd "$own"

if [[ $1 == rusticl ]]; then
  # It needs libclc-15 and libllvmspirvlib15, which .ci/packages.txt lists.
  [[ -d usr ]] || { apt-get download mesa-opencl-icd && dpkg -x mesa-opencl-icd_*.deb .; }
  OCL_ICD_VENDORS=$(echo "$own"/usr/lib/*/libRusticlOpenCL.so.1)
  export OCL_ICD_VENDORS RUSTICL_ENABLE=llvmpipe
  name=llvmpipe
else
  [[ -f lib/libintelocl.so ]] || { python3 -m venv . && bin/pip install --quiet intel-opencl-rt intel-cmplr-lib-rt; }
  # It brings Khronos's loader.
  export OCL_ICD_VENDORS=$own/no_vendors OCL_ICD_FILENAMES=$own/lib/libintelocl.so LD_LIBRARY_PATH=$own/lib
  name=intel
fi

"$bin/shoal" selftest --device "$name"
common=(--device "$name" --precision single --particles 3000 --seed 1)
for resampler in systematic stratified multinomial residual; do
  "$bin/local_level" validate --data "$root/examples/data/nile.csv" --resampler "$resampler" "${common[@]}"
done
for model in stochastic_volatility sir; do
  "$bin/$model" simulate --rows 10 --paths 1 --seed 1 --write-data "$model.csv" >/dev/null
  "$bin/$model" validate --data "$model.csv" "${common[@]}"
done

[[ $1 == intel ]] || exit 0
# Dressed as a GPU by other_devices.cpp, it runs a GPU's kernels. Their bits must be the same, also where the driver
# allows a kernel smaller groups than the device.
preload=$3
result() {
  read -ra words <<<"$2"
  DEVICE0=$1 LD_PRELOAD=$preload "$bin/local_level" "${words[@]}" --data "$root/examples/data/nile.csv" --seed 1 \
    --device intel --json | sed -E 's/"(seconds|device)":("[^"]*"|[^,}]*)//g'
}
for job in "filter --particles 1000" "filter --particles 2e4 --resampler residual --quantiles 0.5 --precision single" \
  "smc2 --draws 10 --particles 300 --max-particles 300"; do
  expected=$(result gpu=0 "$job")
  for dress in units=20 units=20,kernel_limit=64; do
    found=$(result "$dress" "$job")
    [[ $found == "$expected" ]] || { echo "$job differs with $dress: $found against $expected" && exit 1; }
  done
done
