#!/usr/bin/env bash
# The training runs behind docs/results.md. Run it from the repository's root; it resumes.
#
#     benchmarks/accuracy/training.sh selector|table-2 DATA INDEX OUT [--set KEY=VALUE]...
#
# INDEX holds fever-mini's pages. The settings go to every dream command.
set -euo pipefail

if (($# < 4)); then
  sed -n '4s/^# */usage: /p' "$0" >&2
  exit 2
fi
experiment=$1 data=$2 index=$3 out=$4
shift 4
mini=$data/fever-mini

case $experiment in
selector)
  dream train selector --train "$mini/train-whole.jsonl" --index "$index" --out "$out/selector" \
    --set train.max_claims=4000 --set train.selector.learning_rate=4e-5 \
    --set train.selector.evaluations=2 "$@"
  recall=(python -m benchmarks.accuracy.evidence_recall --data "$data" --index "$index" --claims dev-whole)
  "${recall[@]}"
  trained=$out/selector/models/selector # not there, if the starting one was kept
  [[ ! -d $trained ]] || "${recall[@]}" --set "selector.model=$trained"
  ;;
table-2)
  # With the default margin most claims get one sentence, whose order cannot matter.
  dream ablate --train "$mini/train.jsonl" --dev "$mini/dev-1200.jsonl" --index "$index" \
    --out "$out" --seeds 3 --set verifier.model=cross-encoder/nli-deberta-v3-xsmall \
    --set verifier.score_margin=4 --set verifier.brief=false \
    --set train.selector.enabled=false --set train.max_claims=6000 \
    --set train.encoder.learning_rate=5e-5 --set train.encoder.evaluations=2 "$@"
  ;;
*)
  echo "$experiment: choose selector or table-2" >&2
  exit 2
  ;;
esac
