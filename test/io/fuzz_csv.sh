#!/usr/bin/env bash
# Fuzzes the CSV reader under ASan and UBSan: fuzz_csv.sh [SECONDS]. It needs clang and libclang-rt-dev.
set -euo pipefail
cd "$(dirname "$0")/../.."

mkdir -p build/fuzz/corpus
printf 'Title\n\n"",date;y\r\n1;22.01.1978;1.200,5\n;;\n2;"a\nb";NA\nTotal;;3\n' >build/fuzz/corpus/awkward.csv
printf '#include "%s"\n' src/io/{csv,csv_{cell,columns,layout,rows},non_data_rows,lines}.cpp src/data/*.cpp \
  src/support/{archive,checkpoint,digest,version,whole_file}.cpp test/io/fuzz_csv.cpp |
  clang++ -std=c++20 -O1 -g1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS \
    -DSHOAL_VERSION='""' -Iinclude -Isrc -xc++ - -lcsv -lfmt -o build/fuzz/fuzz_csv
build/fuzz/fuzz_csv -max_total_time="${1:-60}" -max_len=100 -timeout=5 -artifact_prefix=build/fuzz/ \
  build/fuzz/corpus examples/data
