-- Lines, drains and other devices in use.

-- A Device by itself has no dates. It counts while it is active, from its last change, unless it is an implant.
CREATE VIEW devices AS
    SELECT place, 'DeviceUseStatement/' || id AS event_id, meta.lastUpdated AS updated, NULL::reference AS encounter,
           subject, 'device' AS kind, name_of('Device', device) AS name, recordedOn AS recorded,
           coalesce(bounds.start, timingDateTime, recordedOn) AS start,
           coalesce(bounds.end, CASE WHEN status IN ('completed', 'stopped', 'on-hold')
                    THEN coalesce(updated, start) END) AS finish,
           CASE WHEN is_void(status) THEN 'withdrawn' WHEN status = 'intended' THEN 'not done' END AS fate
    FROM (SELECT *, coalesce(timingPeriod, timingTiming.repeat.boundsPeriod) AS bounds FROM DeviceUseStatement)
    UNION ALL BY NAME
    SELECT place, 'Device/' || id AS event_id, meta.lastUpdated AS updated, patient AS subject, 'device' AS kind,
           listed_name('Device/' || id) AS name, coalesce(updated, getvariable('exported')) AS start,
           CASE WHEN udiCarrier NOTNULL THEN 'an implant' WHEN status <> 'active' OR in_use THEN 'withdrawn' END AS fate
    FROM (SELECT *, id IN (SELECT id_of('Device', device) FROM DeviceUseStatement) AS in_use FROM Device)
    WHERE (patient NOTNULL OR status = 'deleted')
      AND (in_use IS NOT true OR 'Device/' || id IN (SELECT event_id FROM stored_events));
CREATE VIEW fhir_event_device AS FROM events_of(devices);
