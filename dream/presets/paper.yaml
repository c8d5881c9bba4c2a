# DREAM as Zhong et al. (2020) describe it, with none of our additions, on the full FEVER.
# docs/paper.md says which of these values are the paper's and which are our choice.
data:
  fallback: fever
retrieval:
  method: keyword
  candidates: null
  hop_candidates: 0
selector:
  model: FacebookAI/roberta-base
  lexical: false
  int8: false
  max_tokens: 128
srl:
  engine: bert
  model: https://storage.googleapis.com/allennlp-public-models/structured-prediction-srl-bert.2020.12.15.tar.gz
verifier:
  model: xlnet/xlnet-base-cased
  passage_words: null
  sentences: 5
  score_margin: null
  brief: false
  max_tokens: 256
  figures: false
  corrections: false
  titles: false
  word_head: false
  residual: false
  int8: false
  node_size: 100
train:
  calibrate: false
  nsmn: {enabled: true}
  selector: {learning_rate: 1.0e-5, batch_size: 8, freeze_embeddings: false}
  encoder: {learning_rate: 2.0e-6, batch_size: 6, freeze_embeddings: false, balance: false}
  graph: {learning_rate: 2.0e-6, batch_size: 6, balance: false}
