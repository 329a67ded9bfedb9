"""Raw datasets, models and `build`. The only place that imports torch or scikit-learn."""
