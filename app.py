"""The app's entry point: navigation, and the controls that every page shares."""

from pathlib import Path

# Plotly uses pandas if it is among the modules, even while another visitor is still importing it.
import pandas  # noqa: F401
import streamlit as st

from labelshift.errors import InputError
from labelshift.ui import address, state, web
from labelshift.ui.downloads import show_download
from labelshift.ui.lab_controls import uses_model
from labelshift.ui.pickers import show_pickers
from labelshift.ui.text import show_error
from labelshift.warming import compile_behind

ROOT = Path(__file__).resolve().parent


def main() -> None:
    """Run the page that the address names."""
    st.set_page_config(page_icon=ROOT / "assets/icon.svg", layout="wide")
    st.logo(ROOT / "assets/icon.svg")
    pages = [
        st.Page(ROOT / "pages/start.py", title="Start", icon=":material/school:", default=True),
        st.Page(ROOT / "pages/race.py", title="Race", icon=":material/sports_score:"),
        st.Page(ROOT / "pages/leaderboard.py", title="Leaderboard", icon=":material/leaderboard:"),
        own := st.Page(
            ROOT / "pages/your_data.py",
            title="Your data",
            icon=":material/upload_file:",
            url_path="your-data",
        ),
        st.Page(ROOT / "pages/data.py", title="Data and model", icon=":material/dataset:"),
    ]
    checks = [
        st.Page(ROOT / "pages/convexity.py", title="Convexity"),
        st.Page(ROOT / "pages/symmetry.py", title="Symmetric optimality"),
        st.Page(ROOT / "pages/lipschitz.py", title="Bounded gradients"),
        st.Page(ROOT / "pages/estimator.py", title="The estimator"),
    ]
    lab = [
        st.Page(ROOT / "pages/gaptron.py", title="Gaptron"),
        st.Page(ROOT / "pages/abstention.py", title="Abstention"),
    ]
    page = st.navigation({"": pages, "Assumptions": checks, "Gaptron lab": lab}, position="top")
    st.set_page_config(page_title=f"{page.title} · labelshift")
    web.add_style("app.css")
    address.read(page.title)
    is_synthetic = page.title in (each.title for each in lab) and not uses_model(page.url_path)
    uses_bundle = page.title != own.title and not is_synthetic
    if uses_bundle:
        with st.sidebar:
            show_pickers()
    address.write()
    try:
        if uses_bundle and state.visit().awaited:
            show_download(state.visit().chosen_id)
        else:
            page.run()
    except InputError as error:
        show_error(error)
    compile_behind()


# A callable entry point stops Streamlit from running a file of `pages/` alone on a cold deep link.
app = st.App(main)
