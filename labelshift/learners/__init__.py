"""The learners. Each one states the regret that it is measured by, and its bound."""
