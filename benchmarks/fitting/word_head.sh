#!/usr/bin/env bash
# Rebuilds the word head that ships in the package. Run it from the repository's root; it resumes.
#
#     benchmarks/fitting/word_head.sh DATA OUT [dream/models/NAME [--config PRESET]]
set -euo pipefail

if (($# < 2)); then
  sed -n '4s/^# */usage: /p' "$0" >&2
  exit 2
fi
data=$1 out=$2 target=${3:-dream/models/deberta-v3-base-2}
shift "$(($# < 3 ? 2 : 3))"

mkdir -p "$out"
[[ -e $out/rows.jsonl ]] || python -m benchmarks.fitting.word_head_rows "$data" --out "$out"
train=(dream train verifier --train "$out/rows.jsonl" --evidence-column document
  --set train.validation_share=0.08 --set train.graph.learning_rate=1e-3)
"${train[@]}" --out "$out/adapted" --set train.new_head=true \
  --set 'train.graph={epochs: 1, batch_size: 16, evaluations: 1}' "$@"
# The head starts from nothing, and needs more passes than the adapter. Alone, they cost little.
"${train[@]}" --out "$out/trained" --models "$out/adapted" --set train.encoder.enabled=false \
  --set train.graph.evaluations=3 "$@"
python -m benchmarks.fitting.calibration_claims --data "$data" >"$out/calibration.jsonl"
python -m benchmarks.fitting.word_head_ship "$out/trained" "$out/calibration.jsonl" \
  --index "$out/fever-index" --out "$out/kept" --to "$target"
