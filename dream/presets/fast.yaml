# Fewer candidates, no second hop and less to read: more claims a core, less evidence found.
retrieval:
  candidates: 3
  hop_candidates: 0
  conflict_sources: 0
verifier:
  corrections: false
  passage_words: 60
  sentences: 2
  score_margin: 0.5
report:
  stances: 0
