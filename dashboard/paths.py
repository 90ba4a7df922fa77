"""Where things are. The pages and the Streamlit config are inside the wheel, or at the top of a checkout."""

from pathlib import Path

import streamlit

HERE = Path(__file__).parent
ASSETS = HERE / "assets"
_ROOT = HERE / "bundled" if (HERE / "bundled").exists() else HERE.parent
PAGES = _ROOT / "pages"
CONFIG = _ROOT / ".streamlit" / "config.toml"
STATIC = Path(streamlit.__file__).with_name("static")
