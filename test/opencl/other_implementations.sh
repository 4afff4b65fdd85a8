#!/usr/bin/env bash
# other_implementations.sh rusticl|intel BUILD checks shoal on a second OpenCL implementation, which runs on the CPU.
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
