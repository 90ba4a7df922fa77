"""Measure the barrier classifier on styles of the corpus that it was not trained on. All of it is made up.

python benchmarks/barriers.py [STYLE ...]
"""

import argparse
import time
from collections import Counter

from hospflow_core.inpatient.barriers import catalogue
from hospflow_core.inpatient.barriers.language import corpus
from hospflow_core.inpatient.barriers.language.classifier import BarrierClassifier, shipped_examples
from hospflow_core.inpatient.barriers.sentences import read_texts

# No word list or example was written from the errors on these.
HELD_OUT = [
    "community-hospitals",
    "dictation",
    "specialty-wards",
    "surgical-teams",
    "uk-discharge-team",
    "us-nursing",
]


def measure(style: str) -> Counter[tuple[str, str]]:
    """How often each state was said, labelled, and both."""
    rules, examples = catalogue.parsed(catalogue.shipped()), corpus.styles()[style]
    began = time.process_time()
    classifier = BarrierClassifier(catalogue.shipped()).fit(shipped_examples(without=[style]))
    print(f"{style} (trained in {time.process_time() - began:.1f} CPU seconds)", end=": ")
    counts: Counter[tuple[str, str]] = Counter()
    for example, own in zip(
        examples, read_texts(rules, classifier, (one.text for one in examples)), strict=True
    ):
        said = {(rules.rules[one.rule][0], corpus.OPEN if one.raises else corpus.CLEARED) for one in own}
        labelled = set(example.labels.items())
        for name, pairs in (("said", said), ("labelled", labelled), ("both", said & labelled)):
            counts.update((name, state) for _, state in pairs)
    return counts


def report(counts: Counter[tuple[str, str]]) -> None:
    figures = (
        f"{name} precision {counts['both', state] / counts['said', state]:.2f}, "
        f"recall {counts['both', state] / counts['labelled', state]:.2f}"
        for name, state in (("open", corpus.OPEN), ("cleared", corpus.CLEARED))
    )
    print("; ".join(figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("styles", nargs="*", default=HELD_OUT)
    total: Counter[tuple[str, str]] = Counter()
    for style in parser.parse_args().styles:
        report(counts := measure(style))
        total += counts
    print("All", end=": ")
    report(total)


if __name__ == "__main__":
    main()
