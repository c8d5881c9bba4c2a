# The large DeBERTa reads what the default verifier leaves in doubt, at over twice the cost in all.
judge:
  use: [dream, "dream:MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"]
