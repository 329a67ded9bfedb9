"""Raw datasets, models and `build`. Only this needs scikit-learn."""
