"""Raw datasets, models and `build`. Only this package needs scikit-learn and torch."""
