# The large DeBERTa, at over three times the verifier's cost: meant for GPUs.
verifier:
  model: MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli
