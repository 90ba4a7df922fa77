-- Notes, with their text from an attachment or a Binary.

CREATE TABLE replaced AS
    SELECT id_in(link.target) AS id, max(place) AS place
    FROM (SELECT place, id AS own, unnest(relatesTo) AS link FROM DocumentReference
        WHERE status = 'current' AND docStatus IS DISTINCT FROM 'entered-in-error')
    WHERE link.code = 'replaces' AND id <> own GROUP BY ALL;

-- Of several forms of one note, plain text is taken. A note whose Binary has not come again keeps its text.
CREATE VIEW documents AS
    WITH texts AS (
        SELECT own.id, arg_min(coalesce(attachment.text, other.text), (NOT coalesce(prefix(
                   coalesce(other.contentType, attachment.contentType), 'text/plain'), false), turn)) AS text
        FROM (SELECT id, unnest(content).attachment AS attachment, generate_subscripts(content, 1) AS turn
              FROM DocumentReference) own
        LEFT JOIN "Binary" other ON other.id = regexp_extract(attachment.url, 'Binary/([^/?]+)', 1) GROUP BY own.id)
    SELECT place, id, meta.lastUpdated AS updated, context.encounter[1] AS encounter, subject, label(type) AS type,
           CASE WHEN docStatus = 'entered-in-error' THEN docStatus WHEN id IN (SELECT id FROM replaced)
               THEN 'superseded'
                ELSE status END AS status,
           coalesce(date, content[1].attachment.creation, context.period.start, updated) AS start,
           coalesce(texts.text, earlier.text) AS text
    FROM DocumentReference LEFT JOIN texts USING (id)
    LEFT JOIN (SELECT note_id AS id, text FROM stored_notes
               WHERE id IN (SELECT id FROM texts WHERE text IS NULL)) earlier USING (id);

CREATE VIEW fhir_document_reference AS
    FROM with_stays(documents) UNION ALL BY NAME
    SELECT place, id, 'superseded' AS status FROM replaced ANTI JOIN DocumentReference USING (id);
