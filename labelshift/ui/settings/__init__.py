"""What can be set on each page. Nothing here imports Streamlit."""
