#!/bin/bash
# make_fixtures.sh COMMIT FOLDER builds shoal as it was at COMMIT, and makes the checkpoints that FOLDER/runs.txt lists.
# Beside each goes what that version gave on resuming it, with the result cut down to one variable.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
old=${OLD_BUILD:-$(mktemp -d)}
if [ ! -d "$old/build" ]; then
  git -C "$here/../.." archive "$1" | tar -x -C "$old"
  # So that runs small enough to store can be interrupted between their rows.
  sed -i 's/first_particle_steps = 4e6/first_particle_steps = 1e3/' "$old/src/engine/pacer.cpp"
  cmake -S "$old" -B "$old/build" -G Ninja -DBUILD_SHARED_LIBS=ON -DSHOAL_BUILD_TESTS=OFF -DSHOAL_BUILD_EXAMPLES=OFF
  cmake --build "$old/build" --target shoal
fi
models=$old/upgrade_models
c++ -std=c++20 -I"$old/include" "$here/models.cpp" -o "$models" -L"$old/build/lib" -lshoal -Wl,-rpath,"$old/build/lib"

cd "$2"
rm -f ./*.saved
echo "run,value" >values.csv
grep -v '^#' runs.txt | while read -r name stops variable _ line; do
  read -ra words <<<"$line --seed 1 --device cpu --resume"
  for ((stop = 0; stop < stops; ++stop)); do
    STOP=1 "$models" "${words[@]}" --checkpoint "$name.saved" >/dev/null 2>&1 || [ $? = 1 ]
  done
  [ "$stops" -gt 0 ] || "$models" "${words[@]}" --checkpoint "$name.saved" >/dev/null 2>&1
  cp "$name.saved" "$old/copy.saved"
  "$models" "${words[@]}" --checkpoint "$old/copy.saved" --output "$old/result.csv" >/dev/null 2>&1
  awk -F, -v name="$name" -v variable="$variable" '$1 "/" $2 == variable { print name "," $(NF - 1) }' \
    "$old/result.csv" >>values.csv
done
head -n 11 series.csv | "$models" Level filter --data - --particles 100 --seed 1 --checkpoint stream.saved >/dev/null 2>&1
"$models" loop loop.saved >loop.txt
