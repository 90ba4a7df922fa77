import json
from collections import defaultdict
from itertools import count

import pytest

from hospflow_core.intake import import_files


@pytest.fixture
def night(site):
    """`night(*resources)` writes a bulk export into a new folder, and imports it."""
    numbers = count(1)

    def export(*resources, take=True, **options):
        folder, lines = site.folder / f"night{next(numbers)}", defaultdict(str)
        folder.mkdir()
        for resource in resources:
            lines[resource.get("resourceType", "manifest")] += json.dumps(resource) + "\n"
        for kind, text in lines.items():
            (folder / f"{kind}.ndjson").write_text(text)
        return import_files(site.workspace, [folder], **options) if take else folder

    return export
