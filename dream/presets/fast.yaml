# A smaller verifier, fewer candidates and no second hop: more claims a core, fewer right.
retrieval:
  candidates: 5
  hop_candidates: 0
verifier:
  model: cross-encoder/nli-deberta-v3-xsmall
report:
  stances: 0
