-- Reading one cell of text. Each macro gives NULL for what it cannot read.

-- Most cells need no trimming, and comparing their ends is far cheaper than trimming them.
CREATE MACRO tidy(cell) AS CASE
    WHEN cell < '!' OR cell >= '~' OR suffix(cell, ' ') OR suffix(cell, chr(160)) OR suffix(cell, chr(9))
         OR prefix(cell, '="')
    THEN nullif(regexp_replace(regexp_replace(cell, '^[\s\pZ\x{FEFF}]+|[\s\pZ]+$', '', 'g'),
                               '^(?:NULL|null|\\N|="([^"]*)")$', '\1'), '')
    ELSE cell END;

-- These words stand for no value, except in ids and free text, where NA may be sodium.
CREATE MACRO says_nothing(cell) AS
    lower(cell) IN ('na', 'n/a', '#n/a', 'nan', 'nat', 'none', 'null', '(null)', '<na>', '-', '--', '–', '—', '.', '?');

CREATE MACRO word(cell) AS trim(regexp_replace(lower(cell), '[^\pL\pN]+', '_', 'g'), '_');

-- A code as it is compared: `4.0` from a column with gaps is `4`.
CREATE MACRO as_code(cell) AS
    if(suffix(cell, '0'), regexp_replace(lower(cell), '^(\d+)[.,]0+$', '\1'), replace(lower(cell), chr(160), ' '));

CREATE MACRO read_flag(cell) AS CASE
    WHEN lower(cell) IN ('true', 't', 'yes', 'y', '1', '1.0') THEN true
    WHEN lower(cell) IN ('false', 'f', 'no', 'n', '0', '0.0') THEN false END;

CREATE MACRO is_rounded(cell) AS contains(cell, '+') AND regexp_full_match(cell, '\d([.,]\d+)?[eE]\+\d+');

-- Numbers

CREATE MACRO fits_point(cell) AS
    regexp_full_match(cell, '[-+−]?([1-9]\d{0,2}([,''’\pZ]\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?');

CREATE MACRO fits_comma(cell) AS
    regexp_full_match(cell, '[-+−]?([1-9]\d{0,2}([.''’\pZ]\d{3})+|\d*)(,\d+)?([eE][-+]?\d+)?');

CREATE MACRO in_digits(cell, mark) AS CASE
    WHEN regexp_full_match(cell, '\d+(\' || mark || '\d+)?') THEN replace(cell, ',', '.')
    WHEN mark = ',' AND fits_comma(cell) THEN translate(regexp_replace(cell, '[.''’\pZ]', '', 'g'), ',−', '.-')
    WHEN mark = '.' AND fits_point(cell) THEN translate(regexp_replace(cell, '[,''’\pZ]', '', 'g'), '−', '-')
    ELSE cell END;

-- Dates and times

CREATE MACRO is_iso(cell) AS CASE strlen(cell)
    WHEN 19 THEN cell LIKE '____-__-_____:__:__'
    WHEN 16 THEN cell LIKE '____-__-_____:__'
    WHEN 10 THEN cell LIKE '____-__-__'
    ELSE false END;

-- A time that is past the hour, cut after its colon.
CREATE MACRO up_to_minutes(cell) AS if(strpos(cell, ':') = strpos(cell, ':00'), cell, left(cell, strpos(cell, ':')));

-- What databases write for "not yet" and "not known".
CREATE MACRO is_placeholder(cell) AS regexp_matches(cell,
    '^((9999|0000|0001|4712)[-/.]|(9999|2099|2100)-?12-?31|1900-?01-?01|1899-12-3'
    || '|(31.(12|dec)|12.31).(9999|2099|2100|4712)|0?1.(0?1|jan).1900)', 'i');

CREATE MACRO is_serial(cell) AS regexp_full_match(cell, '\d{5}([.,]\d+)?');

CREATE MACRO from_serial(cell) AS
    TIMESTAMP '1899-12-30' + to_seconds(round(try_cast(replace(cell, ',', '.') AS DOUBLE) * 86400));

-- A separate time of day may be 14:05, 1405, or Excel's fraction of a day.
CREATE MACRO with_clock(day, clock) AS CASE
    WHEN clock IS NULL OR says_nothing(clock) THEN day
    ELSE if(is_serial(day), from_serial(day)::DATE::VARCHAR, regexp_replace(day, '[ T]0?0:00(:00(\.0+)?)?$', ''))
        || ' ' || CASE
            WHEN regexp_full_match(clock, '0[.,]\d{3,}|0[.,]\d') THEN from_serial(clock)::TIME::VARCHAR
            WHEN regexp_full_match(clock, '\d{1,4}') THEN regexp_replace(lpad(clock, 4, '0'), '(..)(..)', '\1:\2')
            ELSE regexp_replace(clock, '^(1899-12-3[01]|1900-01-01)[ T]', '') END END;

-- 20240131, 202401311405 and 31JAN2024 get separators; a weekday's name goes.
CREATE MACRO spaced(cell) AS regexp_replace(regexp_replace(regexp_replace(regexp_replace(
    lower(cell),
    '^(\d{4})(\d\d)(\d\d)t?(\d\d)(\d\d)(\d\d)?(z|[-+].*)?$', '\1-\2-\3 \4:\5:\6\7'),
    '^(\d{4})(\d\d)(\d\d)($|\s)', '\1-\2-\3\4'),
    '^(\d\d?)([a-z]{3})(\d{4}|\d\d)', '\1 \2 \3'),
    '^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,\s]+', '');

CREATE MACRO time_parts(cell) AS regexp_extract(
    if(regexp_matches(cell, '^\d{1,4}[-/.]'), lower(cell), spaced(cell)),
    '^(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/.\s]+(\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?[-/.,\s]+(\d{4}|\d\d?)'
    || '(?:(?:[t:,\s\pZ]+|,? at )(\d\d?)(?:[:.h](\d\d)(?:[:.](\d\d)?([.,]\d+)?)?)?[\s\pZ]*(?:([ap])\.?m\.?)?'
    || '\s*(z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?$',
    ['a', 'b', 'c', 'hour', 'minute', 'second', 'fraction', 'half', 'zone']);

CREATE MACRO whole(part) AS try_cast(part AS INTEGER);

CREATE MACRO needs_order(p) AS strlen(p.a) <= 2 AND whole(p.a) IS NOT NULL AND whole(p.b) IS NOT NULL;

CREATE MACRO month_number(part) AS coalesce(whole(part), list_position(
    ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'], left(part, 3)));

-- A two-digit year is the latest one that is not after `last_year`.
CREATE MACRO full_year(part, last_year) AS
    CASE strlen(part) WHEN 4 THEN whole(part) WHEN 2 THEN last_year - (last_year - whole(part)) % 100 END;

CREATE MACRO day_of(p, date_order, last_year) AS try(CASE
    WHEN strlen(p.a) = 4 AND whole(p.a) IS NOT NULL OR date_order = 'ymd' AND needs_order(p)
        THEN make_date(full_year(p.a, last_year), month_number(p.b), whole(p.c))
    WHEN whole(p.a) IS NULL OR date_order = 'mdy' AND needs_order(p)
        THEN make_date(full_year(p.c, last_year), month_number(p.a), whole(p.b))
    ELSE make_date(full_year(p.c, last_year), month_number(p.b), whole(p.a)) END);

CREATE MACRO clock_of(p) AS CASE
    WHEN p.hour = '' THEN INTERVAL 0 SECOND
    WHEN p.minute = '' AND p.half = '' OR p.half <> '' AND whole(p.hour) > 12 THEN NULL
    ELSE try(make_time(
        if(p.half = '', whole(p.hour), whole(p.hour) % 12 + if(p.half = 'p', 12, 0)),
        coalesce(whole(p.minute), 0),
        ('0' || p.second || replace(p.fraction, ',', '.'))::DOUBLE)::VARCHAR::INTERVAL) END;

CREATE MACRO offset_of(zone) AS to_minutes(CASE
    WHEN zone IN ('z', 'utc', 'gmt') THEN 0
    ELSE if(prefix(zone, '-'), -1, 1)
         * (60 * whole(zone[2:3]) + if(strlen(zone) > 3, whole(right(zone, 2)), 0)) END);

CREATE MACRO rezoned(moment, written_in, wanted_in) AS timezone(wanted_in, timezone(written_in, moment));

-- Text that a spreadsheet will not run as a formula.
CREATE MACRO inert(cell) AS regexp_replace(cell, '^([-=+@\t\r])', '''\1');
