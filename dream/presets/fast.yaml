# Fewer candidates, no second hop, less to read, no graph: more claims a core, less evidence found.
retrieval:
  candidates: 3
  hop_candidates: 0
  conflict_sources: 0
graph:
  enabled: false
verifier:
  corrections: false
  passage_words: 30
  sentences: 1
  score_margin: 0.5
report:
  stances: 0
