"""CDS Hooks: cards for the health record to show when a chart is opened or a visit is booked."""

from collections.abc import Callable
from typing import Any

from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Route

from dashboard.server.calls import Caller, for_programs
from dashboard.server.cds_hooks import booking, chart
from dashboard.server.cds_hooks.card import Card
from dashboard.server.cds_hooks.requests import AppointmentBook, Call, PatientView
from hospflow_core.access import programs
from hospflow_core.access.accounts import Account
from hospflow_core.access.network import Address
from hospflow_core.workspace import Workspace, merges
from hospflow_core.workspace.viewer import Viewer

# By hook, which is also the service's id.
_DESCRIPTIONS = {
    "patient-view": "Chance of discharge, barriers and readmission risk",
    "appointment-book": "No-show risk, and times more likely to be kept",
}


def route(workspace: Workspace, address: Address) -> Route:
    system = address.access.patient_id_system

    def identify(token: str, path: str) -> Account:
        if token.startswith(programs.TOKEN_PREFIX):
            return programs.holder_of(workspace, token)
        return programs.signer_of(workspace, token, address.url + path)

    def answer(viewer: Viewer, call: Call, cards: Callable[[Viewer, str, Any], list[Card]]) -> dict[str, Any]:
        asked = f"{call.hook} for {call.context.user_id}"
        if not call.context.is_for_staff:
            viewer.audit("refused", asked)
            return {"cards": []}
        patient_id = call.patient_id(system, workspace.now().date())
        given = cards(viewer, merges.survivors(workspace).get(patient_id, patient_id), call.context)
        viewer.audit("api", asked, [patient_id])
        return {"cards": given}

    app = for_programs(workspace, identify)

    @app.get("/cds-services")
    def discovery() -> dict[str, Any]:
        prefetch = {"prefetch": {"patient": "Patient/{{context.patientId}}"}} if system else {}
        services = [
            {"hook": hook, "id": hook, "title": "HospFlow", "description": description, **prefetch}
            for hook, description in _DESCRIPTIONS.items()
        ]
        return {"services": services}

    @app.post("/cds-services/patient-view")
    def patient_view(viewer: Caller, call: PatientView) -> dict[str, Any]:
        return answer(viewer, call, chart.cards)

    @app.post("/cds-services/appointment-book")
    def appointment_book(viewer: Caller, call: AppointmentBook) -> dict[str, Any]:
        return answer(viewer, call, booking.cards)

    app.add_middleware(
        CORSMiddleware,
        allow_origins=address.cds_origins,
        allow_methods=("GET", "POST"),
        allow_headers=("Authorization", "Content-Type"),
        allow_private_network=True,
    )
    return Route("/cds-services{rest:path}", app)
