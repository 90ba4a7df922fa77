"""How a file writes its dates and numbers. What its own values do not settle is asked, never guessed."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import product

from hospflow_core.intake.profiles import Profile
from hospflow_core.intake.reading import PLANNED, Reading
from hospflow_core.intake.source import FileError, Scratch
from hospflow_core.tables import EXTRA_PREFIX, UPDATED_AT, Column, Type

FEWEST_MIDNIGHTS = 3  # one or two could be real times, such as 19:00 in New York
DAY_FORMS = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y", "ymd": "%Y/%m/%d"}
CLOCK_FORMS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_SHAPES = {"Y": r"\d{4}", "b": "[A-Za-z]{3}", "M": r"\d\d", "S": r"\d\d", "f": r"\d{1,6}", "p": "[AP]M"}


class QuestionError(FileError):
    """A file that could be read in two ways."""

    def __init__(self, file: str, asked: str, answer_by: str) -> None:
        super().__init__(file, f"{asked} {answer_by}")
        self.asked = asked


@dataclass(frozen=True)
class Conventions:
    date_orders: dict[str, str]  # by column
    decimal_mark: str
    bare_dates: frozenset[str]  # columns that write a date as 00:00, which no time zone may shift
    forms: dict[str, str]  # by column, a `strptime` format that reads most of its cells, and is far quicker


def columns_of(reading: Reading) -> list[Column]:
    own = [column for column in (*reading.table.columns, UPDATED_AT) if column.name in reading.fields]
    own += [PLANNED] * reading.holds_plans
    return own + [Column(name) for name in reading.fields if name.startswith(EXTRA_PREFIX)]


def is_dated(column: Column) -> bool:
    return column.type in (Type.TIME, Type.DATE)


def may_be_number(column: Column) -> bool:
    """Text that often holds a number, and so gets a decimal point like one."""
    return column.name == "value" or column.name.startswith(EXTRA_PREFIX)


def shape(form: str) -> str:
    """A pattern for the cells that a format may read. Left to itself, `strptime` takes 24 for a year."""
    return re.sub(r"%(\w)", lambda part: _SHAPES.get(part[1], r"\d\d?"), re.escape(form))


def survey(scratch: Scratch, reading: Reading, profile: Profile) -> Conventions:
    columns = columns_of(reading)
    dated = [column.name for column in columns if is_dated(column)]
    numbered = [column.name for column in columns if column.type is Type.NUMBER or may_be_number(column)]
    _tally(scratch, reading, dated, [] if profile.decimal_mark else numbered)
    orders = (
        dict.fromkeys(dated, profile.date_order) if profile.date_order else _date_orders(scratch, reading)
    )
    return Conventions(
        orders,
        profile.decimal_mark or _decimal_mark(scratch, reading),
        _bare_dates(scratch),
        _forms(scratch, orders),
    )


def _tally(scratch: Scratch, reading: Reading, dated: list[str], numbered: list[str]) -> None:
    """Count the file's different cells in one pass, as `written_times` and `written_numbers`.

    The times past each hour are counted as one, which keeps them few. A row left out is only evidence.
    """
    cells = [f"up_to_minutes({name})" for name in dated]
    cells += [f"if(contains({name}, '.') OR contains({name}, ','), {name}, NULL)" for name in numbered]
    scratch.database.execute(f"""
        CREATE OR REPLACE TEMP TABLE written AS
        SELECT header, cell, count(*) AS times, bool_or(_left_out IS NULL) AS counts
        FROM (SELECT unnest({dated + numbered}::VARCHAR[]) AS header,
                     unnest([{", ".join(cells)}]::VARCHAR[]) AS cell, _left_out
              FROM {reading.cells()} WHERE _damage IS NULL)
        WHERE strlen(cell) < 80 GROUP BY ALL;
        CREATE OR REPLACE TEMP VIEW written_times AS FROM written WHERE header IN {dated}::VARCHAR[];
        CREATE OR REPLACE TEMP VIEW written_numbers AS FROM written WHERE header IN {numbered}::VARCHAR[]""")


def _bare_dates(scratch: Scratch) -> frozenset[str]:
    past_the_hour = r"regexp_matches(cell, '\d:$')"
    found = scratch.rows(f"""
        SELECT header FROM (
            SELECT header, times, time_parts(cell) AS p FROM written_times
            WHERE header NOT IN (SELECT header FROM written_times WHERE {past_the_hour}))
        WHERE p.hour <> '' GROUP BY header
        HAVING sum(times) >= {FEWEST_MIDNIGHTS} AND max(clock_of(p)) = INTERVAL 0 SECOND""")
    return frozenset(name for (name,) in found)


def _forms(scratch: Scratch, orders: dict[str, str]) -> dict[str, str]:
    forms = {}
    for name, commonest in scratch.rows(r"""
            SELECT header, arg_max(cell, times) FROM written_times
            WHERE regexp_matches(cell, '^\d.*[^:]$') AND NOT is_iso(cell) AND NOT is_placeholder(cell)
            GROUP BY header"""):
        days = [DAY_FORMS[orders.get(name, "ymd")], DAY_FORMS["ymd"], "%d/%b/%Y"]
        for day, mark, clock in product(days, "/.- ", CLOCK_FORMS):
            if re.fullmatch(shape(form := day.replace("/", mark) + clock), commonest):
                forms[name] = form
    return forms


def _date_orders(scratch: Scratch, reading: Reading) -> dict[str, str]:
    days = r"""(SELECT header, regexp_extract(cell, '^(?:\pL+,? )?\d+[-/. ]+\d+[-/. ]+\d+') AS cell,
                       sum(times) AS times, bool_or(counts) AS counts
                FROM written_times WHERE NOT is_placeholder(cell) GROUP BY 1, 2)"""
    found = scratch.rows(f"""
        SELECT header,
               coalesce(sum(times) FILTER (a BETWEEN 13 AND 31 AND b <= 12), 0),
               coalesce(sum(times) FILTER (b BETWEEN 13 AND 31 AND a <= 12), 0),
               bool_or(a <> b AND counts),
               max(c) <= 31 AND max(b) <= 12 AND min(a) > 12 AND max(c) - min(c) > max(a) - min(a)
        FROM (SELECT header, times, counts, whole(p.a) AS a, whole(p.b) AS b, whole(p.c) AS c
              FROM (SELECT *, time_parts(cell) AS p FROM {days}) WHERE needs_order(p))
        GROUP BY header ORDER BY header""")
    orders = {}
    for name, day_first, month_first, _, maybe_year_first in found:
        if maybe_year_first or min(day_first, month_first) > 0.01 * max(day_first, month_first):
            doubt = (
                "may start with the year or the day" if maybe_year_first else "mix day first and month first"
            )
            raise _date_question(reading, name, doubt)
        if day_first or month_first:
            orders[name] = "dmy" if day_first > month_first else "mdy"
    agreed = set(orders.values())
    for name, _, _, order_matters, _ in found:
        if name not in orders and order_matters:
            if len(agreed) != 1:
                raise _date_question(reading, name, "could be day first or month first")
            orders[name] = next(iter(agreed))
    return orders


def _date_question(reading: Reading, name: str, doubt: str) -> QuestionError:
    return QuestionError(
        reading.source.name,
        f"the dates in {reading.header(name)} {doubt}. Which order is right?",
        "Pass --date-order dmy, mdy or ymd, or set date_order in a profile.",
    )


def _decimal_mark(scratch: Scratch, reading: Reading) -> str:
    [(points, commas, doubtful)] = scratch.rows(f"""
        SELECT coalesce(sum(times) FILTER (fits_point(cell) AND NOT fits_comma(cell)), 0),
               coalesce(sum(times) FILTER (fits_comma(cell) AND NOT fits_point(cell)), 0),
               min(header) FILTER (counts AND fits_point(cell) AND fits_comma(cell)
                                   AND (contains(cell, ',') OR {reading.source.separator == ";"}))
        FROM written_numbers WHERE regexp_matches(cell, '\\d[.,]\\d')""")
    if points == commas and doubtful and reading.source.separator != ",":
        raise QuestionError(
            reading.source.name,
            f"in {reading.header(doubtful)}, a number like 1,234 or 1.234 could be about one or a thousand. "
            "Which mark starts the decimals?",
            'Pass --decimal-mark "." or ",", or set decimal_mark in a profile.',
        )
    return "," if commas > points else "."
