-- The parts of each resource that are read, and how to read FHIR's common types.

CREATE TYPE coding AS STRUCT(system VARCHAR, code VARCHAR, display VARCHAR);
CREATE TYPE concept AS STRUCT(coding coding[], text VARCHAR);
CREATE TYPE period AS STRUCT(start VARCHAR, "end" VARCHAR);
CREATE TYPE timing AS STRUCT(repeat STRUCT(boundsPeriod period));
CREATE TYPE quantity AS STRUCT(value VARCHAR, comparator VARCHAR, unit VARCHAR, code VARCHAR);
CREATE TYPE identifier AS STRUCT(use VARCHAR, type concept, system VARCHAR, value VARCHAR, period period);
CREATE TYPE reference AS STRUCT(
    reference VARCHAR, type VARCHAR, display VARCHAR, identifier STRUCT(system VARCHAR, value VARCHAR));
CREATE TYPE human_name AS STRUCT(use VARCHAR, text VARCHAR, family VARCHAR, given VARCHAR[], period period);

-- A deleted resource has the status `deleted`.
CREATE TYPE any_resource AS STRUCT(id VARCHAR, status VARCHAR, meta STRUCT(lastUpdated VARCHAR));

CREATE TYPE Location_resource AS STRUCT(
    identifier identifier[], name VARCHAR, physicalType concept, type concept[], partOf reference);
CREATE TYPE Practitioner_resource AS STRUCT(identifier identifier[], name human_name[]);
CREATE TYPE PractitionerRole_resource AS STRUCT(identifier identifier[], practitioner reference);
CREATE TYPE HealthcareService_resource AS STRUCT(identifier identifier[], name VARCHAR);
CREATE TYPE Schedule_resource AS STRUCT(
    identifier identifier[], actor reference[], specialty concept[], serviceCategory concept[], serviceType concept[]);
CREATE TYPE Medication_resource AS STRUCT(
    identifier identifier[], code concept, ingredient STRUCT(itemCodeableConcept concept, itemReference reference)[]);
CREATE TYPE Device_resource AS STRUCT(
    identifier identifier[], type concept, deviceName STRUCT(name VARCHAR)[], patient reference,
    udiCarrier STRUCT(deviceIdentifier VARCHAR)[]);

CREATE TYPE Patient_resource AS STRUCT(
    identifier identifier[], active BOOLEAN, name human_name[], gender VARCHAR, birthDate VARCHAR,
    deceasedBoolean BOOLEAN, deceasedDateTime VARCHAR, generalPractitioner reference[],
    telecom STRUCT(system VARCHAR, value VARCHAR, use VARCHAR, rank INTEGER, period period)[],
    communication STRUCT(language concept, preferred BOOLEAN)[], link STRUCT(other reference, type VARCHAR)[],
    extension STRUCT(url VARCHAR, extension STRUCT(url VARCHAR, valueString VARCHAR, valueCoding coding)[])[]);
CREATE TYPE Coverage_resource AS STRUCT(
    beneficiary reference, type concept, payor reference[], period period, "order" INTEGER);
CREATE TYPE Encounter_resource AS STRUCT(
    identifier identifier[], class coding, type concept[], subject reference, period period, length quantity,
    partOf reference, reasonCode concept[], priority concept, serviceType concept,
    statusHistory STRUCT(status VARCHAR, period period)[],
    participant STRUCT(type concept[], period period, individual reference)[],
    hospitalization STRUCT(dischargeDisposition concept),
    diagnosis STRUCT(condition reference, use concept, rank INTEGER)[],
    location STRUCT(location reference, period period, status VARCHAR, physicalType concept)[],
    extension STRUCT(url VARCHAR, valueDateTime VARCHAR)[]);
CREATE TYPE Condition_resource AS STRUCT(
    subject reference, encounter reference, code concept, verificationStatus concept, recordedDate VARCHAR);
CREATE TYPE Procedure_resource AS STRUCT(
    subject reference, encounter reference, code concept, performedDateTime VARCHAR, performedPeriod period);

CREATE TYPE Observation_resource AS STRUCT(
    subject reference, encounter reference, category concept[], code concept, issued VARCHAR,
    effectiveDateTime VARCHAR, effectiveInstant VARCHAR, effectivePeriod period,
    valueQuantity quantity, valueCodeableConcept concept, valueString VARCHAR, valueInteger VARCHAR,
    valueBoolean VARCHAR, valueDateTime VARCHAR,
    component STRUCT(code concept, valueQuantity quantity, valueCodeableConcept concept, valueString VARCHAR,
                     valueInteger VARCHAR, valueBoolean VARCHAR, valueDateTime VARCHAR)[]);
CREATE TYPE MedicationAdministration_resource AS STRUCT(
    subject reference, context reference, medicationCodeableConcept concept, medicationReference reference,
    request reference, effectiveDateTime VARCHAR, effectivePeriod period,
    dosage STRUCT(route concept, method concept, dose quantity));
CREATE TYPE MedicationRequest_resource AS STRUCT(
    subject reference, encounter reference, intent VARCHAR, doNotPerform BOOLEAN, authoredOn VARCHAR,
    category concept[], medicationCodeableConcept concept, medicationReference reference,
    dosageInstruction STRUCT(route concept, timing timing, asNeededBoolean BOOLEAN, asNeededCodeableConcept concept)[],
    dispenseRequest STRUCT(validityPeriod period));
CREATE TYPE ServiceRequest_resource AS STRUCT(
    subject reference, encounter reference, intent VARCHAR, doNotPerform BOOLEAN, authoredOn VARCHAR,
    category concept[], code concept, occurrenceDateTime VARCHAR, occurrencePeriod period, occurrenceTiming timing);
CREATE TYPE DeviceRequest_resource AS STRUCT(
    subject reference, encounter reference, intent VARCHAR, authoredOn VARCHAR, codeCodeableConcept concept,
    codeReference reference, occurrenceDateTime VARCHAR, occurrencePeriod period, occurrenceTiming timing);
CREATE TYPE NutritionOrder_resource AS STRUCT(
    patient reference, encounter reference, intent VARCHAR, dateTime VARCHAR,
    oralDiet STRUCT(type concept[], schedule timing[], instruction VARCHAR),
    enteralFormula STRUCT(baseFormulaType concept, baseFormulaProductName VARCHAR));
CREATE TYPE DeviceUseStatement_resource AS STRUCT(
    subject reference, device reference, recordedOn VARCHAR,
    timingDateTime VARCHAR, timingPeriod period, timingTiming timing);

-- `text` is the attachment's data, decoded.
CREATE TYPE Binary_resource AS STRUCT(contentType VARCHAR, text VARCHAR);
CREATE TYPE DocumentReference_resource AS STRUCT(
    subject reference, docStatus VARCHAR, type concept, date VARCHAR,
    context STRUCT(encounter reference[], period period), relatesTo STRUCT(code VARCHAR, target reference)[],
    content STRUCT(attachment STRUCT(contentType VARCHAR, text VARCHAR, url VARCHAR, creation VARCHAR))[]);

CREATE TYPE Appointment_resource AS STRUCT(
    start VARCHAR, "end" VARCHAR, created VARCHAR, minutesDuration INTEGER, cancelationReason concept,
    participant STRUCT(actor reference, status VARCHAR)[], slot reference[], requestedPeriod period[], priority INTEGER,
    specialty concept[], serviceCategory concept[], serviceType concept[], appointmentType concept);
CREATE TYPE Slot_resource AS STRUCT(
    start VARCHAR, "end" VARCHAR, schedule reference,
    specialty concept[], serviceCategory concept[], serviceType concept[], appointmentType concept);

-- For the data report.
CREATE TABLE notices (notice VARCHAR);

-- Times

CREATE MACRO instant(moment) AS try_cast(moment AS TIMESTAMPTZ);
CREATE MACRO minutes_between(first, last) AS date_diff('minute', instant(first), instant(last));
CREATE MACRO minutes_in(q) AS
    try_cast(q.value AS DOUBLE) * CASE left(coalesce(q.code, q.unit), 1) WHEN 'd' THEN 1440 WHEN 'h' THEN 60 WHEN 'm'
        THEN 1 END;
-- With the same offset, so that it is converted as the time that it comes from is.
CREATE MACRO later_by(moment, minutes) AS
    try(strftime(left(moment, 19)::TIMESTAMP + to_seconds(round(60 * minutes)), '%Y-%m-%dT%H:%M:%S'))
    || regexp_extract(moment, 'Z$|[-+]\d\d:\d\d$');
CREATE MACRO is_past(span) AS coalesce(instant(span.end) < now(), false);

-- A resource's place holds the number of its delivery, then its line.
CREATE MACRO place_of(line, starts) AS (len(list_filter(starts, lambda start: start <= line)) - 1 << 40) + line;
CREATE MACRO delivery_of(place) AS place >> 40;

-- A version with no date is as new as those that came before it.
CREATE MACRO outdated(versions, each_delivery) AS TABLE
    SELECT place FROM (
        SELECT id, place, coalesce(updated, max(updated) OVER (PARTITION BY id ORDER BY place)) AS updated
        FROM (SELECT id, place, instant(meta.lastUpdated) AS updated FROM query_table(versions)
              WHERE id IN (SELECT id FROM query_table(versions) GROUP BY id HAVING count(*) > 1)))
    QUALIFY row_number() OVER (PARTITION BY id, if(each_delivery, delivery_of(place), 0)
                               ORDER BY updated DESC NULLS LAST, place DESC) > 1;

-- Codes

-- The short name by which a profile knows a code system, whichever URL or OID stands for it.
CREATE MACRO system_name(uri) AS CASE
    WHEN regexp_matches(uri, 'loinc\.org|\.113883\.6\.1$') THEN 'loinc'
    WHEN regexp_matches(uri, 'snomed\.info|\.113883\.6\.96$') THEN 'snomed'
    WHEN regexp_matches(uri, 'icd-?10-?pcs|Coding/ICD10|\.113883\.6\.4$', 'i') THEN 'icd10pcs'
    WHEN regexp_matches(uri, 'icd-?9-?(pcs|proc)|Coding/ICD9|\.113883\.6\.104$', 'i') THEN 'icd9pcs'
    WHEN regexp_matches(uri, 'icd-?10|\.113883\.6\.(90|3)$', 'i') THEN 'icd10'
    WHEN regexp_matches(uri, 'icd-?9|\.113883\.6\.(103|2|42)$', 'i') THEN 'icd9'
    WHEN regexp_matches(uri, 'nubc.*(discharge)|ptnt_dschrg_stus|v2.0112$|\.113883\.(6\.301\.5|12\.112)$', 'i')
        THEN 'ub04-status'
    WHEN regexp_matches(uri, 'nubc.*(PriorityTypeOfAdmit)|\.113883\.6\.301\.1$', 'i') THEN 'ub04-type'
    WHEN regexp_matches(uri, 'v2.0007$') THEN 'v2-admission-type'
    WHEN regexp_matches(uri, 'v2.0004$') THEN 'v2-class'
    WHEN regexp_matches(uri, '\.114350\..*\.698084\.10110$|/codeSet/71$') THEN 'patient-class'
    WHEN regexp_matches(uri, '\.114350\..*\.698084\.18875$') THEN 'admission-type'
    END;

CREATE MACRO codings_in(c, name) AS list_filter(c.coding, lambda one: system_name(one.system) = name);
CREATE MACRO icd_coding(c) AS list_sort(list_filter(
    list_transform(c.coding, lambda one: {'system': system_name(one.system), 'code': one.code}),
    lambda one: prefix(one.system, 'icd') AND one.code NOTNULL))[1];
CREATE MACRO words_of(c) AS
    coalesce(nullif(trim(c.text), ''), list_any_value(list_transform(c.coding, lambda one: one.display)));
CREATE MACRO label(c) AS coalesce(words_of(c), list_any_value(list_transform(c.coding, lambda one: one.code)));
CREATE MACRO worded(words) AS {'coding': NULL, 'text': words}::concept;
CREATE MACRO coded(codings) AS {'coding': codings, 'text': NULL}::concept;
-- A list of concepts as one, such as a resource's categories.
CREATE MACRO merged(concepts) AS coded(flatten(list_transform(
    concepts, lambda c: list_append(c.coding, {'system': NULL, 'code': NULL, 'display': c.text}::coding))));

-- The profile's `[codes]`. A site's own come before the starter's.
CREATE TABLE meanings (element VARCHAR, key VARCHAR, meaning VARCHAR, preference INTEGER);

-- Every way in which a profile may name a concept, the most exact first.
CREATE MACRO keys_of(c) AS list_transform(list_concat(
    list_transform(c.coding, lambda one: one.system || '|' || one.code),
    list_transform(c.coding, lambda one: system_name(one.system) || '|' || one.code),
    list_transform(c.coding, lambda one: one.code), [c.text],
    list_transform(c.coding, lambda one: one.display)), lambda key: lower(trim(key)));

-- The element, of those wanted, that lists a concept, with its meaning there.
CREATE MACRO listing(wanted, c) AS (
    SELECT arg_min({'element': element, 'meaning': meaning}, (preference, key_place))
    FROM (SELECT unnest(keys) AS key, generate_subscripts(keys, 1) AS key_place FROM (SELECT keys_of(c) AS keys))
    JOIN meanings USING (key) WHERE list_contains(wanted, element));
CREATE MACRO meaning_of(wanted, c) AS listing([wanted], c).meaning;

CREATE MACRO amount(q) AS concat(q.comparator) || regexp_replace(q.value, '\.0$', '');
CREATE MACRO unit_of(q) AS coalesce(meaning_of('unit', worded(q.code)), q.unit, q.code);

-- References

CREATE MACRO kind_in(r) AS coalesce(
    nullif(regexp_extract(r.reference, '(?:^|/)([A-Z][A-Za-z]+)(?:\?|/[^/]+(?:/_history/.*)?$)', 1), ''),
    nullif(regexp_extract(r.type, '\w+$'), ''));
CREATE MACRO first_of(refs, kinds) AS list_filter(refs, lambda one: list_contains(kinds, kind_in(one)))[1];

-- A reference may give an identifier in place of an id: by itself, or as a search.
CREATE TABLE aliases (alias_kind VARCHAR, alias VARCHAR, aliased_id VARCHAR);
CREATE MACRO aliases_of(identifiers) AS list_transform(identifiers, lambda one: concat(one.system, '|', one.value));
CREATE MACRO alias_in(r) AS CASE
    WHEN r.reference IS NULL THEN concat(r.identifier.system, '|') || r.identifier.value
    WHEN contains(r.reference, 'identifier=') THEN try(url_decode(split_part(r.reference, 'identifier=', 2))) END;
CREATE MACRO id_in(r) AS nullif(coalesce(
    regexp_extract(alias_in(r), '[^|]*$'), regexp_extract(r.reference, '([^/:]+)(/_history/.*)?$', 1)), '');
CREATE MACRO aliased(wanted, name) AS (SELECT min(aliased_id) FROM aliases WHERE alias_kind = wanted AND alias = name);
CREATE MACRO id_of(wanted, r) AS coalesce(aliased(wanted, alias_in(r)), id_in(r));

-- What is kept for later imports. `details` is JSON, of a type that the kind's own step declares.
CREATE TABLE fhir_reference (
    place BIGINT, reference VARCHAR, patient VARCHAR, stay VARCHAR, details VARCHAR, status VARCHAR, updated VARCHAR);
CREATE MACRO remembered(kinds) AS TABLE
    SELECT split_part(reference, '/', 1) AS kind, split_part(reference, '/', 2) AS id,
           patient_id AS patient, stay_id AS stay, details::JSON AS details
    FROM stored_fhir_references WHERE list_contains(kinds, kind);
