"""State, controls, editor and player. The only part of the package that draws with Streamlit."""
