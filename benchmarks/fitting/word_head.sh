#!/usr/bin/env bash
# Rebuilds the word head that ships in the package. Run it from the repository's root; it resumes.
#
#     benchmarks/fitting/word_head.sh DATA OUT [dream/models/NAME [FLAGS OF dream train]]
set -euo pipefail

if (($# < 2)); then
  sed -n '4s/^# */usage: /p' "$0" >&2
  exit 2
fi
data=$1 out=$2 target=${3:-dream/models/deberta-v3-base-2}
shift "$(($# < 3 ? 2 : 3))"

mkdir -p "$out"
for lesson in 1 2; do
  [[ -e $out/lesson-$lesson.jsonl ]] ||
    python -m benchmarks.fitting.word_head_rows "$data" "$lesson" --out "$out"
done
train=(dream train verifier --evidence-column document --set graph.enabled=false)
once=(--set 'train.graph={epochs: 1, batch_size: 16, evaluations: 1}')
first=(--train "$out/lesson-1.jsonl" --set verifier.passage_words=110
  --set train.validation_share=0.08 --set train.graph.learning_rate=1e-3)
"${train[@]}" "${once[@]}" "${first[@]}" --out "$out/adapted" --set train.new_head=true "$@"
# The head starts from nothing, and needs more passes than the adapter. Alone, they cost little.
"${train[@]}" "${first[@]}" --out "$out/trained" --models "$out/adapted" \
  --set train.encoder.enabled=false --set train.graph.evaluations=3 "$@"
"${train[@]}" "${once[@]}" --train "$out/lesson-2.jsonl" --out "$out/taught" \
  --set verifier.model="$out/trained/models/verifier" \
  --set train.validation_share=0.05 --set train.graph.learning_rate=6e-4 "$@"
python -m benchmarks.fitting.calibration_claims --data "$data" >"$out/calibration.jsonl"
python -m benchmarks.fitting.word_head_ship "$data" "$out/taught" "$out/calibration.jsonl" \
  --index "$out/fever-index" --out "$out/kept" --to "$target"
