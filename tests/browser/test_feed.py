from playwright.sync_api import expect

from hospflow_core.workspace import Workspace
from tests.hl7_feed import message, take_messages


def test_the_analyst_sees_why_a_message_was_refused_and_takes_it_away(tmp_path, serve, visit):
    workspace = Workspace.create(tmp_path / "hospital", demo=True)
    refused = message("ADT^A01", "202603020800", stay="")
    take_messages(workspace, [message("ADT^A04", "202603020700", pv1={2: "E"}), refused])
    page = visit(f"{serve(workspace)}/data")
    page.get_by_role("tab", name="Live feed").click()
    expect(page.get_by_text("The last message came on")).to_be_visible()
    expect(page.get_by_role("row").filter(has_text="Refused")).to_contain_text(
        "PV1-19.1, the stay_id, is empty"
    )
    with page.expect_download() as download:
        page.get_by_role("button", name="Messages refused").click()
    assert download.value.path().read_bytes() == refused
