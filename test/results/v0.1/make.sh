#!/bin/bash
# Makes the results in this folder: make.sh PROGRAM, where PROGRAM is ../program.cpp built against version 0.1.
set -e
program=$(realpath "$1")
cd "$(dirname "$0")"

run() {
  for format in csv nc; do
    "$program" "${@:2}" --seed 1 --output "$1.$format" >/dev/null
  done
}

growth=(--data dose.csv --time t --start 0 --column "y=tumour size" --option potency=2 --inputs inputs.csv)
dated=(--data dated.csv --time when)
run filter Walk filter "${dated[@]}" --particles 100 --quantiles 0.5 --predicted
run filter_panel Walk filter --data panel.csv --time when --unit town --particles 100
run smooth Walk smooth "${dated[@]}" --particles 100 --keep 2
run simulate Walk simulate --rows 3 --paths 10 --keep 2 --prior
run forecast Walk forecast "${dated[@]}" --horizon 2 --paths 10 --keep 2
run sample Mean sample --data dated.csv --particles 64 --islands 2 --draws 64
run pmmh Growth pmmh "${growth[@]}" --fix noise=0.5 --chains 2 --draws 30 --particles 2 --keep-paths
run pmmh_panel Walk pmmh --data panel.csv --time when --unit town --per-unit sd --chains 2 --draws 20 --particles 50
run pgibbs Walk pgibbs "${dated[@]}" --chains 2 --draws 20 --warmup 50 --keep-paths
run smc2 Growth smc2 "${growth[@]}" --draws 100 --particles 2
run if2 Growth if2 "${growth[@]}" --starts 2 --iterations 20 --particles 200 --slice-over growth=0.5:1.5:7
run tune Walk tune "${dated[@]}" --particles 256 --device opencl
