"""Which admissions were planned: by the CMS Planned Readmission Algorithm, or else by their type."""

from hospflow_core.workspace.facts import Facts

CMS = "Planned returns are those of the CMS Planned Readmission Algorithm, or elective ones that it cannot judge."
ELECTIVE = "Elective admissions count as planned."
NONE = "The stays have no admission type, so every return counts as unplanned."

DIAGNOSIS_SYSTEMS = "('icd9', 'icd10')"
BARE_CODE = "upper(replace(code, '.', ''))"

_BY_TYPE = "SELECT stay_id, coalesce(admission_type = 'elective', false) AS planned FROM stays"
_BY_CMS = f"""
    WITH coded AS (SELECT stay_id, system, {BARE_CODE} AS code, rank FROM codes),
    principal AS (
        FROM coded WHERE system IN {DIAGNOSIS_SYSTEMS} AND rank IS NOT NULL
        QUALIFY row_number() OVER (PARTITION BY stay_id ORDER BY rank, system, code) = 1),
    deciding AS (FROM principal UNION ALL FROM coded WHERE system IN ('icd9pcs', 'icd10pcs')),
    listed AS (
        SELECT list, system, {BARE_CODE} AS code FROM planned_rules WHERE system <> 'ccs'
        UNION
        SELECT rule.list, member.system, member.code
        FROM planned_rules rule
        JOIN (SELECT system, {BARE_CODE} AS code, category FROM code_groups) member
          ON ltrim(member.category, 'DXPR') = ltrim(rule.code, 'DXPR')
         AND (member.system IN {DIAGNOSIS_SYSTEMS}) = ends_with(rule.list, 'diagnosis')
        WHERE rule.system = 'ccs'),
    known AS (SELECT system, {BARE_CODE} AS code FROM code_groups UNION SELECT system, code FROM listed),
    -- The maps stopped in 2019. A newer diagnosis is acute if all those that share its first four characters are.
    acute_families AS (
        SELECT system, left(code, 4) AS family
        FROM known LEFT JOIN (FROM listed WHERE list = 'acute_diagnosis') USING (system, code)
        WHERE system IN {DIAGNOSIS_SYSTEMS} GROUP BY ALL HAVING count(list) = count(*)),
    found AS (
        SELECT stay_id, system IN {DIAGNOSIS_SYSTEMS} AS is_diagnosis, is_known IS NULL AS is_new,
               coalesce(list, if(is_new AND family NOTNULL, 'acute_diagnosis', '')) AS rule
        FROM deciding SEMI JOIN principal USING (stay_id) LEFT JOIN listed USING (system, code)
        LEFT JOIN (SELECT *, true AS is_known FROM known) USING (system, code)
        LEFT JOIN (SELECT system AS family_system, family FROM acute_families)
               ON family_system = system AND family = left(code, 4)),
    -- NULL where the answer turns on a code that the maps lack.
    judged AS (
        SELECT stay_id, CASE WHEN bool_or(starts_with(rule, 'always_planned')) THEN true
                             WHEN bool_or(rule = 'acute_diagnosis') THEN false
                             WHEN bool_or(is_new AND is_diagnosis) THEN NULL
                             WHEN bool_or(rule = 'potentially_planned_procedure') THEN true
                             WHEN NOT bool_or(is_new) THEN false END AS planned
        FROM found GROUP BY stay_id)
    SELECT stay_id, coalesce(judged.planned, typed.planned) AS planned
    FROM ({_BY_TYPE}) typed LEFT JOIN judged USING (stay_id)"""


def definition(facts: Facts) -> str:
    """What tells a planned return from an unplanned one at this site."""
    if facts.has("planned_rules") and facts.has("code_groups") and facts.has("codes", "rank"):
        return CMS
    return ELECTIVE if facts.has("stays", "admission_type") else NONE


def planned_stays(facts: Facts) -> str:
    """SQL for `stay_id` and `planned`, for every stay."""
    return _BY_CMS if definition(facts) == CMS else _BY_TYPE
