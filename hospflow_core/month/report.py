"""One month in words and tables, for the page and the printed brief alike."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import TypeVar

import pandas as pd

from hospflow_core.month import figures, measures, pilot, records
from hospflow_core.month.caveats import caveats, with_provisional
from hospflow_core.month.figures import MONTH, By, Scope
from hospflow_core.month.measures import BED_WAIT, EXCESS, MEASURES, READMITTED, STAY, Measure
from hospflow_core.month.records import Cost
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.viewer import Viewer
from hospflow_core.workspace.wording import counted

MONTHS_SHOWN = 13  # so that a month stands beside the same one a year ago
FEWEST_FOR_A_YEAR = 6  # months
ABOVE, BELOW, AS_EXPECTED = "Above expected", "Below expected", "As expected"
PROVISIONAL = "Provisional"
T = TypeVar("T")


def _shared(method: Callable[..., T]) -> Callable[..., T]:
    """`cached`, for a method of `Report`."""
    recall = cached(lambda viewer, month, scope, *more: method(Report(viewer, month, scope), *more))
    return wraps(method)(lambda self, *more: recall(self.viewer, self.month, self.scope, *more))


@dataclass(frozen=True)
class Report:
    viewer: Viewer
    month: pd.Timestamp
    scope: Scope = figures.EVERYWHERE

    @property
    def name(self) -> str:
        return f"{self.month:%B %Y}"

    @cached_property
    def cost(self) -> Cost | None:
        return records.bed_day_cost(self.viewer)

    def month_of(self, measure: Measure) -> pd.Timestamp:
        """Readmissions of a month's first few days would be mostly noise, so they are reported in arrears."""
        followed = figures.about(self.viewer)["last_followed"]
        return min(self.month, followed) if measure is READMITTED else self.month

    @cached_property
    @_shared
    def trend(self) -> pd.DataFrame:
        """The figures that can be shown, of this month and the year before it."""
        rows = figures.shown(self.viewer, "all", self.scope)
        rows = rows[rows["month"].between(self.month - (MONTHS_SHOWN - 1) * MONTH, self._months(rows))]
        rows = with_provisional(self.viewer, rows, self.scope)
        stays = rows[rows["measure"] == STAY.key].dropna(subset="excess")
        excess = stays[["month", "provisional"]].assign(measure=EXCESS.key, value=stays["excess"])
        return pd.concat([rows, excess], ignore_index=True)

    @property
    def measures(self) -> list[Measure]:
        first, *rest = MEASURES.values()
        return [one for one in (first, EXCESS, *rest) if one.key in set(self.trend["measure"])]

    @cached_property
    @_shared
    def own(self) -> pd.DataFrame:
        """By measure, the figures that are reported."""
        return self.trend[self.trend["month"] == self._months(self.trend)].set_index("measure")

    @property
    def caveats(self) -> list[str]:
        rows = caveats(self.viewer, self.scope)
        return rows.loc[rows["month"] == self.month, "caveat"].tolist()

    @cached_property
    def causes(self) -> pd.DataFrame:
        rows = figures.causes(self.viewer, self.scope)
        return rows[rows["month"] == self.month]

    @_shared
    def sentence(self) -> str:
        if STAY.key not in self.own.index:
            return f"{self.name}: too few discharges to report on."
        stay = self.own.loc[STAY.key]
        said = (
            f"{self.name}: {counted(stay['cases'], 'discharge')} stayed {stay['value']:.1f} days on average"
        )
        if pd.isna(stay["expected"]):
            return f"{said}. An expected stay needs more months of history."
        more = "more" if stay["excess"] > 0 else "fewer"
        is_chance = _verdict(stay) == AS_EXPECTED  # and so not worth pricing
        worth = f", worth {self.cost.written(stay['cost'])}" if self.cost and not is_chance else ""
        chance = " That is within chance." if is_chance else ""
        return (
            f"{said}, against {stay['expected']:.1f} expected: "
            f"{counted(abs(stay['excess']), f'{more} bed-day')}{worth}.{chance}"
        )

    def avoidable_sentence(self) -> str:
        return lost_days(self.causes, self.cost)

    @_shared
    def expectation(self) -> str:
        """What "expected" means at this site."""
        about = figures.about(self.viewer)
        if pd.isna(about["baseline_first"]):
            return ""
        coded = figures.figures(self.viewer).query("measure == @measures.CODED")["total"].any()
        like = (
            "DRG, severity, age and kind of admission"
            if coded or about["source"] == "abstracts"
            else "service, procedure, age and kind of admission, since no abstract bears a stay's number"
        )
        return (
            f"Expected: what like patients had here from {about['baseline_first']:%B %Y} to "
            f"{about['baseline_last']:%B %Y}, leaving out the month itself. Stays are matched on {like}."
        )

    @_shared
    def scorecard(self) -> pd.DataFrame:
        """A row for each measure, in words: this month, what was expected, and the months before."""
        rows = []
        for measure in self.measures:
            month, own = self.month_of(measure), self.trend[self.trend["measure"] == measure.key]
            own = own.set_index("month")
            now, earlier = own.reindex([month]).iloc[0], own[own.index < month]
            weights = pd.Series(1, earlier.index) if measure.is_sum else earlier["cases"]
            usual = weights @ earlier["value"] / weights.sum() if len(earlier) >= FEWEST_FOR_A_YEAR else None
            rows.append(
                {
                    "title": measure.title,
                    "of": _basis(measure, now) + f" in {month:%B}" * (month != self.month),
                    "value": measure.written(now["value"]),
                    "expected": measure.written(now["expected"]),
                    "last_month": measure.written(own["value"].get(month - MONTH)),
                    "usual": measure.written(usual),
                    "flags": [_verdict(now), PROVISIONAL * bool(own["provisional"].get(month))],
                }
            )
        return pd.DataFrame(rows)

    @_shared
    def groups(self, by: By) -> pd.DataFrame:
        """A row for each group with a figure to show, the most excess first. Columns are `<measure>_<figure>`."""
        rows = figures.shown(self.viewer, by, self.scope)
        rows = rows[rows["month"] == self._months(rows)]
        rows = rows.assign(verdict=[_verdict(row) for row in rows.to_dict("records")])
        names = ["cases", "value", "expected", "ratio", "excess", "cost", "verdict"]
        wide = pd.DataFrame(
            {
                f"{key}_{name}": own[name]
                for key in MEASURES
                for own in [rows[rows["measure"] == key].set_index("group")]
                for name in names
            }
        )
        main = measures.MISSED if by == "clinic" else STAY
        return wide.sort_values(f"{main.key}_excess", ascending=False, kind="stable").reset_index(
            names="group"
        )

    @_shared
    def groupings(self) -> list[By]:
        """Those that divide this scope."""
        places = self.scope.within(figures.places(self.viewer))
        found: list[By] = [by for by in ("campus", "unit", "service") if places[by].nunique() > 1]
        has_visits = not self.scope.chosen and measures.MISSED in self.measures
        return [*found, "clinic"] if has_visits else found

    def _months(self, rows: pd.DataFrame) -> pd.Series:
        """Row for row, the month that is reported of its measure."""
        return pd.Series(self.month, rows.index).mask(
            rows["measure"] == READMITTED.key, self.month_of(READMITTED)
        )


def lost_days(causes: pd.DataFrame, cost: Cost | None) -> str:
    if causes.empty:
        return ""
    worth = f", worth {cost.written(causes['cost'].sum())}" if cost else ""
    return (
        f"{counted(causes['bed_days'].sum(), 'avoidable bed-day')}{worth}, "
        f"as if {causes['beds'].sum():.1f} beds were closed throughout."
    )


def pilot_sentence(viewer: Viewer) -> str:
    """The comparison's answer; nothing until a unit has a go-live date."""
    rows = figures.pilot_comparison(viewer)
    if rows.empty:
        return ""
    if rows["change"].isna().all():
        if pilot.TOO_FEW in set(rows["verdict"]):
            return f"The pilot cannot be judged without at least {pilot.FEWEST_OTHERS} other units to compare with."
        return f"The pilot cannot be judged yet: it needs {pilot.FEWEST_WEEKS} weeks of data on each side of its date."
    clear = rows[rows["verdict"].isin([pilot.BETTER, pilot.WORSE])]
    if clear.empty:
        return "No clear change on the pilot units, compared with the others."
    said = "; ".join(
        f"{MEASURES[row.measure].title.lower()} is {row.verdict.lower()}" for row in clear.itertuples()
    )
    sentence = f"On the pilot units, compared with the others, {said}."
    for stay in clear[clear["measure"] == STAY.key].itertuples():
        least, days, most = sorted(abs(end) * stay.base_after for end in (stay.low, stay.change, stay.high))
        cost = records.bed_day_cost(viewer)
        worth = f", worth {cost.written(days * cost.amount)}" if cost else ""
        sentence += (
            f" That is about {counted(days, 'bed-day')} {'freed' if stay.change < 0 else 'lost'} "
            f"({least:,.0f} to {most:,.0f}){worth}."
        )
    return sentence


def pilot_table(viewer: Viewer) -> pd.DataFrame:
    """The comparison in words."""
    rows = []
    for row in figures.pilot_comparison(viewer).to_dict("records"):
        measure = MEASURES[row["measure"]]
        level, change = (".2f", "+z.2f") if measure.has_expected else (measure.spec, f"+z{measure.spec}")
        said = {
            "title": measure.compared_as,
            "verdict": row["verdict"],
            "pilot": "",
            "others": "",
            "change": "",
        }
        if pd.notna(row["change"]):
            said |= {
                side: f"{row[f'{side}_before']:{level}} → {row[f'{side}_after']:{level}}"
                for side in ("pilot", "others")
            }
            said["change"] = f"{row['change']:{change}} ({row['low']:{change}} to {row['high']:{change}})"
        rows.append(said)
    return pd.DataFrame(rows, columns=["title", "pilot", "others", "change", "verdict"])


def _basis(measure: Measure, figure: pd.Series) -> str:
    if measure.is_sum:
        return ""
    if pd.isna(figure["cases"]):
        return "Too few"
    in_all = f", {counted(figure['total'], 'hour')}" if measure is BED_WAIT else ""
    return counted(figure["cases"], measure.cases) + in_all


def _verdict(figure: pd.Series | dict[str, float]) -> str:
    if pd.isna(figure["ratio"]):
        return ""
    return ABOVE if figure["low"] > 1 else BELOW if figure["high"] < 1 else AS_EXPECTED
