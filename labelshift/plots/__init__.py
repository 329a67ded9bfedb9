"""Results as pictures. The only place that imports Plotly."""
