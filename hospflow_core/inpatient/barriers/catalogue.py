"""The catalogue of barriers: the one that ships, with a site's `barriers.toml` laid over it."""

from __future__ import annotations

import json
import re
import tomllib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, ClassVar

from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.barriers.patterns import Pattern, PatternError, Span, pattern
from hospflow_core.tables import EVENT_KINDS
from hospflow_core.workspace import Workspace

SITE_FILE = "barriers.toml"
NOTE = "note"
CATEGORIES = {
    "medicines": "Medicines",
    "labs": "Lab results",
    "vitals": "Vital signs",
    "consults": "Consults and tests",
    "procedures": "Procedures",
    "devices": "Drains, catheters and wound devices",
    "transition": "The move to home or a facility",
    "mobility": "Function and mobility",
    "assessments": "Bedside assessments",
}
# How long a note's word on a barrier holds. Treatment changes daily; a wait for a bed does not.
NOTE_HOURS = dict.fromkeys(CATEGORIES, 36) | {
    "consults": 48,
    "procedures": 48,
    "mobility": 96,
    "transition": 336,
}
DELAY, DELAY_HOURS = "^<delay>", 168
FOREVER = float("inf")
_TERM = re.compile(r"<(\w+)>")
_DEEPEST_TERM = 5


class _Strict:
    __pydantic_config__: ClassVar = {"extra": "forbid"}


@dataclass(frozen=True)
class Unit(_Strict):
    words: str
    per: float = 1  # how many of this unit make one of the measure's first
    zero: float = 0
    usual: tuple[float, float] | None = None


@dataclass(frozen=True)
class Measure(_Strict):
    kinds: tuple[str, ...]
    words: str
    unless: str = ""
    units: tuple[Unit, ...] = ()


@dataclass(frozen=True)
class Kind(_Strict):
    hours: float
    longest_hours: float


@dataclass(frozen=True)
class Rule(_Strict):
    """Either words to find in entries of some kinds, or limits on a measure."""

    kinds: tuple[str, ...] = ()
    words: str = ""
    also: str = ""
    unless: str = ""
    route: str = ""
    measure: str = ""
    below: float = float("-inf")
    above: float = float("inf")
    hours: float | None = None  # after which, with no end charted, nothing is known; else its kind's
    longest_hours: float | None = None  # likewise, where the hospital usually charts an end
    within_hours: float = 0  # for which it holds, whatever is charted next
    continuous: bool = False  # an infusion, which is over as soon as it is stopped

    @property
    def is_delay(self) -> bool:
        return self.words == DELAY


@dataclass(frozen=True)
class Barrier(_Strict):
    name: str
    category: str
    team: str
    milestone: str
    raised: tuple[Rule, ...] = ()
    cleared: tuple[Rule, ...] = ()
    # How long a note's word holds, else its category's; 0 leaves notes unread
    note_hours: float | None = None
    settled_by: str = ""  # news of other barriers that clears this one, as labels: "-placement +pt_facility"
    placement: bool = False  # takes days to arrange
    advice: bool = False  # someone's opinion, which is not a thing left to do
    expected: bool = False  # charted for every patient, so a gap is worth pointing out
    actionable: bool = True  # someone can act on it, as against waiting for the patient to get better


@dataclass(frozen=True, eq=False)
class Catalogue(_Strict):
    kinds: dict[str, Kind]
    delay_codes: dict[str, str]
    examples: dict[str, str]
    terms: dict[str, tuple[str, ...]]
    measures: dict[str, Measure]
    barriers: dict[str, Barrier]

    @cached_property
    def rules(self) -> list[tuple[str, bool, Rule]]:
        """Each rule with its barrier's key, and whether it raises that barrier."""
        return [
            (key, raises, rule)
            for key, barrier in self.barriers.items()
            for raises, rules in (
                (True, (*barrier.raised, *self._implied_rules(key))),
                (False, barrier.cleared),
            )
            for rule in rules
        ]

    @cached_property
    def rules_by_kind(self) -> dict[str, list[int]]:
        """The places of the rules that look for words in each kind of entry."""
        places: dict[str, list[int]] = {}
        for place, (_, _, rule) in enumerate(self.rules):
            for kind in rule.kinds if rule.words else ():
                places.setdefault(kind, []).append(place)
        return places

    @cached_property
    def learned_rules(self) -> dict[str, int]:
        """For each barrier that the classifier may read, the place of the rule that stands for it."""
        return {
            key: place for place, (key, _, rule) in enumerate(self.rules) if not (rule.words or rule.measure)
        }

    def _implied_rules(self, key: str) -> list[Rule]:
        """A delay's value may be one of the site's codes, or the barrier's own key or name."""
        codes = [code for code, barrier in self.delay_codes.items() if barrier == key]
        values = "|".join(
            re.escape(one.replace("_", " ").strip(" .")) for one in (*codes, key, self.barriers[key].name)
        )
        delay = Rule(
            ("plan", "assessment"), DELAY, rf"^[^:]*: (?:{values})(?:$| - .*|: .*)", hours=DELAY_HOURS
        )
        return [delay, *([Rule(hours=hours)] if (hours := self.note_hours(key)) else [])]

    def note_hours(self, key: str) -> float:
        barrier = self.barriers[key]
        return NOTE_HOURS[barrier.category] if barrier.note_hours is None else barrier.note_hours

    def spelled_out(self, words: str) -> str:
        """With each `<term>` replaced by its words, which may hold terms of their own."""
        for _ in range(_DEEPEST_TERM):
            words = _TERM.sub(lambda term: f"(?:{'|'.join(self.terms[term[1]])})", words)
        return words

    def find(self, words: str, text: str) -> Span | None:
        """Whole words, in any case."""
        return self.pattern(words).find(text) if words else None

    def pattern(self, words: str) -> Pattern:
        if words not in self._patterns:
            self._patterns[words] = pattern(self.spelled_out(words))
        return self._patterns[words]

    @cached_property
    def _patterns(self) -> dict[str, Pattern]:
        return {}


def source(workspace: Workspace) -> str:
    """The site's catalogue as JSON, which is how a model keeps the one that it learned with."""
    file = workspace.root / SITE_FILE
    try:
        return _merged(file.read_text(encoding="utf-8-sig") if file.exists() else "")
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise HospFlowError(f"{SITE_FILE} is not valid TOML in UTF-8: {error}") from None


def shipped() -> str:
    return _merged("")


def current(workspace: Workspace) -> Catalogue:
    return parsed(source(workspace))


@lru_cache(maxsize=4)
def _merged(site_text: str) -> str:
    merged = tomllib.loads(Path(__file__).with_name("catalogue.toml").read_text(encoding="utf-8"))
    for part, entries in tomllib.loads(site_text).items():
        if part not in merged or not isinstance(entries, dict):
            raise HospFlowError(f"{SITE_FILE}: [{part}] is no part of a catalogue. Use {', '.join(merged)}.")
        for key, entry in entries.items():
            if entry is False:
                merged[part].pop(key, None)
            else:
                merged[part][key] = _laid_over(merged[part].get(key), entry)
    return json.dumps(merged, default=str)


def _laid_over(shipped: Any, entry: Any) -> Any:
    """A site's fields replace those that ship; its terms are added to them."""
    if isinstance(shipped, dict) and isinstance(entry, dict):
        return shipped | entry
    return shipped + entry if isinstance(shipped, list) and isinstance(entry, list) else entry


@lru_cache(maxsize=4)
def parsed(text: str) -> Catalogue:
    from pydantic import TypeAdapter, ValidationError

    try:
        catalogue = TypeAdapter(Catalogue).validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        raise HospFlowError(f"{SITE_FILE}, {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    for place, fault in _faults(catalogue):
        if fault:
            raise HospFlowError(f"{SITE_FILE}, {place}: {fault}.")
    return catalogue


def _faults(catalogue: Catalogue) -> list[tuple[str, str | None]]:
    needed = ("<over>", "<ended>", "<removed>", "<stopped>", "<not_needed>", "<not_given>", DELAY)
    faults = [("terms", _fault_in_words(catalogue, (), *needed))]
    for code, key in catalogue.delay_codes.items():
        if key not in catalogue.barriers:
            faults.append((f"delay_codes.{code}", f"there is no barrier named {key}"))
    for sentence, labels in catalogue.examples.items():
        if wrong := [
            one for one in labels.split() if one[0] not in "+-0" or one[1:] not in catalogue.barriers
        ]:
            faults.append((f'examples."{sentence}"', f"{wrong[0]} is not +, - or 0 before a barrier's key"))
    for key, measure in catalogue.measures.items():
        words = (measure.words, measure.unless, *(unit.words for unit in measure.units))
        faults.append((f"measures.{key}", _fault_in_words(catalogue, measure.kinds, *words)))
    for key, barrier in catalogue.barriers.items():
        if barrier.category not in CATEGORIES:
            faults.append((f"barriers.{key}", f"category must be one of {', '.join(CATEGORIES)}"))
        if (barrier.note_hours or 0) < 0:
            faults.append((f"barriers.{key}", "hours cannot be negative"))
        faults += [
            (f"barriers.{key}", _fault_in_rule(catalogue, rule)) for rule in barrier.raised + barrier.cleared
        ]
    for kind, life in catalogue.kinds.items():
        negative = "hours cannot be negative" if min(life.hours, life.longest_hours) < 0 else None
        faults.append((f"kinds.{kind}", _fault_in_words(catalogue, (kind,)) or negative))
    return faults


def _fault_in_rule(catalogue: Catalogue, rule: Rule) -> str | None:
    if not all((hours or 0) >= 0 for hours in (rule.hours, rule.longest_hours, rule.within_hours)):
        return "hours cannot be negative"
    if rule.measure:
        return None if rule.measure in catalogue.measures else f"there is no measure named {rule.measure}"
    if not (rule.kinds and rule.words):
        return "a rule needs kinds and words, or else a measure"
    return _fault_in_words(catalogue, rule.kinds, rule.words, rule.also, rule.unless, rule.route)


def _fault_in_words(catalogue: Catalogue, kinds: tuple[str, ...], *patterns: str) -> str | None:
    if unknown := set(kinds) - {*EVENT_KINDS, NOTE}:
        return f"{min(unknown)} is no kind. Use {', '.join(EVENT_KINDS)} or {NOTE}"
    for words in filter(None, patterns):
        try:
            catalogue.pattern(words)
        except KeyError as term:
            return f"there is no term named {term}"
        except PatternError as error:
            if re.search(r"\(\?<?[=!]|\\[1-9]", catalogue.spelled_out(words)):
                return "a pattern may not look ahead, look behind or refer back. Use `also` or `unless`"
            return f"'{words}' is not a valid pattern: {error}"
    return None
