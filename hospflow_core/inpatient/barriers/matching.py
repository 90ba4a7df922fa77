"""What one form of entry says of each barrier, by the rules. Forms repeat endlessly, so each is matched once."""

import re
from functools import lru_cache

from hospflow_core.inpatient.barriers.catalogue import NOTE, Catalogue, Rule
from hospflow_core.inpatient.barriers.patterns import Span
from hospflow_core.text.assertion import assertion

Verdict = tuple[int, bool]  # the deciding rule's place, and whether the barrier is raised

_NOT_YET = re.compile(r"\b(not|never|until|once|when|if|to be|will be|tomorrow|pending)\b", re.IGNORECASE)
_LOOKS_AHEAD = re.compile(r"\b(when|once|until|awaiting|advance|goal)\b[^,;:]*$", re.IGNORECASE)
_ANSWERED_NO = re.compile(r": (no?|false)$", re.IGNORECASE)


def text_of(name: str, words: str) -> str:
    """What a rule's words are looked for in: "Diet: clear liquids"."""
    return re.sub(r"[\s_]+", " ", f"{name}: {words}" if words else name).strip(" .")


def verdicts(catalogue: Catalogue, kind: str, name: str, value: str, route: str) -> tuple[Verdict, ...]:
    """One for each barrier that the entry speaks of."""
    return _verdicts(catalogue, kind, name, value, route) if kind in catalogue.rules_by_kind else ()


@lru_cache(maxsize=200_000)
def _verdicts(catalogue: Catalogue, kind: str, name: str, value: str, route: str) -> tuple[Verdict, ...]:
    text = text_of(name, value)
    found: dict[str, tuple[tuple[int, ...], int, bool]] = {}
    for place in catalogue.rules_by_kind[kind]:
        barrier, raises, rule = catalogue.rules[place]
        if not (span := _match(catalogue, rule, text, route)):
            continue
        verdict = _verdict(catalogue, rule, raises, kind, text, text_of(value, ""), span)
        # A rule that asks for more says more. Then the last phrase is the latest news, and the longer says more.
        weight = (bool(rule.also), span[1], -span[0], -place)
        if verdict is not None and (barrier not in found or weight > found[barrier][0]):
            found[barrier] = (weight, place, verdict)
    return tuple((place, verdict) for _, place, verdict in found.values())


def _match(catalogue: Catalogue, rule: Rule, text: str, route: str) -> Span | None:
    """The phrase that decides: the rule's `also` words, or else its own."""
    span = catalogue.find(rule.words, text)
    if not span or catalogue.find(rule.unless, text) or (route and catalogue.find(rule.unless, route)):
        return None
    if rule.route and not catalogue.find(rule.route, route or text):
        return None
    return catalogue.find(rule.also, text) if rule.also else span


def _verdict(
    catalogue: Catalogue, rule: Rule, raises: bool, kind: str, text: str, value: str, span: Span
) -> bool | None:
    if rule.is_delay:
        return True
    if rule.within_hours:
        if rule.continuous and catalogue.find("<stopped>", text):
            return False
        return None if catalogue.find("<not_given>", text) else raises
    before, phrase, after = text[: span[0]], text[slice(*span)], text[span[1] :]
    # The phrase is masked, since a cue inside it, as in "no ride", is part of the finding.
    said = assertion(f"{before}x{after}", len(before), len(before) + 1)
    if kind == NOTE and (said.hypothetical or said.historical):
        return None
    if not raises:
        denied = said.negated or _NOT_YET.search(phrase) or _ANSWERED_NO.search(text)
        return None if _LOOKS_AHEAD.search(before) else bool(denied)
    if kind == NOTE:
        return not said.negated
    # "Complete" ends an order only as its value: in "ECHO (TTE) COMPLETE" it is the test's name.
    value_left = value if len(after) >= len(value) else f"{before}…{after}"[len(text) - len(value) :]
    # A drain's insertion that is completed leaves it in.
    ended = "<removed>" if kind == "procedure" else "<ended>"
    over = catalogue.find(ended, f"{before}…{after}") or catalogue.find(ended, value_left)
    over = over or (None if kind == "procedure" else catalogue.find("<over>", value_left))
    if _NOT_YET.search(f"{before}…{after}") and not catalogue.find("<not_needed>", value):
        return True
    return not (over or (said.negated and kind != "order") or before.lower().strip() == "no")
