"""What a device can multiply, and what a model asks of it. Both are in multiply-adds."""

import time

import torch


def per_token(config):
    """Of an encoder's linear layers. Attention adds a few percent at these lengths."""
    hidden = config.hidden_size
    inner = getattr(config, "intermediate_size", None) or config.d_inner
    return config.num_hidden_layers * (4 * hidden * hidden + 2 * hidden * inner)


def float_rate(device, dtype, seconds=1.0):
    side = 8192 if device.type == "cuda" else 256
    matrix = torch.randn(side, side, device=device, dtype=dtype)

    def products():
        for _ in range(10):
            product = matrix @ matrix
        product[0, 0].item()  # waits for a GPU

    return 10 * side**3 * _best_calls_a_second(products, seconds, time.perf_counter)


def int8_rate(seconds=3.0):
    """Of one core, in CPU time, on the verifier's widest layer: oneDNN's product alone."""
    rows, inputs, outputs = 512, 768, 3072
    weights = torch.randint(-63, 64, (outputs, inputs), dtype=torch.int8)
    packed = torch.ops.onednn.qlinear_prepack(weights, [rows, inputs])
    levels = torch.randint(0, 256, (rows, inputs), dtype=torch.uint8)
    layer = (packed, torch.ones(outputs), torch.zeros(outputs, dtype=torch.long), None)

    def product():
        torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, *layer, 1.0, 0, torch.float32, "none", [], ""
        )

    torch.set_num_threads(1)
    return rows * inputs * outputs * _best_calls_a_second(product, seconds, time.process_time)


def _best_calls_a_second(function, seconds, clock):
    times, end = [], clock() + seconds
    while len(times) < 2 or clock() < end:
        started = clock()
        function()
        times.append(clock() - started)
    return 1 / min(times)
