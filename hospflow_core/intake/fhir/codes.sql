-- Diagnoses, and procedures with an ICD code. A stored code has no id, so each resource's code is remembered, to be
-- withdrawn when the resource is corrected or deleted.

CREATE TYPE assigned AS STRUCT(system VARCHAR, code VARCHAR, recorded VARCHAR);

CREATE VIEW coded_resources AS
    SELECT place, 'Condition' AS kind, id, meta.lastUpdated AS updated, encounter, subject, NULL AS start,
           id_of('Patient', subject) AS owner, recordedDate AS recorded,
           coalesce(icd_coding(code), list_transform(codings_in(code, 'snomed'),
                                                     lambda one: {'system': 'snomed', 'code': one.code})[1],
                    {'system': code.coding[1].system, 'code': code.coding[1].code}) AS chosen,
           status = 'deleted' OR list_has_any(keys_of(verificationStatus),
                                              ['refuted', 'entered-in-error']) AS is_withdrawn
    FROM Condition
    UNION ALL
    SELECT place, 'Procedure', id, meta.lastUpdated, encounter, subject,
           coalesce(performedDateTime, performedPeriod.start),
           id_of('Patient', subject), NULL,
           {'system': replace(icd_coding(code).system, 'pcs', '') || 'pcs', 'code': icd_coding(code).code},
           status NOT IN ('completed', 'in-progress', 'stopped') OR icd_coding(code) IS NULL
    FROM Procedure WHERE icd_coding(code) NOTNULL OR id IN (SELECT id FROM remembered(['Procedure']));

CREATE TABLE new_codes AS
    SELECT place, kind, id, updated, owner AS patient, stay, chosen.system, chosen.code, recorded,
           coalesce(is_withdrawn, false) AS is_withdrawn
    FROM with_stays(coded_resources);

INSERT INTO fhir_reference BY NAME
    SELECT place, kind || '/' || id AS reference, patient, stay, updated, if(is_withdrawn, 'deleted', NULL) AS status,
           to_json(row(system, code, recorded)::assigned) AS details
    FROM new_codes;

CREATE VIEW earlier_codes AS SELECT kind, id, stay, unnest(details::assigned)
    FROM remembered(['Condition', 'Procedure']);

-- A code belongs to its own stay, and to each stay whose encounter lists it.
CREATE MACRO by_stay(codes, visits) AS TABLE
    SELECT kind, id, stay, system, code, recorded, NULL AS rank FROM query_table(codes) WHERE stay NOTNULL
    UNION ALL
    SELECT kind, id, listed.stay, system, code, recorded, rank
    FROM query_table(codes) JOIN (
        SELECT stay, one.condition AS id, if(stay = own, one.rank, NULL) AS rank
        FROM (SELECT id AS own, stay, unnest(diagnoses) AS one FROM query_table(visits)
              WHERE stay NOTNULL)) listed USING (id)
    WHERE kind = 'Condition';

CREATE VIEW present_codes AS
    SELECT kind, id, stay, system, code, recorded FROM new_codes WHERE NOT is_withdrawn
    UNION ALL FROM earlier_codes ANTI JOIN new_codes USING (kind, id);

CREATE VIEW fhir_code AS
    WITH present AS MATERIALIZED (FROM by_stay(present_codes, encounters) WHERE code NOTNULL),
    earlier AS MATERIALIZED (FROM by_stay(earlier_codes, earlier_encounters) WHERE code NOTNULL),
    touched AS (
        SELECT stay, max(place) AS place, arg_max(updated, instant(updated)) AS updated FROM (
            SELECT codes.stay, place, updated FROM (FROM present UNION ALL FROM earlier) codes
            JOIN new_codes USING (kind, id)
            UNION ALL SELECT id, place, updated FROM new_encounters)
        GROUP BY stay)
    SELECT place, updated, 'listed' AS status, stay, system, code, min(rank) AS rank,
           arg_min(recorded, instant(recorded)) AS recorded
    FROM present JOIN touched USING (stay) GROUP BY ALL
    UNION ALL BY NAME
    SELECT DISTINCT place, updated, 'deleted' AS status, stay, system, code
    FROM earlier JOIN touched USING (stay) ANTI JOIN present USING (stay, system, code)
    -- The rest are only counted, unless an import from before codes were remembered stored them.
    UNION ALL BY NAME
    SELECT place, updated, if(is_withdrawn, 'deleted', 'listed') AS status, stay, system, code
    FROM new_codes ANTI JOIN present USING (stay, system, code)
    WHERE (kind, id) NOT IN (SELECT (kind, id) FROM (FROM present UNION ALL FROM earlier));
