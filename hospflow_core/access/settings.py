"""The `[access]` section of `settings.toml`."""

from dataclasses import dataclass, field
from pathlib import Path

from hospflow_core.workspace.roles import Role
from hospflow_core.workspace.settings import Section


@dataclass(frozen=True)
class Access(Section):
    section = "access"

    idle_minutes: float = 15
    session_hours: float = 14  # a long shift

    listen: str = "127.0.0.1"
    url: str = ""  # what people type, such as https://flow.example.org
    tls_certificate: Path | None = None
    tls_key: Path | None = None
    proxy: str = ""  # addresses or networks of the proxy that ends TLS, with commas between

    oidc_issuer: str = ""
    oidc_client_id: str = ""
    oidc_client_secret: str = field(default="", repr=False)
    oidc_scopes: str = "openid profile email"
    oidc_name_claim: str = "preferred_username"
    oidc_groups_claim: str = "groups"
    oidc_groups: dict[str, Role] = field(default_factory=dict)  # if set, the provider decides who has a role

    patient_id_system: str = ""  # the FHIR identifier system of `patient_id`; empty: it is the FHIR id
    cds_origins: tuple[str, ...] | str = ()  # web apps that may call CDS Hooks from a browser

    def __post_init__(self) -> None:
        if not (0 < self.idle_minutes <= 1e6 and 0 < self.session_hours <= 1e6):  # 0 would sign everybody out
            raise ValueError("idle_minutes and session_hours must be above 0, and at most a million")
