"""Writes a seeded dump of the size and shape of FEVER's, with fever-mini's real pages mixed in.

    python -m benchmarks.speed.generate_dump --data DATA --out DUMP [--pages 5416537]

Words follow Zipf's law, with fever-mini's vocabulary at the head, so real claims match generated
pages. Titles are made of those words; a tenth have a parenthetical, and many share a name.
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dream.text.words import STOP_WORDS

FEVER_PAGES = 5_416_537
PAGES_PER_FILE = 50_000
VOCABULARY = 2_000_000
COMMON_WORDS = 10_000
RARE_SHARE = 0.13
TITLE_WORDS = 300_000
SENTENCES_PER_PAGE = 4.6
WORDS_PER_SENTENCE = 18
LINKS_PER_SENTENCE = 2
KINDS = ["film", "album", "song", "band", "novel", "TV_series", "footballer", "politician", "ship"]


def join(*parts, separator=""):
    return pc.binary_join_element_wise(*parts, separator, null_handling="skip")


def join_runs(values, counts, separator):
    offsets = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, values), separator)


def zipf(random, size, count, flat_head=1.0):
    """Ranks below `size`, each drawn in proportion to 1 / (rank + flat_head)."""
    spread = np.float32(np.log((size + flat_head) / flat_head))
    ranks = flat_head * np.expm1(random.random(count, np.float32) * spread)
    return np.minimum(ranks.astype(np.int32), size - 1)


def word_ranks(random, size, count):
    """As in English, frequency falls as 1 / rank among the common words, and faster after them."""
    ranks = zipf(random, COMMON_WORDS, count)
    rare = random.random(count, np.float32) < RARE_SHARE
    ranks[rare] = (COMMON_WORDS * (1 + random.pareto(0.7, rare.sum()))) % size
    return ranks


def vocabulary(real_pages, random):
    text = " ".join(page["text"] for page in real_pages)
    counts = Counter(re.findall(r"(?<!\S)[A-Za-z0-9,]+(?!\S)", text))
    syllables = pa.array([c + v for c in "bcdfghklmnprstvz" for v in "aeiou"])
    made_up = join(*(syllables.take(random.integers(80, size=VOCABULARY)) for _ in range(4)))
    return pa.concat_arrays([pa.array([word for word, _ in counts.most_common()]), made_up])


def titles(words, count, taken, random):
    usable = [
        w for w in words[:TITLE_WORDS].to_pylist() if w.isalpha() and w.lower() not in STOP_WORDS
    ]
    parts = pa.array(list(dict.fromkeys(word.capitalize() for word in usable)))

    def names(size, lengths):
        length = random.choice([1, 2, 3, 4], size, p=lengths)
        ranks = [pa.array(zipf(random, len(parts), size, 30), mask=length <= n) for n in range(4)]
        return join(*map(parts.take, ranks), separator="_")

    def unused(ids, size):
        ids = pc.unique(ids)
        return ids.filter(pc.invert(pc.is_in(ids, taken)))[:size]

    ambiguous = count // 10
    shared = names(ambiguous // 3 + 1, [0.4, 0.5, 0.1, 0])
    shared = shared.take(zipf(random, len(shared), 2 * ambiguous, 300))
    years = pa.array(
        random.integers(1920, 2018, len(shared)), mask=random.random(len(shared)) < 0.5
    )
    kinds = pa.array(KINDS).take(random.integers(len(KINDS), size=len(shared)))
    qualified = join(shared, "_-LRB-", join(years.cast("string"), kinds, separator="_"), "-RRB-")
    qualified = unused(qualified, ambiguous)
    plain = unused(names(count * 3 // 2, [0.1, 0.5, 0.3, 0.1]), count - len(qualified))
    return pa.concat_arrays([plain, qualified]).take(random.permutation(count))


def records(ids, all_ids, words, random):
    """A JSON line for each id. The texts hold nothing that JSON would escape."""
    per_page = random.geometric(1 / SENTENCES_PER_PAGE, len(ids))
    lengths = 3 + random.poisson(WORDS_PER_SENTENCE - 4, per_page.sum())
    texts = join_runs(words.take(word_ranks(random, len(words), lengths.sum())), lengths, " ")
    page = np.repeat(np.arange(len(ids)), per_page)
    line = np.arange(len(page)) - np.repeat(np.cumsum(per_page) - per_page, per_page)
    subjects = pc.replace_substring(ids, "_", " ").take(pa.array(page, mask=line > 0))
    texts = join(subjects, texts, ".", separator=" ")

    link_counts = random.poisson(LINKS_PER_SENTENCE, len(page))
    targets = all_ids.take(zipf(random, len(all_ids), link_counts.sum(), 100))
    targets = pc.replace_substring(targets, "_", " ")
    links = join_runs(join(r"\t", targets, r"\t", targets), link_counts, "")
    lines = join_runs(join(pa.array(line).cast("string"), r"\t", texts, links), per_page, r"\n")
    text = join_runs(texts, per_page, " ")
    return join('{"id": "', ids, '", "text": "', text, '", "lines": "', lines, '"}\n')


def generate(real_folder, out, pages, seed):
    random = np.random.default_rng(seed)
    real_lines = [line for file in sorted(real_folder.iterdir()) for line in file.open("rb")]
    real_pages = list(map(json.loads, real_lines))
    words = vocabulary(real_pages, random)
    ids = titles(words, pages - len(real_pages), pa.array([p["id"] for p in real_pages]), random)
    out.mkdir(parents=True, exist_ok=True)
    files = -(-pages // PAGES_PER_FILE)
    for number in range(files):
        own = ids[len(ids) * number // files : len(ids) * (number + 1) // files]
        with (out / f"wiki-{number + 1:03d}.jsonl").open("wb") as file:
            file.write(join_runs(records(own, ids, words, random), [len(own)], "")[0].as_buffer())
            file.writelines(real_lines[number::files])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--pages", type=int, default=FEVER_PAGES)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    real = arguments.data / "fever-mini" / "wiki-pages"
    generate(real, arguments.out, arguments.pages, arguments.seed)
