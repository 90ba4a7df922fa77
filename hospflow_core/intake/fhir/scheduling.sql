-- Appointments and slots. Both name their clinic and provider in the same way, so that they match.

-- A clinic is a location, or the one around a room.
CREATE MACRO clinic_of(r) AS coalesce(
    (SELECT any_value(if(form = 'room', unit, NULL)) FROM places
     WHERE 'Location/' || places.id = kind_in(r) || '/' || id_in(r)),
    name_of(kind_in(r), r));
CREATE MACRO provider_of(r) AS coalesce(name_of(kind_in(r), r), id_in(r));

CREATE TABLE schedules AS
    SELECT id, clinic_of(part_of) AS clinic, coalesce(name, id_in(part_of)) AS specialty,
           provider_of(provider) AS provider, service
    FROM directory WHERE kind = 'Schedule';

CREATE VIEW fhir_slot AS
    SELECT place, Slot.id, status, meta.lastUpdated AS updated, start, minutes_between(start, "end") AS minutes,
           provider,
           coalesce(clinic, label(Slot.specialty[1]), schedules.specialty, label(serviceCategory[1]),
                    schedule.display) AS clinic,
           coalesce(label(serviceType[1]), label(appointmentType), service) AS visit_type
    FROM (SELECT *, id_of('Schedule', schedule) AS schedule_id FROM Slot) Slot LEFT JOIN schedules
        ON schedules.id = schedule_id;

-- A reference by UUID alone does not say what it names.
CREATE MACRO is_patient(r) AS coalesce(kind_in(r) = 'Patient', id_in(r) IN (
    SELECT id FROM Patient UNION ALL SELECT patient_id FROM stored_patients));

-- One row for each patient of a visit.
CREATE TABLE fhir_appointment AS
    WITH visits AS (
        SELECT *, list_transform(participant, lambda one: one.actor) AS actors, meta.lastUpdated AS updated,
               coalesce(first_of(actors, ['Location']), first_of(actors, ['HealthcareService'])) AS venue
        FROM Appointment),
    patients AS (
        SELECT DISTINCT place, id_of('Patient', one.actor) AS patient, one.status AS answer
        FROM (SELECT place, unnest(participant) AS one FROM Appointment) WHERE is_patient(one.actor))
    SELECT visits.place, visits.id, visits.updated, patient, coalesce(visits.start, taken.start) AS start, created,
           if(answer = 'declined' AND visits.status IN ('booked', 'arrived', 'checked-in', 'fulfilled'), 'cancelled',
              visits.status) AS status,
           coalesce(minutesDuration, minutes_between(visits.start, "end"), taken.minutes) AS minutes,
           coalesce(clinic_of(venue), taken.clinic, label(specialty[1]), label(serviceCategory[1]),
                    id_in(venue)) AS clinic,
           coalesce(provider_of(first_of(actors, ['Practitioner', 'PractitionerRole'])), taken.provider) AS provider,
           coalesce(label(serviceType[1]), label(appointmentType)) AS visit_type,
           meaning_of('cancellation', cancelationReason) AS cancelled_by, payer_of(patient, visits.start) AS payer,
           left(requestedPeriod[-1].end, 10) AS due_by, nullif(priority, 0) AS urgency,
           -- A later change than the visit itself is no longer the cancellation.
           CASE WHEN visits.status = 'cancelled' AND instant(visits.updated) <= instant(coalesce("end", visits.start))
                THEN visits.updated END AS cancelled_at
    FROM visits LEFT JOIN patients USING (place) LEFT JOIN fhir_slot taken ON taken.id = id_in(slot[1]);

-- The wait list has no ids, so each entry is remembered, to be taken off when it is booked or deleted.
CREATE TYPE wait AS STRUCT(clinic VARCHAR, created VARCHAR, visit_type VARCHAR);

CREATE TABLE fhir_appointment_waiting AS
    WITH waiting AS (FROM fhir_appointment WHERE status = 'waitlist'),
    earlier AS (SELECT id, patient, unnest(details::wait) FROM remembered(['Appointment'])
                UNION SELECT id, patient, clinic, created, visit_type FROM waiting),
    latest AS (FROM fhir_appointment QUALIFY place = max(place) OVER (PARTITION BY id))
    SELECT place, id, updated, status, patient, clinic, created, visit_type, due_by, urgency FROM waiting
    UNION ALL BY NAME
    SELECT DISTINCT place, updated, 'deleted' AS status, earlier.* FROM earlier JOIN latest USING (id)
    WHERE (latest.status, latest.clinic, latest.created, latest.visit_type)
          IS DISTINCT FROM ('waitlist', earlier.clinic, earlier.created, earlier.visit_type);

INSERT INTO fhir_reference BY NAME
    SELECT place, 'Appointment/' || id AS reference, patient, updated, status,
           to_json(row(clinic, created, visit_type)::wait) AS details
    FROM fhir_appointment_waiting;
