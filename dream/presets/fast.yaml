# Fewer candidates, no second hop and less to read: more claims a core, less evidence found.
retrieval:
  candidates: 5
  hop_candidates: 0
verifier:
  sentences: 2
  score_margin: 1
report:
  stances: 0
